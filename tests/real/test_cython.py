"""The imports in the packed string tables of modules that real releases of Cython compile."""

import subprocess
import sysconfig

import pytest

from tests.field.installs import Install
from tests.inputs.python.environments import SUFFIX, Venv

pytestmark = pytest.mark.real


@pytest.mark.parametrize("release", ["3.0.12", "3.2.4", "3.3.2"])
@pytest.mark.parametrize("functions", [0, 60], ids=["small", "compressed"])
def test_an_optional_import_is_found_without_the_source_and_a_mere_word_is_not(tmp_path, release, functions):
    env = Venv(tmp_path / "env")
    for name in ("heavy", "other"):
        env.extension(name)
    filler = "".join(f"def to_other_{n}(value_{n}):\n    'Not the other module, {n}.'\n" for n in range(functions))
    (source := tmp_path / "app.pyx").write_text(f"try:\n    import heavy\nexcept ImportError:\n    pass\n{filler}")
    subprocess.run([Install(pip=f"cython=={release}").folder() / "bin/cython", "-3", source], check=True)
    headers = f"-I{sysconfig.get_path('include')}"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", headers, tmp_path / "app.c", "-o", env.root / f"app{SUFFIX}"], check=True
    )
    assert env.mapped("app") == {"app", "heavy"}
    assert env.predicted("app") == ["app", "heavy?"]
