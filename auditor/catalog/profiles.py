"""Load profiles: what importing a Python module does to the process, where its source does not show that plainly."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from auditor.model.scenario import Mode

ModuleName = Annotated[str, Meta(pattern=r"\A[^\W\d]\w*(\.\w+)*\Z")]
Versions = Annotated[str, Meta(pattern=r"\A(?:(?:[<>]=?|==)\d+(?:\.\d+)*(?:, ?(?!\Z)|\Z))+\Z")]
Text = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]


class ProfileStep(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """Exactly one of: open a library, import a module, set a variable."""

    open: Text | None = None
    """With a slash, a glob that starts in the module's folder. Without one, a name for the loader to search."""
    import_: ModuleName | None = field(default=None, name="import")
    set: Text | None = None
    to: str | None = None
    to_path: Text | None = None
    """In place of ``to``, a path that starts in the module's folder. If nothing is there, the step is skipped."""
    override: bool = True
    """Whether ``set`` replaces a value that the process already has."""
    mode: Mode = "local"
    lazy: bool = False
    at: Literal["import", "use"] = "import"
    """What happens at first use comes after every import, and is only possible."""
    if_set: Text | None = None
    """Take the step only if this variable has a value."""
    if_global: Text | None = None
    """Take the step only if the name of a file in the global scope matches this glob."""

    def __post_init__(self) -> None:
        if [self.open, self.import_, self.set].count(None) != 2:
            raise ValueError("A step needs exactly one of `open`, `import` and `set`")
        if [self.to, self.to_path].count(None) != (2 if self.set is None else 1):
            raise ValueError("`set` and `to` go together, or else `set` and `to-path`")
        if self.set is not None and (self.mode != "local" or self.lazy or self.at != "import"):
            raise ValueError("`mode`, `lazy` and `at` do not apply to `set`")


class Opener(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A function that opens the library whose path is its first argument."""

    function: ModuleName
    """Its name within the module."""
    mode: Mode = "local"


class PlugIn(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """A file that the module's compiled code opens once a function is called, without which it is of little use."""

    on_call: ModuleName
    """The name of that function or class."""
    open: Text
    """A path, in which ``$NAME`` is the value of a variable. If that is not set, or nothing is there, it is skipped."""
    by: Text
    """A glob, from the module's folder, for the library that opens it."""
    defaults: dict[str, str] = {}
    """The values of variables that are not set."""


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """Steps that come before a module's own code. A later profile of the same module replaces an earlier one."""

    module: ModuleName
    versions: Versions | None = None
    """The releases that it describes, such as ``>=1.5,<3``. It is not applied to any other."""
    distribution: Text | None = None
    """The name that those are released under, as a glob, if that is not the name of the top-level module."""
    steps: tuple[ProfileStep, ...] = ()
    openers: tuple[Opener, ...] = ()
    plug_ins: tuple[PlugIn, ...] = ()
    main_libraries: tuple[Text, ...] = ()
    """Globs, from the module's folder, for the files that it cannot work without, even if it hides their failure."""
    calls_at_import: bool = False
    """Whether the import calls into the libraries that it loads, so that libmkl_rt picks its layers there and then."""
