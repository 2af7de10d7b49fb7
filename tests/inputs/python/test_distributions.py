"""From the name of a distribution to its modules."""

import json

import pytest

from auditor.inputs.python.distributions import Distributions
from tests.inputs.python.environments import SUFFIX
from tests.inputs.python.finding import finder_of
from tests.support.real import fetched

EXTEND = '"""Shared."""\nfrom pkgutil import extend_path\n__path__ = extend_path(__path__, __name__)'


def install(env, name, paths):
    for path in paths.split():
        if not (env.root / path).exists():
            env.write(path, "")
    env.write(f"{name}-1.0.dist-info/RECORD", "".join(f"{path},,\n" for path in paths.split()))


def installed(env):
    return Distributions(finder_of(env.python))


@pytest.mark.parametrize("spelling", ["scikit-learn", "scikit_learn", "Scikit.Learn"])
def test_any_spelling_will_do(env, spelling):
    install(env, "scikit_learn", "sklearn/__init__.py sklearn/svm/__init__.py scikit_learn.libs/libgomp.so.1")
    assert installed(env).modules_of(spelling) == ["sklearn"]
    assert installed(env).modules_of("sklearn") == []


@pytest.mark.parametrize(
    ("paths", "modules"),
    [
        (f"one.py two/__init__.py three{SUFFIX} ../../../bin/tool.py", ["one", "three", "two"]),
        ("google/protobuf/__init__.py google/protobuf/any.py google/_upb/_message.abi3.so", ["google.protobuf"]),
        (f"real/__init__.py _real{SUFFIX} ab12__mypyc{SUFFIX} tests/__init__.py examples/demo.py", ["real"]),
        (f"_only{SUFFIX}", ["_only"]),
        ("real.py share/real/tutorial.py", ["real"]),
        ("vendor/lib/libplain.so vendor/lib/libplain.so.1", []),
    ],
)
def test_the_modules_are_those_that_a_user_would_import(env, paths, modules):
    install(env, "app", paths)
    assert installed(env).modules_of("app") == modules


def test_a_package_of_others_is_passed_through(env):
    env.write("shared/__init__.py", EXTEND)
    install(env, "old", "shared/__init__.py shared/old/__init__.py")
    install(env, "host", "host/__init__.py")
    install(env, "plugin", "host/plugin/__init__.py")
    assert [installed(env).modules_of(name) for name in ("old", "host", "plugin")] == [
        ["shared.old"],
        ["host"],
        ["host.plugin"],
    ]


def test_what_is_installed_beside_the_site_folder_is_no_module(env, monkeypatch):
    monkeypatch.chdir(env.folder.parent)
    install(env, "app", "real.py ../../../data/demo.py")
    assert installed(env).modules_of("app") == ["real"]


def test_a_folder_that_a_pth_file_adds_is_no_package(env):
    env.write("sdk.pth", "sdk")
    install(env, "app", "sdk.pth sdk/real/__init__.py")
    assert installed(env).modules_of("app") == ["real"]


def test_only_distributions_with_native_code_are_native(env):
    install(env, "pure", "pure/__init__.py pure/notes.sources")
    install(env, "compiled", f"compiled/__init__.py compiled/core{SUFFIX}")
    install(env, "opener", "opener.py opener_data/libdata.so.1")
    env.extension("plain", suffix=".so")
    install(env, "plain", "plain.so")
    env.write("damaged-1.0.dist-info/RECORD", b'"\0\xff.so,\n\n,,\n/absent.so,,\n\0.so\n')
    assert installed(env).native_modules() == ["compiled", "opener", "plain"]
    assert installed(env).modules_of("damaged") == []


@pytest.mark.parametrize("record", ["My_App-1.0.egg-info", "My_App.egg-info", "my_app-1.0.dist-info"])
def test_a_system_package_may_have_no_record(env, record):
    env.write(f"{record}/top_level.txt", "real\nabsent\n")
    env.write("real/__init__.py", "")
    env.write(f"real/core{SUFFIX}", "")
    assert installed(env).modules_of("my-app") == installed(env).native_modules() == ["real"]


def test_an_editable_install_has_its_modules_elsewhere(env, tmp_path):
    for path in ("real/__init__.py", f"real/core{SUFFIX}", "noxfile.py", "tests/__init__.py"):
        env.write(tmp_path / "project" / path, "")
    env.write("_app.pth", str(tmp_path / "project"))
    install(env, "app", "_app.pth")
    origin = {"url": (tmp_path / "project").as_uri(), "dir_info": {"editable": True}}
    env.write("app-1.0.dist-info/direct_url.json", json.dumps(origin))
    assert installed(env).modules_of("app") == installed(env).native_modules() == ["real"]


@pytest.mark.real
def test_real_distributions():
    distributions = Distributions(finder_of(fetched("zoo")))
    names = {"scikit-learn": "sklearn", "protobuf": "google.protobuf", "opencv-python-headless": "cv2"}
    assert {name: distributions.modules_of(name) for name in names} == {name: [names[name]] for name in names}
    native = set(distributions.native_modules())
    assert {*names.values(), "numpy", "xgboost"} <= native
    assert not native & {"threadpoolctl", "joblib"}
