"""The reader of shell scripts, held against bash."""

import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.inputs.environments.shell import Shell
from auditor.loader.root import Root

START = {"A": "/one/two", "B": ""}
NAMES = ("A", "B", "C")


def read(path):
    shell = Shell(Root(), START)
    shell.source(str(path))
    return shell


def exported_by_bash(path):
    command = ["/bin/bash", "-c", '. "$0" >/dev/null 2>&1; /usr/bin/env -0', path]
    lines = subprocess.run(command, env=START, capture_output=True, text=True, check=True).stdout.split("\0")
    exported = dict(line.split("=", 1) for line in lines if line)
    return {name: exported.get(name) for name in NAMES}


@pytest.mark.parametrize(
    "script",
    [
        'export C="$A/lib${B:+:$B}"  # comment',
        "C=1\nA=$C\\\n2",
        "export \"C=${A##*/}\" B='$A'",
        ": ${C=x} ${B:=y}; export C",
        "export C=${A%/*}; C+=/more; unset A",
        'if [ -z "${C+x}" ] && test -d /; then export C=1; elif true; then export C=2; else export C=3; fi',
        "[[ $A != /one* || -n $B ]] && export C=1 || export C=2",
        'case "$A" in\n  /two|/three) export C=1 ;;\n  (/one/*) export C=2 ;;\n  *) export C=3\nesac',
        "set_it() {\n export C=1\n return\n export C=2\n}\nfunction unused { export B=1; }\nset_it",
        'if [ "$(uname -s)" = Linux ]; then return 0; fi; export C=1',
        "cat <<'END' >/dev/null\nexport C=1\nEND\n(export B=1); list=(a b); export A=2 2>&1",
        "C=1 true; echo 'export B=1' | cat",
    ],
)
def test_it_settles_what_bash_exports(build, script):
    shell = read(path := build.write("script.sh", script))
    assert not shell.unread and shell.unknown.isdisjoint(NAMES)
    assert {name: shell.final_value(name) for name in NAMES} == exported_by_bash(path)


names = st.sampled_from(NAMES)
pieces = st.sampled_from(["x", "/lib", ":", "' '", "$(echo y)", r"\$"]) | st.builds(
    '"${{{}{}}}"'.format, names, st.sampled_from(["", "-d", ":-d", "+s", ":+$A", ":=e", "#*/", "%%/*"])
)
values = st.lists(pieces, min_size=1, max_size=3).map("".join)
conditions = st.builds("[ {} {} ]".format, st.sampled_from(["-n", "-z", "! -z", "x =", "x !="]), values) | st.just(
    "ls /"
)
simple = st.builds("{}{}={}".format, st.sampled_from(["", "export "]), names, values) | st.builds(
    "{} {}".format, st.sampled_from(["unset", "export"]), names
)
statements = st.recursive(
    simple | st.just("return"),
    lambda inner: (
        st.builds("{}\n{}".format, inner, inner)
        | st.builds("if {}; then {}; else {}; fi".format, conditions, inner, inner)
        | st.builds("{} {} {{ {}; }}".format, conditions, st.sampled_from(["&&", "||"]), inner)
        | st.builds("for each in 1 2; do {}; done".format, inner)
    ),
    max_leaves=8,
)


@settings(max_examples=300)
@given(statements)
def test_whatever_it_claims_to_know_is_so(tmp_path_factory, script):
    (path := tmp_path_factory.getbasetemp() / "random.sh").write_text(script)
    shell, real = read(path), exported_by_bash(path)
    known = [name for name in NAMES if name not in shell.unknown]
    assert {name: shell.final_value(name) for name in known} == {name: real[name] for name in known}


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"\"'`$(){}\\\n ;|&<=#\0é", "if", "case", "in", "for", "[[", "A", ". /", "function"])))
def test_no_text_makes_it_fail(tmp_path_factory, parts):
    (path := tmp_path_factory.getbasetemp() / "damaged.sh").write_text("export C=1\n" + "".join(parts))
    assert read(path).final_value("C") == "1"


@pytest.mark.parametrize(
    "script", ["A=$A$A\n" * 100, "f() { f; f; }; f; A=1", ". {path}; . {path}; A=1", "A=" + '"$(' * 5000]
)
def test_a_script_without_end_is_given_up(build, script):
    path, start = build.root / "script.sh", time.process_time()
    shell = read(build.write(path.name, script.replace("{path}", str(path))))
    assert shell.unread or "A" in shell.unknown
    assert time.process_time() - start < 5
