import pytest

from tests.inputs.environments.prefixes import Prefix, RecordedVenv


@pytest.fixture
def prefix(tmp_path):
    return Prefix(tmp_path / "envs/physics")


@pytest.fixture
def venv(tmp_path):
    return RecordedVenv(tmp_path / "envs/venv")
