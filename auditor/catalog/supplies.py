"""Which libraries come with a project, for a package that requires it and is audited without it."""

from auditor.catalog.base import Entry
from auditor.text.globs import Words


class Supply(Entry, frozen=True):
    """The libraries that installing a project brings, with those of its own requirements."""

    projects: Words
    """Their names in pip or conda, in lower case and with `-` for `_`."""
    libraries: Words
    """The names that they are needed by."""
    complete: bool = False
    """Whether they bring no other."""
