"""Check what the user declares with ``--expect``."""

from collections.abc import Mapping

from auditor.catalog.loading import Catalog
from auditor.documents.validation import Invalid
from auditor.spelling import unknown


def checked_expectations(expect: Mapping[str, str], catalog: Catalog) -> dict[str, str]:
    """The same in lower case. Raises `Invalid` for a key or value that could never be met."""
    allowed = {
        "threading": ["parallel", "sequential"],
        "blas": [signature.vendor for signature in catalog.signatures if signature.kind == "blas"],
        "openmp": ["none", *(signature.vendor for signature in catalog.signatures if signature.kind == "openmp")],
        "integers": ["lp64", "ilp64"],
    }
    for key, value in expect.items():
        if key.lower() not in allowed:
            raise Invalid(("expect", key), unknown("expectation", key, allowed))
        if value.lower() not in allowed[key.lower()]:
            raise Invalid(("expect", key), unknown("value", value, allowed[key.lower()]))
    return {key.lower(): value.lower() for key, value in expect.items()}
