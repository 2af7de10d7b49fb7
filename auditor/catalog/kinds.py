"""Kinds of runtime. All that the code knows about one, such as BLAS or MPI, is in its entry."""

from typing import Literal

from auditor.catalog.base import Entry, Id

Property = Literal["threading", "integers"]

OWN_THREADING = ("sequential", "pthreads", "unknown")
"""A runtime's threading is one of these, or else the kind of thread pool that it runs on."""


class RuntimeKind(Entry, frozen=True):
    """``--expect NAME=VENDOR`` works for every kind. One that needs nothing more need not be declared."""

    name: Id
    title: str = ""
    """What messages call a runtime of this kind."""
    column: str = ""
    """The heading of its column in the inventory's table. Without one it has no column."""
    properties: tuple[Property, ...] = ()
    """What differs between builds of one runtime, and is shown in reports."""
    expect: tuple[Property, ...] = ()
    """The properties that ``--expect`` holds its runtimes to."""
    thread_pool: bool = False
    """Whether it supplies threads to other code. Its name is then a value of ``threading``."""
    listed_only: bool = False
    """Whether its runtimes are there for the inventory and for selectors, and are otherwise judged as any library."""
    keep_in_repair: bool = False
    """Whether a repair must keep the vendor and the properties that each caller was linked, or declared, to get."""
