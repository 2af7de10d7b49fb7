"""Signatures: how to know a runtime by the content of its files."""

from collections.abc import Iterator
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, field

from auditor.catalog.base import Entry, Id, check_pattern
from auditor.model import Integers
from auditor.model.scenario import Mode
from auditor.text.globs import Words, is_glob, words

T = TypeVar("T")


class Test(Entry, frozen=True):
    """A test of one file. Every key must hold, and a list means "one of"."""

    exports: Words = ()
    exports_only: Words = ()
    """It exports strong functions, and each of them matches."""
    imports: Words = ()
    needs: Words = ()
    soname: Words = ()
    text: Words = ()
    constructor: Words = ()
    """The machine code, in hexadecimal, that a function which runs at load starts with."""
    all: tuple["Test", ...] = ()
    any: tuple["Test", ...] = ()
    not_: "Test | None" = field(default=None, name="not")

    def __post_init__(self) -> None:
        if not any(getattr(self, name) for name in self.__struct_fields__):
            raise ValueError("An empty test would match every file")
        if any(map(is_glob, words(self.exports))):
            raise ValueError("`exports` takes whole names, since the loader's hash table cannot be searched by pattern")
        if "" in words(self.text):
            raise ValueError("An empty `text` would match every file")
        if not all(map(bytes.fromhex, words(self.constructor))):
            raise ValueError("An empty `constructor` would match every file")


class Case(Entry, Generic[T], frozen=True):
    """A value, if a test passes. In a list, the first case that applies wins."""

    is_: T = field(name="is")
    if_: Test | None = field(default=None, name="if")


def outcomes(cases: tuple[Case[str], ...] | str | None) -> list[str]:
    """Every value that a key with cases can take."""
    return [case.is_ for case in cases] if isinstance(cases, tuple) else list(words(cases or ()))


class Banner(Entry, frozen=True):
    """Where a version is written: ``pattern``, searched around the text ``near``, captures it."""

    near: str
    pattern: str

    def __post_init__(self) -> None:
        check_pattern(self.pattern)


class VersionNumber(Entry, frozen=True):
    """A version that is stored as one number in machine code, such as 120405 for 12.4.5.

    ``pattern`` captures its bytes, lowest first. The first match whose major number is that of the SONAME counts.
    """

    pattern: str
    places: tuple[Annotated[int, Meta(ge=1)], ...]
    """What each part of the version is multiplied by."""
    function: Words = ()
    """The exported function that holds it. Without one, all the code is searched."""

    def __post_init__(self) -> None:
        if not self.places:
            raise ValueError("`places` needs at least one number")


class BackEndSettings(Entry, frozen=True):
    """Files in INI format. Each section names a back end, and a key before the first names the default one."""

    files: tuple[str, ...]
    """Globs that start in the dispatcher's folder. Later files override earlier ones."""
    default_key: str
    file_key: str
    variable: str | None = None
    """It names one more file, which is read last."""


class Dispatch(Entry, frozen=True):
    """How a library that only forwards calls finds the back ends that it opens as it is loaded."""

    variable: str
    """It gives their files or, if there are ``settings``, a back end's name."""
    pattern: str = "(.+)"
    """Captures each entry of the variable's value."""
    mode: Mode = "local"
    folders: tuple[str, ...] = ()
    """Where it looks for a file, from its own folder. Without any, the loader searches."""
    folders_variable: str | None = None
    """It lists more folders, which come first."""
    settings: BackEndSettings | None = None
    if_: Test | None = field(default=None, name="if")


class Choice(Entry, frozen=True):
    """Files that a runtime opens, if all the conditions given hold."""

    open: Words
    """File names, in which ``{suffix}`` stands for the end of the opener's SONAME, such as ``.so.2``."""
    values: Words = ()
    """The opening's variable has one of these values, in any letter case."""
    pattern: str | None = None
    """The start of its value matches this regular expression. ``values`` is then only the spelling for advice."""
    loaded: Words = ()
    """A file that answers to one of these names is loaded already."""
    if_: Test | None = field(default=None, name="if")


class Opening(Entry, frozen=True):
    """One decision that a runtime takes at first use. The first choice that applies wins."""

    choices: tuple[Choice, ...]
    variable: str | None = None
    mode: Mode = "global"
    folders: tuple[str, ...] = (".",)
    """Tried before the loader's own search, starting from the opener's folder."""


class Part(Entry, frozen=True):
    """One kind of file that is, or holds, some of a runtime."""

    match: Test
    part: Id | None = None
    """Named parts in one process make one runtime together. A file without a name is a whole runtime."""
    required: bool = False
    """Whether the other parts do not work without this one."""
    joins: bool = False
    """Whether it is a front end, which counts as part of the runtime that it needs."""
    static: bool | Test = False
    """Whether the runtime is linked into a library that is something else."""
    layer: tuple[Case[str], ...] | str | None = None
    """Another word for its threading, for rules: MKL's ``intel`` and ``gnu`` layers are both ``openmp``."""
    threading: tuple[Case[str], ...] | str | None = None
    integers: tuple[Case[Integers], ...] | Integers | None = None
    banner: Banner | None = None
    version: tuple[Case[str], ...] = ()
    version_numbers: tuple[VersionNumber, ...] = ()
    """Tried after ``banner`` and ``version``. If none is found, the number in the SONAME is the version."""
    version_from: str | None = None
    """A file beside it that it opens on demand, and that tells its version better. Named as in ``open``."""
    dispatches: tuple[Dispatch, ...] = ()
    """The first that applies is used."""
    opens: tuple[Opening, ...] = ()
    plugins: Words = ()
    """Files beside it, of which it opens the one that suits the CPU. They use its symbols. Named as in ``open``."""


class Condition(Entry, frozen=True, kw_only=True):
    """Something that depends on the environment, and on the build. It holds if every key does."""

    when: dict[str, str] = field(default_factory=dict)
    """Each of these variables is set, and the start of its value matches the regular expression."""
    unless: dict[str, str] = field(default_factory=dict)
    """None of these does."""
    if_: Test | None = field(default=None, name="if")


class Reading(Condition, frozen=True):
    """How a runtime gets a number of threads from a variable."""

    name: Words
    """The numbers of several variables are multiplied."""
    pattern: str | None = None
    """Captures the number at the start of the value. No match counts as unset, and a match with no number as 1."""
    reset: str | None = None
    """A value that counts as unset. Advice gives the variable this value, and the number to the next variable."""

    def __post_init__(self) -> None:
        if not self.name:
            raise ValueError("`name` needs at least one variable")


class Constant(Entry, frozen=True):
    """A number in the machine code of an exported function. ``pattern`` captures its bytes, lowest first."""

    function: Words
    pattern: str


class ThreadControl(Condition, frozen=True):
    """How a runtime decides on its number of threads. The first control that applies wins."""

    variables: tuple[str | Reading, ...] = ()
    """The first that is set wins."""
    threading: str | None = None
    """The build that this is for. By default, any."""
    default: int | None = None
    """The number when none is set. By default, one for each core."""
    cores: Literal["logical", "physical", "quota"] = "logical"
    """What it takes for cores: the CPUs of the affinity mask, their physical cores, or the CPUs within the quota."""
    capped: bool = False
    """Whether it never starts more threads than there are cores."""
    limit: tuple[str | Reading, ...] | str | None = None
    """Variables that cap the number, also for the runtimes that run on its threads."""
    most: Annotated[int, Meta(ge=1)] | Constant | None = None
    """The most threads that the build supports."""

    @property
    def readings(self) -> tuple[Reading, ...]:
        return _as_readings(self.variables)

    @property
    def limits(self) -> tuple[Reading, ...]:
        return _as_readings((self.limit,) if isinstance(self.limit, str) else self.limit or ())


class Pinning(Condition, frozen=True):
    """Whether a runtime pins the thread that starts it to one core. The first case that applies wins."""

    pins: bool = True


class Signature(Entry, frozen=True):
    """One vendor's runtime. For each kind, a file gets the first part of the first signature that matches it."""

    kind: str
    vendor: Id
    name: str
    files: tuple[Part, ...]
    threads: tuple[ThreadControl, ...] = ()
    home: Words = ()
    """A file with no SONAME and one of these names is the runtime itself, and not a library with a copy inside."""
    starts_at_load: bool = False
    """Whether it reads its variables and the affinity mask when it is loaded, and not at its first call."""
    pinning: tuple[Pinning, ...] = ()
    ignores_pinning: Condition | None = None
    """When it uses every core, although another runtime has pinned the thread that starts it."""
    also_reads: tuple[str, ...] = ()
    """Further variables that affect its linking or threads, which rules may select on."""

    @property
    def variables(self) -> frozenset[str]:
        """The name of every environment variable that the signature mentions."""
        names = [*self.also_reads, *(opening.variable for opening in self._openings())]
        for dispatch in (dispatch for part in self.files for dispatch in part.dispatches):
            names += [dispatch.variable, dispatch.folders_variable]
            names += [dispatch.settings.variable] if dispatch.settings else []
        for condition in self._conditions():
            names += [*condition.when, *condition.unless]
            names += words(condition.name) if isinstance(condition, Reading) else ()
        return frozenset(filter(None, names))

    @property
    def patterns(self) -> list[str]:
        """The regular expressions that are compiled only when they are used."""
        patterns = [choice.pattern for opening in self._openings() for choice in opening.choices]
        patterns += [each.pattern for part in self.files for each in part.version_numbers]
        patterns += [each.pattern for part in self.files for each in part.dispatches]
        patterns += [control.most.pattern for control in self.threads if isinstance(control.most, Constant)]
        for condition in self._conditions():
            patterns += [*condition.when.values(), *condition.unless.values()]
            patterns += [condition.pattern] if isinstance(condition, Reading) else []
        return list(filter(None, patterns))

    def _openings(self) -> Iterator[Opening]:
        return (opening for part in self.files for opening in part.opens)

    def _conditions(self) -> Iterator[Condition]:
        for control in self.threads:
            yield from (control, *control.readings, *control.limits)
        yield from self.pinning
        yield from filter(None, [self.ignores_pinning])


def _as_readings(entries: tuple[str | Reading, ...]) -> tuple[Reading, ...]:
    return tuple(Reading(name=entry) if isinstance(entry, str) else entry for entry in entries)


class Trait(Entry, frozen=True):
    """A named test of a file's content, which rules select libraries by."""

    name: Id
    match: Test
