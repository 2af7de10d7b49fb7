"""Rules about one library taking another's calls: the real binding, the finding, and a healthy twin."""

import pytest

from tests.support.trial import Trial

NEEDS_CXX = pytest.mark.real
"""The first tier makes do with gcc alone."""

FAMILIES = {
    "protobuf": [
        "_ZN6google8protobuf14DescriptorPool14generated_poolEv",
        "_ZN6google8protobuf14DescriptorPool24InternalAddGeneratedFileEPKvi",
    ],
    "llvm": ["_ZN4llvm2cl6Option11addArgumentEv", "LLVMContextCreate"],
    "jpeg": ["jpeg_CreateDecompress", "jpeg_read_header"],
    "png": ["png_create_read_struct", "png_read_info"],
    "zstd": ["ZSTD_compress", "ZSTD_decompress"],
}


def neighbours(build, symbols, **options):
    """A library that embeds some functions, and a plugin with its own shared copy of them."""
    embedder = build.library("libembedder.so", defines=[*symbols, "embedder_main"], **options)
    own = build.library("libown.so", defines=symbols)
    return embedder, build.library("libplugin.so", calls=symbols, needs=[own], runpath="$ORIGIN"), own


def cxx(build, name, source, flags=()):
    return build.library(name, source, compiler="g++", flags=flags)


@pytest.mark.parametrize(
    ("symbols", "rule"),
    [
        *(pytest.param(symbols, "symbol-clash", id=name) for name, symbols in FAMILIES.items() if name != "zstd"),
        pytest.param(["parse_config"], "symbol-captured", id="other"),
    ],
)
class TestCapture:
    def test_by_a_global_load(self, build, symbols, rule):
        embedder, plugin, _ = neighbours(build, symbols)
        trial = Trial(build, f"global:{embedder}", plugin)
        assert trial.provider(plugin, symbols[0]) == embedder
        assert trial.verdicts() == [rule]

    def test_by_a_preload(self, build, symbols, rule):
        embedder, plugin, _ = neighbours(build, symbols)
        trial = Trial(build, plugin, LD_PRELOAD=embedder)
        assert trial.provider(plugin, symbols[0]) == embedder
        assert trial.verdicts() == [rule]


@pytest.mark.parametrize(("first", "second"), [("", ""), ("global:", "deepbind:")])
def test_local_or_deep_binding_keeps_the_copies_apart(build, first, second):
    embedder, plugin, own = neighbours(build, FAMILIES["protobuf"])
    trial = Trial(build, f"{first}{embedder}", f"{second}{plugin}")
    assert trial.provider(plugin, FAMILIES["protobuf"][0]) == own
    assert trial.verdicts() == []


@pytest.mark.parametrize("family", FAMILIES)
def test_exporting_an_embedded_family_is_a_risk_and_hiding_it_the_cure(build, family):
    embedder, plugin, _ = neighbours(build, FAMILIES[family])
    assert Trial(build, embedder).verdicts() == ["global-export-risk"]

    embedder, plugin, own = neighbours(build, FAMILIES[family], versions="{ global: embedder_main; local: *; };")
    trial = Trial(build, f"global:{embedder}", plugin)
    assert trial.provider(plugin, FAMILIES[family][0]) == own
    assert trial.verdicts() == Trial(build, embedder).verdicts() == []


@pytest.mark.parametrize(("links_the_rest", "findings"), [(False, ["global-export-risk"]), (True, [])])
def test_exporting_a_fragment_of_a_family(build, links_the_rest, findings):
    """Generated code also defines a few functions in protobuf's namespace, but imports the library's."""
    home = build.library("libprotobuf.so.32", defines=FAMILIES["protobuf"])
    rest = {"calls": FAMILIES["protobuf"], "needs": [home], "runpath": "$ORIGIN"} if links_the_rest else {}
    app = build.library("libapp.so", defines=["_ZN6google8protobuf8internal13VerifyVersionEiiPKc"], **rest)
    assert Trial(build, app).verdicts() == findings


@pytest.mark.parametrize(("versions", "findings"), [("GFORTRAN_8 { global: *; };", []), (None, ["symbol-captured"])])
def test_renamed_copies_of_a_versioned_library_stand_in_for_each_other(build, versions, findings):
    first, own = (
        build.library(f"libgfortran-{digest}.so.5", defines=["_gfortran_etime"], versions=versions)
        for digest in ("040039e1", "83c28eba")
    )
    app = build.library("libapp.so", calls=["_gfortran_etime"], needs=[own], runpath="$ORIGIN")
    trial = Trial(build, f"global:{first}", app)
    assert trial.provider(app, "_gfortran_etime") == first
    assert trial.verdicts() == findings


def test_a_stable_interface_may_move(build):
    embedder, plugin, _ = neighbours(build, FAMILIES["zstd"])
    trial = Trial(build, f"global:{embedder}", plugin)
    assert trial.provider(plugin, FAMILIES["zstd"][0]) == embedder
    assert trial.verdicts() == []


def test_the_copy_to_hide_is_the_embedded_one(build):
    home = build.library("libpng16.so.16", defines=FAMILIES["png"])
    app = build.library("libapp.so", "int png_read_info() {} void run(void) { png_read_info(); }")
    (finding,) = Trial(build, f"global:{home}", app).audit().findings
    assert "Hide the copy inside libapp.so" in finding.fix


def test_the_family_s_own_library_is_no_risk(build):
    assert Trial(build, build.library("libzstd.so.1", defines=FAMILIES["zstd"])).verdicts() == []


def test_the_family_s_own_library_may_answer_for_code_that_links_it(build):
    """manylinux compilers put the newer parts of libstdc++ into each module, which also links the system's."""
    home = build.library("libzstd.so.1", defines=FAMILIES["zstd"])
    source = "int ZSTD_compress() {} void run(void) { ZSTD_compress(); }"
    module = build.library("libmodule.so", source, needs=[home], runpath="$ORIGIN")
    trial = Trial(build, f"global:{home}", module)
    assert trial.provider(module, "ZSTD_compress") == home
    assert trial.verdicts() == []


def test_a_global_library_that_shares_no_names(build):
    trial = Trial(build, f"global:{build.library('liba.so', defines=['a'])}", build.library("libb.so", calls=["a"]))
    assert trial.run().status == 0
    assert trial.verdicts() == []


@NEEDS_CXX
def test_duplicate_templates_vtables_and_typeinfo(build):
    source = """
        #include <map>
        #include <memory>
        #include <string>
        struct Shape { virtual int sides() { return 0; } };
        extern "C" void run() { std::map<std::string, int> all; all["x"] = std::make_shared<Shape>()->sides(); }
    """
    first, second = cxx(build, "liba.so", source), cxx(build, "libb.so", source)
    trial = Trial(build, f"global:{first}", second)
    assert trial.provider(second, "_ZTV5Shape") == first
    assert trial.verdicts() == []


@NEEDS_CXX
def test_a_replaced_allocator(build):
    source = """
        void *__libc_malloc(unsigned long);
        void *malloc(unsigned long size) { return __libc_malloc(size); }
        void *_Znwm(unsigned long size) { return malloc(size); }
    """
    allocator = build.library("liballocator.so", source)
    app = cxx(build, "libapp.so", '#include <cstdlib>\nextern "C" void run() { new int; malloc(1); }')
    trial = Trial(build, app, LD_PRELOAD=allocator)
    assert trial.provider(app, "malloc") == trial.provider(app, "_Znwm") == allocator
    assert trial.verdicts() == []


@NEEDS_CXX
class TestUniqueSymbols:
    REGISTRY = r"""
        #include <cstdio>
        inline int &registry() { static int entries; return entries; }
        extern "C" void run() { printf("entries=%d\n", ++registry()); }
    """

    @pytest.mark.parametrize(
        ("flags", "entries", "findings"),
        [(["-s"], [1, 2], ["unique-symbol-shared"]), (["-fno-gnu-unique"], [1, 1], [])],
    )
    def test_local_libraries_share_a_registry(self, build, flags, entries, findings):
        trial = Trial(build, *(cxx(build, name, self.REGISTRY, flags) for name in ("liba.so", "libb.so")))
        assert trial.run().values("entries") == entries
        assert trial.verdicts() == findings

    def test_a_library_and_its_own_dependency_are_meant_to(self, build):
        base = cxx(build, "libbase.so", self.REGISTRY)
        trial = Trial(build, base, cxx(build, "libapp.so", self.REGISTRY, [base, "-Wl,-rpath,$ORIGIN"]))
        assert trial.run().values("entries") == [1, 2]
        assert trial.verdicts() == []

    @pytest.mark.parametrize(("package", "findings"), [("first", []), ("second", ["unique-symbol-shared"])])
    def test_so_are_the_modules_of_one_package(self, build, package, findings):
        names = "site-packages/first/a.so", f"site-packages/{package}/sub/b.so"
        trial = Trial(build, *(cxx(build, name, self.REGISTRY) for name in names))
        assert trial.run().values("entries") == [1, 2]
        assert trial.verdicts() == findings

    @pytest.mark.parametrize("qualifier", ["const", "volatile"])
    def test_a_shared_constant_is_harmless(self, build, qualifier):
        source = f"""
            inline auto table() {{ static {qualifier} int digits[] = {{1, 2, 3}}; return digits; }}
            extern "C" void run() {{ table(); }}
        """
        first, second = cxx(build, "liba.so", source), cxx(build, "libb.so", source)
        trial = Trial(build, first, second)
        assert trial.provider(second, "_ZZ5tablevE6digits") == first
        assert trial.verdicts() == []
