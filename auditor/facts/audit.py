"""Facts about an audit as a whole, which no single process shows."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.facts.base import Fact, Vendor
from auditor.facts.subject import Subject
from auditor.model import Kind


class _OfAudit(Fact, frozen=True, kw_only=True):
    @classmethod
    def find(cls, subject: Subject) -> Iterator[Self]:
        return iter(())


class UnusedRuntime(_OfAudit, frozen=True, kw_only=True):
    """A runtime in a wheel that none of the entry points loads."""

    kind = "unused-runtime"

    wheel: Annotated[str, "The wheel's name."]
    name: Annotated[str, "The name of the runtime's file."]
    role: Annotated[Kind, "Its kind."]
    vendor: Annotated[Vendor, "Its vendor."]


class UnusedIgnore(_OfAudit, frozen=True, kw_only=True):
    """An ignore in the settings that matches no finding."""

    kind = "unused-ignore"

    rule: Annotated[str, "The rule that it names."]
    library: Annotated[str, "The library that it is narrowed to, if any."]
    reason: Annotated[str, "The reason that it gives."]
