"""Every binding of two large, real libraries."""

import pytest

from tests.support.comparison import Comparison
from tests.support.real import fetched
from tests.support.system import System

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("package", "pattern"),
    [("mxnet", "mxnet/libmxnet.so"), ("stack", "lib/python*/site-packages/torch/lib/libtorch_python.so")],
)
def test_load_order_and_every_binding(package, pattern, tmp_path):
    (library,) = fetched(package).glob(pattern)
    agreed = Comparison(System.native(), tmp_path)
    assert not agreed.ldd(library, routes=False).missing
    assert len(agreed.bindings(library).bindings) > 10_000
