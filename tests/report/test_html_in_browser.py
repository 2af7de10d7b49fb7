"""The page in use, in headless Chromium with no network."""

import pytest
from msgspec.structs import replace

from auditor import audit, audit_imports, diff
from auditor.report.html import render
from tests.support import reports
from tests.support.browser import chromium
from tests.support.command import HEALTHY, TWO_OPENMP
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

    def show(report, difference=None, **options):
        file.write_text(render(report, difference), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        for kind in ("console", "pageerror", "dialog", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(file.as_uri())
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert set(events) == {file.as_uri()}


@pytest.fixture(scope="module")
def environment():
    (site_packages,) = fetched("stack").glob("lib/python*/site-packages")
    return audit(site_packages)


def rules_shown(page):
    return page.locator("article:visible summary code").all_inner_texts()


def rows_shown(page, section):
    return page.locator(f"#{section} tbody tr:visible").all_text_contents()


def tables_cut(page):
    return page.locator(".card:has(table)").evaluate_all("all => all.filter(c => c.scrollWidth > c.clientWidth).length")


def is_on_screen(locator):
    return locator.evaluate("e => (box => box.top >= 0 && box.bottom <= innerHeight)(e.getBoundingClientRect())")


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


@pytest.mark.parametrize("width", [390, 1280])
def test_a_whole_environment_stays_small_and_legible(show, environment, width):
    report = environment
    page = show(report, viewport={"width": width, "height": 800})
    assert len(report.processes) > 200
    assert len(render(report)) < 150_000
    assert page.locator(".box").count() < 40
    runtimes = {path for process in report.processes for runtime in process.runtimes for path in runtime.paths}
    assert set(page.locator(".box.runtime title").all_text_contents()) == runtimes
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert tables_cut(page) == 0
    overflowing = "boxes => boxes.filter(box => box.getBBox().width > box.querySelector('rect').getBBox().width).length"
    assert page.locator(".box").evaluate_all(overflowing) == 0


@pytest.mark.parametrize(("word", "caller"), [("libgomp", "scikit-learn: "), ("numpy", "numpy: ")])
def test_the_search_finds_files_runtimes_and_callers(show, environment, word, caller):
    page = show(environment)
    everything = len(rows_shown(page, "runtimes"))
    page.get_by_label("Search").fill(word)
    for section in ("files", "runtimes", "calls"):
        rows = rows_shown(page, section)
        assert rows
        assert all(word in row for row in rows)
        assert page.locator(f"#matches a[href='#{section}']").inner_text().startswith(f"{len(rows)} ")
    assert any(row.startswith(caller) for row in rows_shown(page, "calls"))
    page.get_by_label("Search").fill("no-such-thing")
    assert page.locator("#matches").inner_text() == "Nothing matches."
    page.get_by_label("Search").fill("")
    assert (len(rows_shown(page, "runtimes")), rows_shown(page, "files")) == (everything, [])


def test_the_search_finds_the_files_of_a_package_whose_folder_has_another_name(show, environment):
    page = show(environment)
    page.get_by_label("Search").fill("scikit-learn")
    rows = rows_shown(page, "files")
    assert len(rows) > 50
    assert all("/sklearn/" in row or "/scikit_learn.libs/" in row for row in rows)


def test_the_search_reaches_the_last_file_of_a_finding(show):
    report = reports.sample("two-openmp")
    files = tuple(f"/app/plugin{number}.so" for number in range(300))
    page = show(reports.with_findings(report, [replace(report.findings[0], objects=files)]))
    page.get_by_label("Search").fill("plugin299")
    assert page.locator("article li:visible").all_inner_texts() == ["/app/plugin299.so"]


def test_each_runtime_has_its_own_owner_and_users(show, tmp_path):
    page = show(reports.of_namesakes(tmp_path))
    for name in ("alpha", "beta"):
        row = page.locator("#runtimes tr", has_text=f"{name}/lib/libgomp.so.1")
        assert row.locator("[data-label=package]").inner_text() == name
        row.get_by_text(f"{name}: 1 file").click()
        assert row.locator("li:visible").all_inner_texts() == [f"{tmp_path}/{name}/lib/libapp.so"]
    assert len(rows_shown(page, "calls")) == 4


def test_the_address_of_an_opened_finding_leads_back_to_it(show):
    page = show(reports.of_everything(), viewport={"width": 1000, "height": 400})
    page.get_by_label("1 suppressed").check()
    for rule in ("house-style", "mkl-sequential"):
        finding = page.locator(f"[data-rule={rule}]")
        finding.locator("summary").first.click()
        address = page.url
        page.goto("about:blank")
        page.goto(address)
        assert finding.locator(".fix").first.is_visible()
        assert is_on_screen(finding.locator("summary").first)
        page.get_by_label("1 suppressed").check()


@pytest.mark.parametrize("way", ["button", "escape", "back"])
def test_there_is_a_way_back_from_the_graph(show, way):
    page = show(reports.of_everything(), viewport={"width": 390, "height": 500})
    everything, finding = boxes_picked_out(page), page.locator("[data-rule=openmp-multiple]")
    finding.get_by_text("Show in the graph").click()
    button = page.get_by_text("Back to the finding")
    assert boxes_picked_out(page) < everything
    assert is_on_screen(button)
    assert not is_on_screen(finding.locator("summary").first)
    {"button": button.click, "escape": lambda: page.keyboard.press("Escape"), "back": page.go_back}[way]()
    button.wait_for(state="hidden")
    assert boxes_picked_out(page) == everything
    assert is_on_screen(finding.locator("summary").first)


def test_a_command_is_copied_by_its_button(show):
    page = show(reports.of_everything(), permissions=["clipboard-read", "clipboard-write"])
    page.locator("#threads").get_by_text("Copy").click()
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == page.locator("#threads pre").inner_text()
    assert page.locator("pre").count() == page.locator("button.copy").count()


def test_paper_has_every_fix_and_whole_tables(show, environment):
    findings = [replace(each, suppressed=False) for each in reports.of_everything().findings]
    page = show(reports.with_findings(environment, findings), viewport={"width": 718, "height": 1047})  # A4
    fix = page.locator("article").last.locator(".fix").first
    assert not fix.evaluate("element => element.checkVisibility()")
    page.emulate_media(media="print")
    assert fix.evaluate("element => element.checkVisibility()")
    assert page.evaluate("document.documentElement.scrollWidth") <= 718
    assert tables_cut(page) == 0


def test_a_phone_labels_each_cell(show, environment):
    cell = show(environment, viewport={"width": 390, "height": 800}).locator("#runtimes [data-label=file]").first
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"file"'
    assert cell.bounding_box()["width"] > 300


def test_import_orders_say_what_covers_the_rest(show):
    report = audit_imports("numpy", "scipy", "sklearn", "json", python=fetched("stack"), any_order=True)
    page = show(report)
    assert len(rows_shown(page, "orders")) < 24
    assert "all 24" in page.locator("#orders p").inner_text()


def test_a_difference_names_both_builds_and_what_changed(show):
    difference = diff(HEALTHY, TWO_OPENMP)
    page = show(difference.added, difference)
    header = page.locator("header").inner_text()
    assert f"From {HEALTHY} to {TWO_OPENMP}" in header
    assert "1 finding added, 0 gone" in header
    assert "entry points" not in header
    assert any("libiomp5.so" in row for row in rows_shown(page, "changed-libraries"))


def test_the_inventory_is_searched_by_package(show, tmp_path):
    page = show(audit([reports.prefix(tmp_path / name, "healthy", f"{name}-maths") for name in ("alpha", "beta")]))
    page.get_by_label("Search").fill("beta-maths")
    (row,) = rows_shown(page, "inventory")
    assert row.startswith(f"{tmp_path}/beta")


def test_on_paper_the_inventory_is_a_whole_table(show, tmp_path):
    report = audit([reports.prefix(tmp_path / name, "two-openmp") for name in ("alpha", "beta")])
    page = show(report, viewport={"width": 718, "height": 1047})
    page.emulate_media(media="print")
    cells = page.locator("#inventory tbody tr").first.locator("td").all()
    assert len({cell.bounding_box()["y"] for cell in cells}) == 1
    assert tables_cut(page) == 0
