"""Small files that ask for a great deal of work. Growth is measured in calls, which no other load can disturb."""

import cProfile
import itertools
import struct

import pytest

from auditor import AuditError, audit, why
from auditor.elf.hashes import MAX_DEFINITIONS
from auditor.explain.symbols import MAX_LOSERS
from auditor.loader.cache import CacheTooLarge, read_cache
from auditor.loader.machine import Machine
from auditor.loader.mapped import MAX_SHOWN
from auditor.loader.root import Root
from auditor.report.html.file_index import FileIndex
from auditor.report.html.graph import Graph
from auditor.text.demangle import demangle
from tests.support.command import HEALTHY, linkaudit, refusal
from tests.support.forging import forge


def colliding_names(folder, size):
    """``az`` and ``bY`` have the same GNU hash, and so has every string of them of one length."""
    names = list(map("".join, itertools.islice(itertools.product(["az", "bY"], repeat=12), size)))
    provider = forge(folder / "libb.so", defines=names)
    app = forge(folder / "liba.so", needs=["libb.so"], uses=names[::2], defines=names[1::4])
    bindings = audit(app, bindings=True).processes[0].bindings
    assert {each.symbol for each in bindings if each.provider == str(app)} == set(names[1::4])
    assert {each.symbol for each in bindings if each.provider == str(provider)} == set(names) - set(names[1::4])
    assert len(why("??" * 12, app).processes[0].symbols) == size


def namesakes_in_separate_chains(folder, size):
    """This gets past the limit on symbols with one name. Those at address 0 satisfy nothing, so each is tried."""
    provider = forge(folder / "libb.so", defines=["f"] * size, one_chain=False)
    app = forge(folder / "liba.so", needs=["libb.so"], defines=["f"] * size, address=0, one_chain=False)
    bindings = audit(app, bindings=True).processes[0].bindings
    assert {each.provider for each in bindings if each.consumer == str(provider)} == {str(provider)}


def chain_with_a_fault_at_each_link(folder, size):
    for index in range(size):
        forge(folder / f"lib{index}.so", needs=[f"lib{index + 1}.so", f"libgone{index}.so"])
    findings = audit(folder / "lib0.so").findings
    assert len(findings) == size + 1
    assert max(len(chain) for finding in findings for chain in finding.chains) == MAX_SHOWN


def an_ignore_for_each_finding(folder, size):
    names = [f"libgone{index}.so" for index in range(size)]
    ignores = [{"rule": "library-missing", "library": name, "reason": name} for name in names]
    findings = audit(forge(folder / "liba.so", needs=names), ignore=ignores).findings
    assert sorted(finding.suppressed_because for finding in findings) == sorted(names)


def global_loads(folder, size):
    paths = [forge(folder / f"lib{index}.so", defines=[f"f{index}"], uses=["f0"]) for index in range(size)]
    bindings = audit(load=[f"global:{path}" for path in paths], bindings=True).processes[0].bindings
    assert {each.consumer for each in bindings if each.provider == str(paths[0])} == set(map(str, paths))


def broken_package(folder, size):
    (package := folder / "package").mkdir()
    (package / "__init__.py").write_text("".join(f"from . import m{index}\n" for index in range(size)))
    for index in range(size):
        forge(package / f"_c{index}.so", needs=["libgone.so"])
        (package / f"m{index}.py").write_text(f"try:\n    from . import _c{index}\nexcept ImportError:\n    pass\n")
    (finding,) = audit(package).findings
    assert (finding.severity, len(finding.targets)) == ("warning", size)


@pytest.mark.parametrize(
    "work",
    [
        colliding_names,
        namesakes_in_separate_chains,
        chain_with_a_fault_at_each_link,
        an_ignore_for_each_finding,
        global_loads,
        broken_package,
    ],
)
def test_work_grows_in_step_with_the_input(work, tmp_path):
    def calls(size):
        (folder := tmp_path / str(size)).mkdir()
        with cProfile.Profile() as profile:
            work(folder, size)
        return sum(entry.callcount for entry in profile.getstats())

    calls(200)  # Pays for the imports.
    assert calls(1200) < 6 * calls(300)


def test_a_search_past_the_limit_is_refused_and_hides_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr("auditor.loader.search.MAX_TRIED", 1000)
    runpath = ":".join(f"$ORIGIN/{index}" for index in range(50))
    greedy = forge(tmp_path / "liba.so", needs=[f"libgone{index}.so" for index in range(50)], runpath=runpath)
    with pytest.raises(AuditError, match=r"liba\.so: .* limit of 1,000 paths"):
        audit(greedy)
    other = forge(tmp_path / "libb.so")
    report = audit(tmp_path)
    assert [each.target for each in (*report.errors, *report.processes)] == [str(greedy), str(other)]


def test_too_many_symbols_with_one_name_are_refused(tmp_path):
    assert audit(forge(tmp_path / "liba.so", defines=["f"] * MAX_DEFINITIONS)).passed
    assert "limit of 100 symbols" in refusal(forge(tmp_path / "libb.so", defines=["f"] * (MAX_DEFINITIONS + 1)))


def test_a_file_with_too_many_namesakes_hides_nothing_else(tmp_path):
    greedy = forge(tmp_path / "libgreedy.so", defines=["f"] * (MAX_DEFINITIONS + 1))
    other = forge(tmp_path / "libother.so")
    report = audit(tmp_path)
    assert [each.target for each in (*report.errors, *report.processes)] == [str(greedy), str(other)]


def test_a_name_that_is_all_version_numbers(tmp_path):
    name = "lib" + ".1" * 200_000 + "x"
    assert [each.name for each in audit(forge(tmp_path / "liba.so", needs=[name])).processes[0].missing] == [name]


def test_a_name_that_doubles_at_each_step_stays_mangled():
    def name(steps):
        return "_Z1f1A1BIS_S_E" + "".join(
            f"S0_IS{step}_S{step}_E" for step in "123456789ABCDEFGHIJKLMNOPQRSTUV"[:steps]
        )

    assert demangle(name(1)).replace(" ", "") == "f(A,B<A,A>,B<B<A,A>,B<A,A>>)"
    assert demangle(name(20)) == name(20)


def test_a_cache_whose_strings_overlap():
    platform = Machine(Root()).platform_of(str(HEALTHY))

    def read(count):
        strings = 48 + 24 * count
        entries = b"".join(struct.pack("<iIIIQ", 0x303, strings + at, strings + at, 0, 0) for at in range(count))
        data = struct.pack("<20sI24x", b"glibc-ld.so.cache1.1", count) + entries + b"x" * 4000 + bytes(1)
        return read_cache(data, platform.architecture, platform.cpu)

    assert len(read(2)) == 2
    with pytest.raises(CacheTooLarge):
        read(1000)


@pytest.mark.parametrize(
    ("option", "content", "limit"),
    [
        ("--settings", "a . 'b'.\"c\"." * 20 + "d = 1", "40 parts"),
        ("--scenario", f"version: 1\nloads: [{'a,' * 1000}]\nprocesses: [{'{},' * 1000}]", "500,000 loads"),
    ],
    ids=["settings", "scenario"],
)
def test_documents_that_multiply(build, option, content, limit):
    assert f"limit of {limit}" in refusal(option, build.write("file", content))


def test_the_graph_traces_only_the_worst_findings(tmp_path):
    report = audit(forge(tmp_path / "liba.so", needs=[f"libgone{index}.so" for index in range(600)]))
    assert Graph(report, FileIndex(report)).findings == set(range(500))


def test_why_counts_the_losers_that_it_does_not_list(tmp_path):
    names = [forge(tmp_path / f"lib{index}.so", defines=["f"]).name for index in range(MAX_LOSERS + 6)]
    assert "nor 5 more" in linkaudit("why", "f", forge(tmp_path / "liba.so", needs=names, uses=["f"])).stdout


def test_a_folder_deeper_than_the_interpreters_stack(tmp_path):
    folders = list(itertools.accumulate(["a"] * 1100, lambda path, name: path / name, initial=tmp_path))[1:]
    for folder in folders:
        folder.mkdir()
    library = forge(folders[-1] / "liba.so")
    try:
        assert linkaudit(tmp_path).returncode == 0
    finally:  # pytest's own cleaning recurses.
        library.unlink()
        for folder in reversed(folders):
            folder.rmdir()
