import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from outputs import cases
from playwright.sync_api import sync_playwright

from driftgauge.outputs.page import notebook_cell, render

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
NAMES = "#features details:not([hidden]) bdi"
rendered = cache(render)


@pytest.fixture(scope="module")
def browser(require):
    chromium = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page from disk. Any error, dialog or request that it makes fails the test."""
    trouble, file = [], tmp_path / "page.html"

    def open_page(result, width=1200, **settings):
        file.write_text(result if isinstance(result, str) else rendered(result), encoding="utf-8")
        viewport = {"width": width, "height": 800}
        page = pages.enter_context(browser.new_page(viewport=viewport, offline=True, **settings))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: trouble.append(happened))
        own = (file.as_uri(), "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
        page.goto(file.as_uri())
        return page

    with ExitStack() as pages:
        yield open_page
    assert not trouble


def sections(page):
    return page.locator("section").evaluate_all("all => all.map(each => each.id)")


def fits(page):
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_every_report_opens_and_fits_a_phone(visit, any_report):
    page = visit(any_report, width=360)
    assert page.inner_text(".action .is") == any_report.status
    assert fits(page)
    assert page.locator("img").evaluate_all("all => all.every(i => i.naturalWidth && i.alt)")
    assert not {"None", "nan", "NaN", "inf"} & {
        word.strip(".,%") for word in page.inner_text("main").replace("None of", "").split()
    }


def test_sections_come_in_order_and_empty_ones_are_left_out(visit):
    order = ["verdict", "dashboard", "alerts", "timeline", "features", "model", "diagnosis", "run"]
    assert sections(visit(cases.drifted())) == order
    assert sections(visit(cases.unreadable())) == ["verdict", "run"]


def test_the_first_screen_says_whether_to_act(visit):
    page = visit(cases.broken())
    box = page.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] < 800
    told = page.inner_text("#verdict")
    assert all(part in told for part in ("Do not retrain", "steady", "600 rows"))


def test_sorting_and_search(visit):
    report = cases.hostile()
    page = visit(report)

    def names():
        return [name for name in page.locator(NAMES).all_text_contents() if name in cases.HOSTILE]

    worst_first = names()
    psi = {r.subject: r.value for r in report.rows if r.metric == "psi" and r.segment is None}
    page.click("button:text('PSI')")
    assert names() == sorted(cases.HOSTILE, key=psi.get, reverse=True)
    page.click("button:text('PSI')")
    assert names() == sorted(cases.HOSTILE, key=psi.get)
    page.click("button:text('Status')")
    assert names() == worst_first
    page.fill("input", "^A.*")
    assert (names(), page.inner_text("output")) == (["^a.*$"], "1 found")
    page.click("#alerts a:text('onerror'), #alerts a:text('<script>')")
    assert names() == worst_first
    assert page.locator("details:target .bins").is_visible()


def test_hostile_names_are_inert(visit, history):
    # With the page's content policy lifted, escaping alone must hold.
    for result in (cases.hostile(), cases.adversarial(), history):
        page = visit(result, width=360, bypass_csp=True)
        assert fits(page)
        assert page.evaluate("[window.hit, document.scripts.length]") == [None, 1]
        assert cases.HOSTILE[0] in page.inner_text("main")
        assert not set("\x07\x1b\u202e") & set(page.content())


def test_it_reads_without_scripts(visit):
    page = visit(cases.drifted(), java_script_enabled=False)
    assert page.locator("input").is_hidden()
    feature = page.locator("#features details", has_text="steady")
    feature.locator("summary").click()
    assert feature.locator(".bins tbody tr:visible").count() == 10
    assert feature.locator("svg").get_attribute("aria-label").startswith("From ")
    assert "Wasserstein" in feature.inner_text()


def test_each_shade_of_the_heat_map_has_a_mark_of_its_own(visit):
    cells = visit(cases.broken()).locator(".heat td[class]")
    look = "all => all.map(cell => [cell.className, getComputedStyle(cell, '::before').content])"
    marks = dict(cells.evaluate_all(look))
    assert {"OK", "ALERT", "BROKEN"} <= set(marks)
    assert len(set(marks.values()) - {"none"}) == len(marks)


def test_a_cell_opens_its_window_by_click_and_by_keyboard(visit):
    report = cases.drifted()
    page = visit(report)
    cell = page.locator(".heat tr", has_text="moved").locator("td").nth(-2)
    cell.click()
    assert page.inner_text("dialog h2") == "Checks of 2024-03-11 to 2024-03-20"
    psi = report.timeline.filter(subject="moved", metric="psi").row(-2, named=True)
    assert cell.inner_text().split() == [f"{psi['value']:.3g}", "PSI"]
    first = page.locator("dialog tbody").first.inner_text().split()
    assert first[:5] == ["moved", "PSI", "ALERT", "0", f"{psi['value']:.3g}"]
    for key in ("Escape", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("dialog h2") == "Checks of 2024-03-01 to 2024-03-10"
    page.click("dialog button")
    assert page.locator("dialog").is_hidden()


def test_names_stay_text_in_a_window_s_checks(visit):
    names = [*cases.HOSTILE[:3], "it's"]
    page = visit(cases.monitor(cases.table(features=names)), bypass_csp=True)
    page.locator(".heat td").last.click()
    assert all(name in page.inner_text("dialog") for name in names)
    assert page.evaluate("window.hit") is None


def test_one_table_compares_the_segments(visit):
    page = visit(cases.segmented())
    assert page.locator("#segments table").count() == 1
    names = page.locator("#segments tbody th").all_inner_texts()
    assert names == ["(all rows)", "north", "south"]
    assert "moved" in page.locator("#segments tr", has_text="north").inner_text()


def test_a_seasonal_feature_shows_what_was_expected(visit):
    feature = visit(cases.seasonal()).locator("#features details", has_text="moved")
    assert all(part in feature.inner_text() for part in ("seasonal", "plain", "fixed ALERT"))
    feature.locator("summary").click()
    assert "Expected for this time" in feature.inner_text()


def test_a_notebook_cell_keeps_to_itself(visit):
    page = visit(
        f"<!doctype html><meta charset=utf-8><h1>Mine</h1>{notebook_cell(cases.drifted())}"
    )
    assert page.evaluate("[document.styleSheets.length, document.scripts.length]") == [0, 0]
    frame = page.frame_locator("iframe")
    frame.locator(".heat td").last.click()
    frame.locator("dialog button").click()
    frame.locator("nav a:text('Features')").click()
    frame.locator("input").fill("steady")
    assert frame.locator(NAMES).all_text_contents() == ["steady"]
