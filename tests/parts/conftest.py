import shutil

import pytest

from tests.inputs.environments.prefixes import OWN_LIBRARIES, Prefix
from tests.support.build import Builder
from tests.support.command import SAMPLES
from tests.support.images import copy_system, run
from tests.support.packages import wheel_of


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Prefixes, images, wheels and plain files, each with work enough for several workers. Some are broken."""
    build = Builder(tmp_path_factory.mktemp("site"))
    sound = Prefix(build.root / "envs/sound")
    core = sound.library("lib/libcore.so.1", defines=["solve"])
    tool = sound.program("bin/tool", calls=["solve"], needs=[core], rpath=OWN_LIBRARIES)
    extra = sound.library("lib/plugins/extra.so", needs=["libextra.so.2"])
    sound.package("core", core, tool, extra, *(shutil.copy(tool, tool.with_name(f"tool{n}")) for n in range(24)))
    shutil.copytree(sound.root, build.root / "envs/broken")
    (build.root / "envs/broken/lib/libcore.so.1").unlink()
    for number in range(6):
        shutil.copytree(SAMPLES, build.root / f"plain/{number}", ignore=shutil.ignore_patterns("*.c", "*.md"))
    copy_system(build.root / "system", "/bin/sh")
    for name in ("sound", "broken"):
        run(
            "tar",
            "-czf",
            build.root / f"{name}.tar.gz",
            "-C",
            build.root / "system",
            ".",
            "-C",
            build.root,
            f"envs/{name}",
        )
    members = {f"app/{path.relative_to(build.root)}": path for path in sorted((build.root / "plain").rglob("*.so*"))}
    wheel_of(build, "app-1.0", members | {"app/__init__.py": b"import os\n"})
    return build.root


@pytest.fixture(autouse=True)
def _in_site(site, monkeypatch):
    monkeypatch.chdir(site)
