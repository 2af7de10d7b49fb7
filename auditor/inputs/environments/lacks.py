"""What a simulated process lacks, in the terms that decide where to look for it and whether it is optional."""

import os
from typing import NamedTuple

from auditor.elf.symbols import STB_WEAK, Reference
from auditor.facts.analysis import Analysis
from auditor.facts.requirements import is_left_to_requirement
from auditor.facts.undefined import MissingSymbolFact
from auditor.loader.mapped import Failure, Mapped


class Lacks(NamedTuple):
    libraries: list[Failure]
    symbols: list[MissingSymbolFact]
    """Those that no missing library could define."""

    @classmethod
    def of(cls, analysis: Analysis) -> "Lacks":
        failures = [each for each in analysis.process.map.failures if not is_left_to_requirement(analysis, each)]
        return cls(
            [each for each in failures if each.certain],
            [
                fact
                for fact in analysis.facts(MissingSymbolFact)
                if fact.certain and not fact.library_missing and not (fact.host_may_supply and fact.unloaded_library)
            ],
        )

    def __bool__(self) -> bool:
        return bool(self.libraries or self.symbols)

    @property
    def library_names(self) -> list[str]:
        return list(dict.fromkeys(os.path.basename(failure.name) for failure in self.libraries))

    @property
    def references(self) -> list[Reference]:
        references = []
        for fact in self.symbols:
            consumer, names = fact.evidence.cause[0], set(fact.symbols)
            assert isinstance(consumer, Mapped)
            unmet = (each for each in consumer.bindings.unmet if each.symbol.binding != STB_WEAK)
            references += [each for each in unmet if each.symbol.name in names]
        return references

    @property
    def size(self) -> tuple[int, int]:
        """Smaller for a process that is nearer to working."""
        return len(self.library_names), sum(len(fact.symbols) for fact in self.symbols)
