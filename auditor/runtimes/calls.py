"""Work out which runtime answers each library's calls."""

from collections.abc import Container, Iterator
from functools import cache, cached_property

from msgspec import Struct

from auditor.catalog.families import Family
from auditor.loader.binding import References
from auditor.loader.mapped import Mapped
from auditor.loader.process import SimulatedProcess
from auditor.runtimes.loaded import LoadedRuntime, find_runtimes
from auditor.runtimes.recognition import Recogniser


class CallGroup(Struct, frozen=True, kw_only=True):
    """The calls of one family that one file makes to another, or to a runtime inside itself."""

    consumer: Mapped
    family: Family
    provider: Mapped
    runtime: LoadedRuntime | None
    """None for a provider that is no runtime, such as a LAPACK without a BLAS."""
    references: References
    own: bool = True
    """False if the consumer's own closure would have sent them to another runtime."""
    displaced: tuple[LoadedRuntime, ...] = ()
    """The other runtimes in the consumer's own closure that could have answered."""
    linked: Mapped
    """The file that the consumer's own closure would have chosen; failing that, the provider."""

    @property
    def kind(self) -> str:
        """The kind of runtime that the calls are meant for."""
        return self.family.runtime or "none"


class Inventory:
    """The runtimes of a process, and the calls to them."""

    def __init__(self, process: SimulatedProcess, recogniser: Recogniser) -> None:
        self._process = process
        self._recogniser = recogniser
        self.thread_pools = recogniser.catalog.thread_pools
        self.able_to_take_all = cache(self._able_to_take_all)
        self.runtimes = find_runtimes(process, recogniser)
        self._holding = {(mapped, runtime.kind): runtime for runtime in self.runtimes for mapped in runtime.members}

    def of_kind(self, kind: str | None) -> list[LoadedRuntime]:
        return [runtime for runtime in self.runtimes if runtime.kind == kind]

    def held_by(self, mapped: Mapped, kind: str | None) -> LoadedRuntime | None:
        """The runtime of a kind that a file is, is part of, or has inside it."""
        return self._holding.get((mapped, kind)) if kind else None

    @cached_property
    def back_ends(self) -> dict[LoadedRuntime, list[LoadedRuntime]]:
        """For each dispatcher, the runtimes that it is seen to forward to."""
        found = {}
        for runtime in (each for each in self.runtimes if each.members[each.main].part.dispatches):
            firsts = (self._first_behind(opened, runtime) for opened in runtime.main.opens)
            if behind := list(dict.fromkeys(filter(None, firsts))):
                found[runtime] = behind
        return found

    def _first_behind(self, opened: Mapped, dispatcher: LoadedRuntime) -> LoadedRuntime | None:
        held = (self.held_by(member, dispatcher.kind) for member in opened.closure())
        return next((runtime for runtime in held if runtime and runtime is not dispatcher), None)

    def callers(self, runtime: LoadedRuntime) -> list[Mapped]:
        return list(dict.fromkeys(calls.consumer for calls in self.calls if calls.runtime is runtime))

    def kinds_called_by(self, files: Container[Mapped]) -> tuple[str, ...]:
        return tuple(sorted({calls.kind for calls in self.calls if calls.consumer in files}))

    def is_idle(self, runtime: LoadedRuntime) -> bool:
        """Whether another runtime takes every call that was meant for it."""
        return not self.callers(runtime) and any(runtime in calls.displaced for calls in self.calls)

    def _able_to_take_all(self, kind: str) -> LoadedRuntime | None:
        """Of several runtimes of a kind, one that would take every call if it were preloaded."""
        runtimes = self.of_kind(kind)
        groups = [calls for calls in self.calls if calls.family.runtime == kind] if len(runtimes) > 1 else []
        # The calls to a hidden copy are no references, and cannot be taken.
        if not groups or not all(calls.references for calls in groups):
            return None
        references = frozenset().union(*(calls.references for calls in groups))
        satisfies = self._process.binder.satisfies
        shared = (each for each in runtimes if each.linkage == "shared" and each.threading != "sequential")
        return next((each for each in shared if all(satisfies(each.main.file, call) for call in references)), None)

    @cached_property
    def calls(self) -> list[CallGroup]:
        if not self.runtimes:
            return []
        recogniser = self._recogniser
        providers = [
            mapped
            for mapped in self._process.by_file.values()
            if recogniser.identities(mapped.file)
            or any(family.runtime for family in recogniser.families_held(mapped.file))
        ]
        bound = (calls for consumer in self._process.objects for calls in self._calls_of(consumer, providers))
        return [*bound, *self._forwarded_calls()]

    def _forwarded_calls(self) -> Iterator[CallGroup]:
        """A dispatcher reaches its back ends through dlsym, so there are no references."""
        for dispatcher, back_ends in self.back_ends.items():
            for family in (each for each in self._recogniser.catalog.families if each.name == dispatcher.kind):
                for runtime in back_ends:
                    yield CallGroup(
                        consumer=dispatcher.main,
                        family=family,
                        provider=runtime.main,
                        runtime=runtime,
                        references=frozenset(),
                        linked=runtime.main,
                    )

    def _calls_of(self, consumer: Mapped, providers: list[Mapped]) -> Iterator[CallGroup]:
        answered: set[Family] = set()
        for provider in providers:
            references = consumer.bindings.providers.get(provider.file) if provider is not consumer else None
            for family, calls in self._recogniser.runtime_calls(references).items() if references else ():
                # A runtime's calls to its own interface say nothing about its users.
                if not (inner := self.held_by(consumer, family.runtime)) or inner.linkage == "static":
                    answered.add(family)
                    yield self._group(consumer, family, provider, calls)
        for family in self._recogniser.catalog.families if self._recogniser.identities(consumer.file) else ():
            inner = self.held_by(consumer, family.runtime)
            if inner and inner.linkage == "static" and family not in answered and self._holds(consumer, family):
                yield CallGroup(
                    consumer=consumer,
                    family=family,
                    provider=consumer,
                    runtime=inner,
                    references=frozenset(),
                    linked=consumer,
                )

    def _holds(self, mapped: Mapped, family: Family) -> bool:
        """Whether a file has a family's code. A hidden copy exports nothing, so only its kind's own family counts."""
        return family.name == family.runtime or family in self._recogniser.families_held(mapped.file)

    def _group(self, consumer: Mapped, family: Family, provider: Mapped, references: References) -> CallGroup:
        runtime = self.held_by(provider, family.runtime)
        able = self._able(consumer, family, provider, references)
        linked = next(iter(able), provider)
        holders = dict.fromkeys(self.held_by(member, family.runtime) for member in able)
        return CallGroup(
            consumer=consumer,
            family=family,
            provider=provider,
            runtime=runtime,
            references=references,
            own=self.held_by(linked, family.runtime) is runtime,
            displaced=tuple(other for other in holders if other and other is not runtime),
            linked=linked,
        )

    def _able(self, consumer: Mapped, family: Family, provider: Mapped, references: References) -> list[Mapped]:
        """Of the provider and its rivals, those in the consumer's own closure that could answer, in order."""
        rivals = {member for runtime in self.of_kind(family.runtime) for member in runtime.members} - {provider}
        satisfies = self._process.binder.satisfies
        return [
            member
            for member in (consumer.closure() if rivals else ())
            if member is provider or (member in rivals and any(satisfies(member.file, call) for call in references))
        ]
