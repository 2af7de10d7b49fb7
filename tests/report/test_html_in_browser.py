"""The page in use, in headless Chromium with no network."""

import pytest

from auditor import audit
from auditor.report.html import render
from tests.support import reports
from tests.support.browser import chromium
from tests.support.real import fetched

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. The test fails if the page logs or raises anything, or asks for another file."""
    file = tmp_path / "report.html"
    events = []

    def show(report, **options):
        file.write_text(render(report), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        for kind in ("console", "pageerror", "dialog", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(file.as_uri())
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert events == [file.as_uri()]


def rules_shown(page):
    return page.locator("article:visible summary code").all_inner_texts()


def boxes_picked_out(page):
    return set(page.locator(".box:not(.faded) .name").all_text_contents())


def test_findings_are_filtered_by_level_rule_and_words(show):
    page = show(reports.of_everything())
    assert rules_shown(page) == ["openmp-multiple", "oversubscription", "house-style"]
    page.get_by_label("1 warning").uncheck()
    page.get_by_label("1 suppressed").check()
    assert rules_shown(page) == ["mkl-sequential", "openmp-multiple", "house-style"]
    page.get_by_label("Rule").select_option("house-style")
    assert rules_shown(page) == ["house-style"]
    page.get_by_label("Rule").select_option("")
    page.get_by_label("Search").fill("PIP solver")
    page.get_by_label("Search").press("Enter")
    assert rules_shown(page) == ["openmp-multiple"]
    assert page.locator("output").inner_text() == "1 of 4 shown"


def test_a_finding_or_a_filter_picks_out_its_paths(show):
    page = show(reports.sample("two-openmp", "openblas-masks-mkl"))
    everything = boxes_picked_out(page)
    page.locator("[data-rule=openmp-multiple]").get_by_text("Show in the graph").click()
    assert boxes_picked_out(page) == {"libapp.so", "libgomp.so.1", "libsolver.so", "libiomp5.so"}
    page.get_by_text("Show all paths").click()
    assert boxes_picked_out(page) == everything
    page.get_by_label("Rule").select_option("openblas-masks-mkl")
    assert boxes_picked_out(page) == {"libapp.so", "libopenblas.so.0", "libmkl_intel_lp64.so.2"}


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_conflicting_paths_differ_in_colour_and_in_width(show, scheme):
    page = show(reports.sample("openblas-masks-mkl"), color_scheme=scheme)
    look = "arrow => [getComputedStyle(arrow).stroke, parseFloat(getComputedStyle(arrow).strokeWidth)]"
    colour, width = page.locator(".arrow.error").first.evaluate(look)
    plain_colour, plain_width = page.locator(".arrow:not(.error)").first.evaluate(look)
    assert colour != plain_colour
    assert width >= 2 * plain_width


def test_it_can_be_read_without_scripts(show):
    page = show(reports.of_everything(), java_script_enabled=False)
    assert len(rules_shown(page)) == 4
    assert page.locator("svg").is_visible()
    assert not page.locator("form").is_visible()


def test_a_pass_has_no_filters(show):
    page = show(reports.sample("healthy"))
    assert page.locator("h1").inner_text() == "Passed: no findings."
    assert page.locator("form").count() == 0


def test_names_from_binaries_stay_text(show, build):
    page = show(reports.of_awkward_names(build))
    assert page.locator("img").count() == 0
    assert all(reports.SPELT_OUT in each for each in page.locator("article strong").all_inner_texts())
    assert len(rules_shown(page)) == 2


@pytest.mark.parametrize("width", [400, 1280])
def test_a_whole_environment_stays_small_and_legible(show, width):
    (site_packages,) = fetched("stack").glob("lib/python*/site-packages")
    report = audit(site_packages)
    page = show(report, viewport={"width": width, "height": 800})
    assert len(report.processes) > 200
    assert len(render(report)) < 150_000
    assert page.locator(".box").count() < 40
    runtimes = {path for process in report.processes for runtime in process.runtimes for path in runtime.paths}
    assert set(page.locator(".box.runtime title").all_text_contents()) == runtimes
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    overflowing = "boxes => boxes.filter(box => box.getBBox().width > box.querySelector('rect').getBBox().width).length"
    assert page.locator(".box").evaluate_all(overflowing) == 0
