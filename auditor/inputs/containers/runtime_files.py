"""The runtimes' own libraries in a container, which are entry points only where nothing else is seen to use them."""

import os
from contextlib import suppress
from typing import NamedTuple, Self

from auditor.errors import TargetError
from auditor.facts.audit import UnusedRuntimeFact
from auditor.facts.base import Evidence
from auditor.inputs.containers.contents import Binary
from auditor.runtimes.recognition import Recogniser


class RuntimeFile(NamedTuple):
    """It has plain values only, so that a worker can hand it over."""

    kind: str
    vendor: str
    is_part: bool
    is_layer: bool
    """Whether it only works beside the other parts that its users link."""

    @classmethod
    def of(cls, binary: Binary, recogniser: Recogniser) -> Self | None:
        """None for any other binary, and for one that cannot be read, which its simulation then reports."""
        with suppress(TargetError):
            if not binary.file.is_program and (identity := recogniser.as_runtime(binary.file)):
                return cls(
                    kind=identity.signature.kind,
                    vendor=identity.signature.vendor,
                    is_part=bool(identity.part.part),
                    is_layer=bool(identity.part.part) and not identity.part.opens,
                )
        return None

    def is_set_aside(self, binary: Binary, beside_other_work: bool) -> bool:
        """Whether it is left out of the report, if no entry point loads it."""
        return self.is_layer or (beside_other_work and bool(binary.container.package_kind))

    def as_unused(self, binary: Binary) -> UnusedRuntimeFact:
        path = binary.member.path
        return UnusedRuntimeFact(
            evidence=Evidence(cause=(path,), unloaded=(path,)),
            package=binary.container.name,
            name=os.path.basename(path),
            role=self.kind,
            vendor=self.vendor,
        )
