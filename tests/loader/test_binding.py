"""Which definition a reference gets."""

import pytest

from tests.support import patching
from tests.support.patching import add_dynamic_entry, edit_symbol, set_visibility
from tests.support.roots import SINCE_2_28
from tests.support.snippets import points_to, reads, unique

WEAK_F = "__attribute__((weak)) int f() { return 0; }"
NO_PIE = ["-fno-pic", "-no-pie"]


def user_of(build, *needs, source="", calls=("f",)):
    return build.library("libapp.so", source, calls=calls, needs=needs, runpath="$ORIGIN")


def test_the_first_definition_in_breadth_first_order_wins(build, agreed):
    deep, near = build.library("libdeep.so", defines=["f"]), build.library("libnear.so", defines=["f"])
    middle = build.library("libmiddle.so", calls=["f"], needs=[deep], runpath="$ORIGIN")
    assert agreed.bindings(user_of(build, middle, near)).providers(middle, "f") == {near}


def test_a_preload_and_its_needs_come_before_an_opened_library(build, agreed):
    behind = build.library("libbehind.so", defines=["g"])
    preload = build.library("libpre.so", defines=["f"], needs=[behind], runpath="$ORIGIN")
    app = build.library("libapp.so", defines=["f", "g"], calls=["f", "g"])
    seen = agreed.bindings(app, LD_PRELOAD=preload)
    assert (seen.providers(app, "f"), seen.providers(app, "g")) == ({preload}, {behind})


def test_a_preload_is_bound_before_the_library_is_opened(build, agreed):
    preload = build.library("libpre.so", "#pragma weak v\n" + reads("v"))
    assert agreed.bindings(build.library("libapp.so", "int v;"), LD_PRELOAD=preload).providers(preload, "v") == set()


def test_a_weak_definition_wins_unless_ld_dynamic_weak_is_set(build, agreed):
    weak, strong = build.library("libweak.so", WEAK_F), build.library("libstrong.so", defines=["f"])
    app = user_of(build, weak, strong)
    assert agreed.bindings(app).providers(app, "f") == {weak}
    assert agreed.bindings(app, LD_DYNAMIC_WEAK="1").providers(app, "f") == {strong}


def test_with_ld_dynamic_weak_the_first_weak_definition_is_the_fallback(build, agreed):
    first, second = build.library("libfirst.so", WEAK_F), build.library("libsecond.so", WEAK_F)
    app = user_of(build, first, second)
    assert agreed.bindings(app, LD_DYNAMIC_WEAK="1").providers(app, "f") == {first}


def test_only_a_weak_reference_may_stay_unmet(build, agreed):
    weak = build.library("libweak.so", "__attribute__((weak)) int f();", calls=["f"])
    assert not agreed.bindings(weak).undefined
    assert agreed.bindings(user_of(build)).undefined == {"f"}


def test_an_undefined_symbol_without_a_relocation_is_not_looked_up(build, agreed):
    assert not agreed.bindings(build.library("libapp.so", flags=["-Wl,--undefined=f"])).undefined


def test_a_use_of_an_own_symbol_can_be_taken_over(build, agreed):
    first, own = build.library("libfirst.so", defines=["f"]), build.library("libown.so", defines=["f"], calls=["f"])
    assert agreed.bindings(user_of(build, first, own)).providers(own, "f") == {first}


@pytest.mark.parametrize("exported", [True, False])
def test_a_program_offers_only_what_it_exports(build, agreed, exported):
    x = build.library("libx.so", defines=["f"], calls=["f"])
    app = build.program("app", defines=["f"], needs=["libx.so"], runpath="$ORIGIN", flags=["-rdynamic"] * exported)
    assert agreed.bindings(app).providers(x, "f") == {app if exported else x}


@pytest.mark.parametrize("style", ["sysv", "gnu", "both"])
def test_either_hash_table_serves(build, agreed, style):
    names = [f"f{number}" for number in range(200)]
    x = build.library("libx.so", defines=names, calls=["g"], flags=[f"-Wl,--hash-style={style}"])
    y = build.library("liby.so", defines=["g"])
    app = user_of(build, x, y, calls=[*names, "g"])
    assert agreed.bindings(app).providers(app, "f199") == {x}


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("__thread int f;", "extern __thread int f; int get() { return f; }"),
        (
            "__thread int f;",
            'extern __thread int f __attribute__((tls_model("initial-exec"))); int get() { return f; }',
        ),
        ('static int g() {} static void *pick() { return g; } int f() __attribute__((ifunc("pick")));', points_to("f")),
        ('__asm__(".globl f; .set f, 16");', points_to("f")),
        ("int f[4];", "extern int f[]; int *inside = f + 2;"),
    ],
    ids=["thread_local_at_offset_zero", "initial_exec", "ifunc", "absolute", "with_addend"],
)
def test_other_kinds_of_symbol_bind_alike(build, agreed, definition, use):
    x = build.library("libx.so", definition)
    app = user_of(build, "libx.so", source=use, calls=[])
    assert agreed.bindings(app).providers(app, "f") == {x}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: edit_symbol(path, "f", patching.ST_VALUE, bytes(8)),
        lambda path: edit_symbol(path, "f", patching.ST_INFO, b"\x02"),
        lambda path: edit_symbol(path, "f", patching.ST_INFO, b"\x13"),
    ],
    ids=["zero_value", "local", "section_type"],
)
def test_entries_that_are_no_definitions_never_match(build, agreed, spoil):
    first, second = build.library("libfirst.so", defines=["f"]), build.library("libsecond.so", defines=["f"])
    app = user_of(build, first, second)
    spoil(first)
    assert agreed.bindings(app).providers(app, "f") == {second}


@SINCE_2_28
def test_a_hidden_entry_never_matches(build, agreed):
    first, second = build.library("libfirst.so", defines=["f"]), build.library("libsecond.so", defines=["f"])
    app = user_of(build, first, second)
    set_visibility(first, "f", "hidden")
    assert agreed.bindings(app).providers(app, "f") == {second}


class TestKeepingOwnSymbols:
    SOURCE = "int v; " + reads("v")

    @pytest.fixture
    def first(self, build):
        return build.library("libfirst.so", "int v;", defines=["f"])

    def own(self, build, *flags):
        return build.library("libown.so", self.SOURCE, defines=["f"], calls=["f"], flags=flags)

    def test_bsymbolic_leaves_no_lookups(self, build, agreed, first):
        own = self.own(build, "-Wl,-Bsymbolic")
        seen = agreed.bindings(user_of(build, first, own))
        assert seen.providers(own, "f") == seen.providers(own, "v") == set()

    def test_bsymbolic_functions_leaves_those_for_data(self, build, agreed, first):
        own = self.own(build, "-Wl,-Bsymbolic-functions")
        seen = agreed.bindings(user_of(build, first, own))
        assert (seen.providers(own, "f"), seen.providers(own, "v")) == (set(), {first})

    @pytest.mark.parametrize("entry", [("DT_SYMBOLIC", 0), ("DT_FLAGS", 2)], ids=["tag", "flag"])
    def test_dt_symbolic_puts_the_object_first_in_its_own_scope(self, build, agreed, first, entry):
        own = add_dynamic_entry(self.own(build), *entry)
        assert agreed.bindings(user_of(build, first, own)).providers(own, "f") == {own}

    def test_deepbind_overrides_dt_symbolic(self, build, agreed, first):
        own = add_dynamic_entry(self.own(build), "DT_SYMBOLIC")
        assert agreed.dlopen(f"deepbind:{user_of(build, first, own)}").providers(own, "f") == {first}

    @pytest.mark.parametrize("symbol", ["f", "v"])
    def test_a_protected_symbol_binds_to_itself(self, build, agreed, first, symbol):
        own = set_visibility(self.own(build), symbol, "protected")
        assert agreed.bindings(user_of(build, first, own)).providers(own, symbol) == {own}

    def test_a_protected_symbol_still_captures_the_uses_of_others(self, build, agreed, first):
        own = self.own(build)
        set_visibility(first, "f", "protected")
        assert agreed.bindings(user_of(build, first, own)).providers(own, "f") == {first}


class TestUniqueSymbols:
    @staticmethod
    def holder(build, name, **options):
        return build.library(name, unique("u") + reads("u"), **options)

    @pytest.mark.parametrize("mode", ["local", "deepbind"])
    def test_the_first_one_serves_every_later_group(self, build, agreed, mode):
        a, b = self.holder(build, "liba.so"), self.holder(build, "libb.so")
        assert agreed.dlopen(f"local:{a}", f"{mode}:{b}").providers(b, "u") == {a}

    def test_versions_and_bsymbolic_do_not_keep_them_apart(self, build, agreed):
        a = self.holder(build, "liba.so", versions="A { u; };")
        b = self.holder(build, "libb.so", versions="B { u; };", flags=["-Wl,-Bsymbolic"])
        assert agreed.dlopen(f"local:{a}", f"local:{b}").providers(b, "u") == {a}

    def test_loading_alone_registers_nothing(self, build, agreed):
        idle, b = build.library("libidle.so", unique("u")), self.holder(build, "libb.so")
        assert agreed.dlopen(f"local:{idle}", f"local:{b}").providers(b, "u") == {b}

    def test_an_ordinary_definition_earlier_in_scope_still_wins(self, build, agreed):
        a, b = self.holder(build, "liba.so"), self.holder(build, "libb.so")
        plain = build.library("libplain.so", "int u;")
        assert agreed.dlopen(f"local:{a}", f"global:{plain}", f"local:{b}").providers(b, "u") == {plain}

    def test_dependencies_are_relocated_first_and_so_register_first(self, build, agreed):
        base = self.holder(build, "libbase.so", versions="BASE { u; };")
        top = self.holder(build, "libtop.so", versions="TOP { u; };", needs=[base], runpath="$ORIGIN")
        assert agreed.bindings(user_of(build, base, top, calls=[])).providers(top, "u") == {base}


class TestProgramsAtFixedAddresses:
    def test_a_function_whose_address_was_taken_serves_addresses_but_not_calls(self, build, agreed):
        x = build.library("libx.so", defines=["f"])
        caller, pointer = build.library("libcaller.so", calls=["f"]), build.library("libpointer.so", points_to("f"))
        source = "int f(); void *volatile p; int main() { p = f; return 0; }"
        app = build.program("app", source, needs=[caller, pointer, x], runpath="$ORIGIN", flags=NO_PIE)
        seen = agreed.bindings(app)
        assert (seen.providers(caller, "f"), seen.providers(pointer, "f")) == ({x}, {app})

    def copier(self, build, provider):
        source = reads("v") + "int main() { return 0; }"
        return build.program("app", source, needs=[provider], runpath="$ORIGIN", flags=NO_PIE)

    def test_a_copy_looks_past_the_program_and_everyone_else_binds_to_it(self, build, agreed):
        x = build.library("libx.so", "int v = 1;" + reads("v"))
        app = self.copier(build, x)
        seen = agreed.bindings(app)
        assert (seen.providers(app, "v"), seen.providers(x, "v")) == ({x}, {app})

    def test_a_symbolic_provider_ignores_the_copy(self, build, agreed):
        x = build.library("libx.so", "int v = 1;" + reads("v"))
        app = self.copier(build, x)
        add_dynamic_entry(x, "DT_SYMBOLIC")
        assert agreed.bindings(app).providers(x, "v") == {x}

    def test_a_protected_provider_ignores_the_copy_except_from_2_22_to_2_35(self, system, build, agreed):
        x = build.library("libx.so", "int v = 1;" + reads("v"))
        app = self.copier(build, x)
        set_visibility(x, "v", "protected")
        assert agreed.bindings(app).providers(x, "v") == {app if (2, 22) <= system.glibc < (2, 36) else x}

    def test_a_copy_of_a_unique_variable_takes_its_value_from_the_library(self, build, agreed):
        x = build.library("libx.so", unique("v") + reads("v"))
        app = self.copier(build, x)
        seen = agreed.bindings(app)
        assert (seen.providers(app, "v"), seen.providers(x, "v")) == ({x}, {app})
