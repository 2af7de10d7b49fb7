"""The loader's check that each library defines the versions that were linked against.

It mirrors glibc's ``_dl_check_map_versions``.
"""

from collections.abc import Iterator

from auditor.elf.versions import Version
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.loader.search import Found


def missing_versions(process: SimulatedProcess, consumer: Mapped) -> Iterator[tuple[Mapped, Version]]:
    """Each version that stops ``consumer`` from loading, with the file that should define it."""
    if process.platform.is_musl:
        return
    for name, needs in consumer.file.symbols.versions.needed_from.items():
        if not (provider := process.map.named(name)):
            continue
        table = provider.file.symbols
        if table.versions.defined:
            yield from ((provider, version) for version in table.versions.unmet(needs))
        elif not table.has_version_table and process.platform.release.asserts_version_table:
            # The check passes, but the first lookup that ends in this file fails an assertion.
            bound = {reference.symbol.version for reference in consumer.bindings.providers.get(provider.file, ())}
            yield from ((provider, version) for version in needs if version in bound)


def file_with_versions(process: SimulatedProcess, consumer: Mapped, name: str, versions: set[str]) -> str | None:
    """A file that lost the search for ``name``, and defines all of ``versions``."""
    needs = tuple(need for need in consumer.file.symbols.versions.needed_from.get(name, ()) if need.name in versions)
    for found in process.map.search.find_all(name, consumer):
        if isinstance(found, Found) and not found.file.symbols.versions.unmet(needs):
            return process.platform.root.real(found.path)
    return None
