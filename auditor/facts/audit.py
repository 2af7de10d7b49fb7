"""Facts about an audit as a whole, which no single process shows."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from auditor.facts.analysis import Analysis
from auditor.facts.base import FOR_MESSAGES, Fact, Kind, Texts, Vendor


class FactOfAudit(Fact, frozen=True, kw_only=True):
    """The base of the facts that an input gives by itself."""

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        return iter(())


class UnusedRuntimeFact(FactOfAudit, frozen=True, kw_only=True):
    """A runtime in a package that none of the entry points loads."""

    kind = "unused-runtime"

    package: Annotated[str, "The name of the package's file."]
    name: Annotated[str, "The name of the runtime's file."]
    role: Annotated[Kind, "Its kind."]
    vendor: Annotated[Vendor, "Its vendor."]


class UnusedIgnoreFact(FactOfAudit, frozen=True, kw_only=True):
    """An ignore in the settings that matches no finding."""

    kind = "unused-ignore"

    rule: Annotated[str, "The rule that it names."]
    library: Annotated[str, "The library that it is narrowed to, if any."]
    reason: Annotated[str, FOR_MESSAGES, "The reason that it gives."]


class FailedImportFact(FactOfAudit, frozen=True, kw_only=True):
    """Under `imports --run`, an order of imports that really fails, where no error explains that."""

    kind = "failed-import"

    modules: Annotated[Texts, "The modules, in order."]
    module: Annotated[str, "The last whose import began."]
    ending: Annotated[Literal["exit", "signal", "time-limit"], "How the interpreter ended."]
    status: Annotated[int, "Its exit status, if it had one."]
    signal: Annotated[str, "The name of the signal, if one ended it."]
    last_line: Annotated[str, FOR_MESSAGES, "The last line that it printed."]
