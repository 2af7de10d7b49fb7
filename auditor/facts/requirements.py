"""Libraries that a package lacks by itself, and that the packages which it requires should bring."""

from collections.abc import Iterator
from typing import Annotated, Self

from auditor.facts.analysis import Analysis
from auditor.facts.base import Evidence, Fact, Texts
from auditor.loader.mapped import Failure


class RequirementFact(Fact, frozen=True, kw_only=True):
    """A process does not find a library, because a package is audited without what it requires."""

    kind = "requirement"

    package: Annotated[str, "The name of the package's file."]
    libraries: Annotated[Texts, "All that its files need and leave to its requirements."]
    requirements: Annotated[Texts, "The projects that should bring them."]

    @classmethod
    def find(cls, analysis: Analysis) -> Iterator[Self]:
        failures = (each for each in analysis.process.map.failures if is_left_to_requirement(analysis, each))
        requesters = {analysis.package_of(each.needed_by): each.needed_by for each in failures if each.needed_by}
        for package, requester in requesters.items():
            left = analysis.process.platform.root.left_to_requirements(requester.path)
            # Every process of the package gives the same cause, so there is one finding.
            yield cls(
                evidence=Evidence(cause=(package, *left)),
                package=package,
                libraries=tuple(left),
                requirements=tuple(dict.fromkeys(project for projects in left.values() for project in projects)),
            )


def is_left_to_requirement(analysis: Analysis, failure: Failure) -> bool:
    root, requester = analysis.process.platform.root, failure.needed_by
    return requester is not None and not failure.refused and failure.name in root.left_to_requirements(requester.path)
