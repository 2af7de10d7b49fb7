"""Markdown, as GitHub's own parser renders it."""

import re

from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from auditor.model import ImportOrder
from auditor.report import gfm
from auditor.report.markdown import render
from auditor.text.printable import printable
from tests.support import reports
from tests.support.command import HEALTHY, SAMPLES, TWO_OPENMP, linkaudit
from tests.support.markup import Markup

PIECES = [*"\\`*_~[]()<>!#&|$@:;.,\"'-+= \n\x1b1a", "www.a.org", "http://a.org", "a@b.org", "&lt;", "<b>", "```", "1."]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)
TABLE = {"table", "thead", "tbody", "tr", "th", "td"}


def html_of(markdown):
    return github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)


def test_every_part_of_a_report_is_shown():
    order = ImportOrder(modules=("b", "a"), target="import b, a", pairs=(), safe=False, rules=("openmp-split",))
    html = html_of(render(replace(reports.of_everything(), import_orders=(order,))))
    assert [Markup(each).text for each in re.findall("<h3>.*</h3>", html)] == [
        "Not audited",
        f"Plan that clears 2 findings of {SAMPLES}/mkl-sequential/libapp.so, proven by simulation",
        "Import orders",
        "Error: openmp-multiple",
        "Warning: oversubscription",
        "Note: house-style",
        "Runtimes",
        "Who does the maths",
        "Threads: 32 for 4 workers on 4 cores",
        "Suppressed",
        "Skipped",
    ]
    text = Markup(html).text
    assert "Failed: 1 error, 1 warning, 1 note, 1 suppressed, 1 not audited" in text
    assert "libapp.so → libsolver.so → libiomp5.so" in text
    assert "solver 1.2 (pip)" in text
    assert "<td>one trainer per core</td>" in html
    assert "<td>b, a</td>\n<td>breaks</td>" in html
    assert re.search(r'<pre lang="sh"><code>export OMP_NUM_THREADS=1\n</code></pre>\n</li>', html)


def test_a_pass_lists_its_runtimes():
    text = Markup(html_of(render(reports.sample("healthy")))).text
    assert "Passed: no findings." in text
    assert "Intel MKL" in text


def test_a_long_report_fits_in_a_comment_and_says_that_it_is_cut():
    report = reports.sample("two-openmp")
    markdown = render(reports.with_findings(report, report.findings * 1000))
    assert 60_000 < len(markdown) <= 65_536
    assert "1,000 errors" in markdown
    assert "does not fit" in markdown.splitlines()[-1]


def test_names_from_binaries_stay_text(build):
    markdown = render(reports.of_awkward_names(build))
    page = Markup(html_of(markdown))
    assert page.names == {"h2", "h3", "p", "strong", "code", "ul", "li"}
    assert f"lost{reports.SPELT_OUT}.so is not found" in page.text
    assert f"refers to {reports.SPELT_OUT}," in page.text
    assert markdown.replace("\n", "").isprintable()


@given(TEXTS)
def test_any_prose_is_shown_as_it_is(text):
    html = html_of(gfm.prose(text))
    assert Markup(html).names <= {"p", "code"}
    assert Markup(html).text.split() == printable(text).split()
    assert not re.search(r"[@#$]|:\w+:", re.sub("<code>.*?</code>", " ", html)), "GitHub would act on these"


@given(TEXTS.filter(lambda text: text != "-"))
def test_any_cell_stays_in_its_column(text):
    page = Markup(html_of("\n".join(gfm.table(("a", "b"), [(text, "end")]))))
    assert page.names <= {*TABLE, "code"}
    assert page.text.split() == ["A", "B", *printable(text).split(), "end"]


@given(TEXTS)
def test_any_command_stays_in_its_block(text):
    page = Markup(html_of("\n".join([*gfm.shell(text), "after"])))
    assert [tag for tag, _ in page.tags] == ["pre", "code", "p"]
    assert page.text == f"{printable(text)}\n\nafter\n"


def test_a_difference_names_both_builds_and_what_changed():
    text = linkaudit("diff", HEALTHY, TWO_OPENMP, "--format", "markdown").stdout
    assert f"Compared: `{HEALTHY}` → `{TWO_OPENMP}`" in text
    assert "| `libiomp5.so` |" in text.partition("### Libraries")[2]
