"""Work out which missing libraries could have defined a symbol. A missing library excuses no other symbols."""

from typing import NamedTuple

from auditor.elf.symbols import Symbol
from auditor.facts.analysis import Analysis
from auditor.facts.base import Texts
from auditor.loader.mapped import Failure, Mapped
from auditor.loader.process import SimulatedProcess
from auditor.text.globs import matcher


class PossibleDefiners(NamedTuple):
    """The missing libraries that may define a symbol."""

    names: Texts = ()
    causes: Texts = ()
    """What the facts about those libraries give as their causes."""
    is_known: bool = False
    """Whether the symbol is known to be theirs."""


class AbsentLibraries:
    """The libraries that would be in one file's scope if they had loaded."""

    def __init__(self, analysis: Analysis, consumer: Mapped) -> None:
        process, interfaces = analysis.process, analysis.catalog.interfaces
        self._process = process
        self._failures = {
            each.name: each for each in process.map.failures if _would_be_in_scope(each, consumer, process)
        }
        self._known = [
            (matcher(interface.symbols), name)
            for name in self._failures
            for interface in interfaces
            if matcher(interface.library)(name)
        ]
        described = {name for _, name in self._known}
        self._unknown = self._definers([name for name in self._failures if name not in described], is_known=False)

    def definers_of(self, symbol: Symbol) -> PossibleDefiners:
        # A version names the library that the linker found the symbol in.
        if symbol.version and symbol.version.file:
            return (
                self._definers([symbol.version.file], is_known=True)
                if symbol.version.file in self._failures
                else PossibleDefiners()
            )
        owners = [name for defines, name in self._known if defines(symbol.name)]
        return self._definers(owners, is_known=True) if owners else self._unknown

    def _definers(self, names: list[str], is_known: bool) -> PossibleDefiners:
        return PossibleDefiners(
            tuple(names), tuple(cause_of(self._failures[name], self._process) for name in names), is_known
        )


def suite_of(analysis: Analysis, name: str) -> str:
    """The product that a library of this name is a part of, if that is known."""
    return next((suite.name for suite in analysis.catalog.suites if matcher(suite.libraries)(name)), "")


def cause_of(failure: Failure, process: SimulatedProcess) -> str:
    """The file that the loader refuses or, if it finds none, the name."""
    return process.platform.root.display(failure.tried[-1]) if failure.refused else failure.name


def _would_be_in_scope(failure: Failure, consumer: Mapped, process: SimulatedProcess) -> bool:
    if not failure.fatal or (failure.load and not failure.load.certain):
        return False
    if failure.load and failure.name == failure.load.path:
        return failure.load.mode == "global"
    needer = failure.needed_by
    return needer is not None and (needer in process.global_scope or consumer.groups[0] in needer.groups)
