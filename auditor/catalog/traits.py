"""Traits: named tests of a file's content, which rules select libraries by."""

from auditor.catalog.base import Entry, Id
from auditor.catalog.signatures import Test


class Trait(Entry, frozen=True):
    name: Id
    match: Test
