"""Tell a part that lacks something optional from one that is broken."""

import os
from typing import NamedTuple

from auditor.facts.analysis import Analysis
from auditor.facts.undefined import MissingSymbolFact
from auditor.inputs.environments.lacks import Lacks
from auditor.inputs.environments.records import InstalledPackage, PackageRecords
from auditor.loader.mapped import Failure
from auditor.text.globs import matcher
from auditor.text.paths import top_python_package


class OptionalPart(NamedTuple):
    """A file that cannot load, for want of something that nobody undertook to install."""

    lacks: list[str]
    is_guarded: bool
    """Whether its package is seen to carry on without it."""
    may_work: bool
    """Whether all that it lacks is in the environment, so that its package may open that first."""


def optional_lacks(analysis: Analysis, records: PackageRecords, package: InstalledPackage | None) -> list[str]:
    """The names of what a process lacks, if it would fail in a sound environment too. Its target is of ``package``."""
    lacks = Lacks.of(analysis)
    symbols = [fact for fact in lacks.symbols if not fact.host_may_supply]
    # The rules accept the lack of a library whose interface is known, so such a process is judged as it is.
    described = [matcher(interface.library) for interface in analysis.catalog.interfaces]
    failures = [each for each in lacks.libraries if not any(matches(each.name) for matches in described)]
    if not all(_awaits_host(analysis, fact) for fact in symbols) and not _is_one_of_several(analysis, symbols):
        return []
    extras = [os.path.basename(each.name) for each in failures if package and _is_extra(each, records, package)]
    # One that no package has would stop it, whatever else is broken.
    if len(extras) < len(failures) and all(map(records.lists, extras)):
        return []
    return list(dict.fromkeys([*extras, *(fact.symbols[0] for fact in symbols)]))


def is_left_to_caller(analysis: Analysis, fact: MissingSymbolFact) -> bool:
    """Whether the symbols are of an interface that a library's user chooses the provider of, such as MPI's."""
    return analysis.recogniser.family_of(fact.symbols[0]).nature in ("runtime", "host")


def _is_extra(failure: Failure, records: PackageRecords, package: InstalledPackage) -> bool:
    owner = (failure.needed_by and records.owner(failure.needed_by.path)) or package
    return not failure.refused and not records.should_have(os.path.basename(failure.name), owner)


def _awaits_host(analysis: Analysis, fact: MissingSymbolFact) -> bool:
    """Whether some symbols are meant to come from a program that is not installed, and not from a linked library."""
    scenario, process = analysis.scenario, analysis.process
    if not analysis.is_library_alone or fact.expected_by != "none":
        return False
    # If it links only the C library, no change in another library can have taken them away.
    links_nothing = all(map(process.is_at_start, process.main.dependencies or ()))
    is_open_ended = scenario.is_packaged and (links_nothing or is_left_to_caller(analysis, fact))
    return scenario.installed_as == "plug-in" or is_open_ended


def _is_one_of_several(analysis: Analysis, symbols: list[MissingSymbolFact]) -> bool:
    """A Python package may have a library for each MPI or each version of Python, and open only the one that fits."""
    scenario = analysis.scenario
    if not scenario.is_packaged or scenario.installed_as == "module" or not top_python_package(scenario.target or ""):
        return False
    return any(is_left_to_caller(analysis, each) for each in symbols)
