"""Account for every input. One that is entered and never settled is reported as not audited, so none can be dropped."""

from auditor.engine.batch import Overlaps
from auditor.inputs.containers.base import Member
from auditor.model import Unaudited
from auditor.text.printable import decoded


class Ledger:
    """Records what became of each member. Only the first outcome for a member counts."""

    def __init__(self) -> None:
        self._open: dict[Member, None] = {}
        self._errors: list[Unaudited] = []
        self.skipped: list[Unaudited] = []
        self.overlaps = Overlaps()

    def enter(self, member: Member) -> None:
        self._open[member] = None

    def is_open(self, member: Member) -> bool:
        return member in self._open

    def settle(self, member: Member) -> None:
        """It was judged, or something else stands for it in the report."""
        self._open.pop(member, None)

    def settle_as(self, member: Member, first: Member) -> None:
        """It is another name for a member that is accounted for."""
        self.settle(member)
        self.note_second_name(member.name, first.name)

    def skip(self, member: Member, reason: str) -> None:
        """It was not judged, and the verdict cannot depend on it."""
        if self.is_open(member):
            self.settle(member)
            self.note_skipped(member.name, reason)

    def fail(self, member: Member, reason: str) -> None:
        """It was not judged, so the audit is incomplete."""
        if self.is_open(member):
            self.settle(member)
            self.note_error(member.name, reason)

    def note_second_name(self, name: str, first: str) -> None:
        self.overlaps.first_names[decoded(name)] = decoded(first)

    def note_loaded(self, member: Member, processes: list[str]) -> None:
        self.overlaps.loaded_by[decoded(member.name)] = processes

    def note_skipped(self, name: str, reason: str) -> None:
        self.skipped.append(_unaudited(name, reason))

    def note_error(self, name: str, reason: str) -> None:
        self._errors.append(_unaudited(name, reason))

    @property
    def errors(self) -> list[Unaudited]:
        return self._errors + [_unaudited(member.name, "found, but never judged") for member in self._open]


def _unaudited(name: str, reason: str) -> Unaudited:
    return Unaudited(target=decoded(name), message=decoded(reason))
