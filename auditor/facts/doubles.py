"""Find files that work together, and yet use two copies of one library's variables.

No reference binds wrongly here. Each file gets the copy that it was linked against, and the two pass each other
handles that mean nothing to the other copy.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from auditor.elf.symbols import STB_GLOBAL, STT_OBJECT
from auditor.facts.analysis import Analysis
from auditor.facts.base import Texts
from auditor.facts.moves import have_one_name
from auditor.loader.mapped import Group, Mapped
from auditor.runtimes.builds import is_variable


class Double(NamedTuple):
    consumer: Mapped
    partner: Mapped
    """A library that the consumer needs and an earlier load has supplied, or the file that opens the consumer."""
    ours: Mapped
    """The copy that the consumer uses."""
    theirs: Mapped
    """The copy that the partner uses, or is."""
    variables: Texts


def find_doubles(analysis: Analysis) -> Iterator[Double]:
    seen: set[tuple[Mapped, Mapped]] = set()
    for group in analysis.process.groups[1:]:
        for double in _in_group(analysis, group):
            if (double.ours, double.theirs) not in seen:
                seen.add((double.ours, double.theirs))
                yield double


def _in_group(analysis: Analysis, group: Group) -> Iterator[Double]:
    process = analysis.process
    opener = group.root.needed_by if group.root.found_via == "dlopen" else None
    for consumer in (member for member in group.members if member.groups[0] is group):
        earlier = [each for each in consumer.dependencies or () if each.groups[0] is not group]
        partners = [each for each in earlier if not process.is_at_start(each)]
        if opener:
            yield from _with_opener(analysis, consumer, opener)
        for partner in partners:
            yield from _with_partner(analysis, consumer, partner)


def _with_opener(analysis: Analysis, consumer: Mapped, opener: Mapped) -> Iterator[Double]:
    for ours in map(analysis.process.by_file.__getitem__, consumer.bindings.providers):
        # A program holds the one copy of each library variable that it uses.
        if ours in (opener, consumer) or ours.file.is_program:
            continue
        # A build such as Qt's can put all its names in a namespace, and then has only its file name in common.
        is_namesake = have_one_name(ours, opener) and _version_names(ours) & _version_names(opener)
        if doubled := _variables(analysis, consumer, ours, also_in=ours if is_namesake else opener):
            yield Double(consumer, opener, ours, opener, doubled)


def _version_names(mapped: Mapped) -> set[str]:
    return {version.name for version in mapped.file.symbols.versions.by_index.values() if version.file is None}


def _with_partner(analysis: Analysis, consumer: Mapped, partner: Mapped) -> Iterator[Double]:
    for ours, theirs in product(_loaded_with(analysis, consumer), _loaded_with(analysis, partner)):
        variables = _variables(analysis, consumer, ours, also_in=theirs)
        used_too = _variables(analysis, partner, theirs, also_in=ours) if variables else ()
        if doubled := tuple(name for name in variables if name in used_too):
            yield Double(consumer, partner, ours, theirs, doubled)


def _loaded_with(analysis: Analysis, consumer: Mapped) -> list[Mapped]:
    """The libraries that a file links and uses, and that came in with it.

    The file that loads it may answer some references too, but only with its own copies of inline code.
    """
    providers = map(analysis.process.by_file.__getitem__, consumer.bindings.providers)
    together = (each for each in providers if each is not consumer and each.groups[0] is consumer.groups[0])
    return [each for each in together if each in consumer.closure()]


def _variables(analysis: Analysis, consumer: Mapped, provider: Mapped, also_in: Mapped) -> Texts:
    """The variables that a file gets from a provider, of which another file has a copy."""
    keys, references = also_in.file.symbols.by_key, consumer.bindings.providers[provider.file]
    names = {each.symbol.name for each in references if each.symbol.type == STT_OBJECT and each.symbol.key in keys}
    return tuple(
        sorted(name for name in names if also_in.file.symbols.export(name) and _is_state(analysis, provider, name))
    )


def _is_state(analysis: Analysis, provider: Mapped, name: str) -> bool:
    symbol = provider.file.symbols.export(name)
    if not symbol or symbol.binding != STB_GLOBAL or not is_variable(provider.file, symbol):
        return False
    family = analysis.recogniser.family_of(name)
    return family.nature != "harmless" and not family.mixes_safely
