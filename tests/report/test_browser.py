"""The HTML report in Chromium, on a phone and on a desk."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from shakedown.document.plots.labels import width_of
from shakedown.model.dataset import Dataset
from shakedown.report.evidence import Sources
from shakedown.report.inputs import ReportInputs
from shakedown.report.render import render
from support.pages import HOSTILE, document

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromium-driver"),
]
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    sources = Sources(Dataset({}, [], {}), lambda _: {}, [])
    path.write_bytes(render(document(), ReportInputs(), ["html"], sources)["html"])
    return path


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in QUIET.split() + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def until(self, condition):
        return WebDriverWait(self.driver, 60, 0.05).until(lambda _: condition())

    def one(self, selector):
        found = self.until(lambda: self.all(selector))[0]
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent.trim())"
        )
        return self.driver.execute_script(script, selector)

    def column(self, label, number):
        return self.texts(f"#{label} figure tbody tr:not([hidden]) td:nth-child({number})")

    def chart(self, label):
        self.one(f"#{label}")
        return self.one(f"#{label} .live[data-layout] svg")

    def cell(self, anchor):
        """The grid's last cell with this anchor."""
        cells = "[...arguments[0].querySelectorAll('.mark-rect path')]"
        script = f"return {cells}.findLast(e => e.__data__.datum.anchor === arguments[1])"
        return self.driver.execute_script(script, self.chart("fig-summary"), anchor)

    def resize(self, width):
        size = {"width": width, "height": 850, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})


@pytest.fixture(params=[390, 1400])
def page(request, browser, report):
    """The page, which whatever is done to it asks for no other file and logs no error."""
    page = Page(browser)
    browser.get("about:blank")
    browser.get_log("performance")
    page.resize(request.param)
    browser.get(report.as_uri())
    yield page
    events = [json.loads(one["message"])["message"] for one in browser.get_log("performance")]
    asked = {
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    }
    assert {url for url in asked if not url.startswith(("data:", "blob:"))} == {report.as_uri()}
    assert browser.get_log("browser") == []


def test_nothing_runs_off_the_page_and_labels_can_be_read(page):
    for label in ("fig-summary", "fig-systems", "fig-claim-1"):
        sizes = page.driver.execute_script(
            """return [...arguments[0].querySelectorAll('text')].map(text => {
                const {a, b} = text.getScreenCTM();
                return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b)})""",
            page.chart(label),
        )
        assert min(sizes) >= 10.99
        assert not page.one(f"#{label} img").is_displayed()
    assert page.driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert page.driver.execute_script(
        "return arguments[0].scrollWidth <= arguments[0].clientWidth", page.one("#scorecard .frame")
    )


def test_labels_are_no_wider_than_in_the_font_that_they_were_laid_out_for(page):
    widths = page.driver.execute_script(
        """return [...arguments[0].querySelectorAll('text:not(:has(tspan))')]
            .map(text => [text.textContent, text.getComputedTextLength()])""",
        page.chart("fig-systems"),
    )
    assert widths
    assert [text for text, width in widths if width > width_of(text) + 4] == []


def test_a_column_sorts_by_its_quantities_and_statuses_by_severity(page):
    rising = ["800 MB/s", "12.5 GB/s", "950 GB/s", "1,100 GB/s", "1.20 TB/s"]
    for order in (rising, rising[::-1]):
        page.one("#tbl-rates th:nth-child(2) button").click()
        assert page.column("tbl-rates", 2) == [*order, "not run", ""]
    page.one("#scorecard th:last-child button").click()
    assert page.texts("#scorecard .status")[:4] == ["Fault", "Weak", "Unknown", "Good"]


@pytest.mark.parametrize("page", [1400], indirect=True)
def test_units_and_prefixes_are_understood(page):
    meanings = {
        "250 µs": [250e-6, "s"],
        "2 min": [120, "s"],
        "64 KiB": [65536, "B"],
        "1.5 ± 0.2 PFLOP/s": [1.5e15, "FLOP/s"],
        "−5.5%": [-5.5, ""],
        "4× slower": [0.25, ""],
        "2.1e-5": [2.1e-5, ""],
        "7.35 ns/day": [7.35e-9, "s/day"],
        "$12,000": [12000, ""],
        "2026-01-05": None,
        "gpu12": None,
    }
    found = page.driver.execute_script("return arguments[0].map(quantity)", list(meanings))
    assert found == [one and pytest.approx(one) for one in meanings.values()]


def test_a_filter_keeps_the_rows_with_all_its_words(page):
    assert len(page.column("lookup-nodes", 1)) == 100
    page.one("#lookup-nodes input").send_keys("NETWORK node03")
    assert page.column("lookup-nodes", 1) == [f"node03{at}" for at in range(10)]
    assert page.texts("#lookup-nodes [role=status]") == ["10 of 160 rows"]
    page.one("#lookup-nodes .filter button").click()
    assert len(page.column("lookup-nodes", 1)) == 160


def test_another_baseline_changes_both_the_chart_and_the_table(page):
    page.chart("fig-systems")
    assert page.column("tbl-systems", 2) == ["1.00×", "4.00×", "2.50×"]
    Select(page.one("#fig-systems select")).select_by_index(2)
    page.until(lambda: {"0.40×", "1.60×"} <= set(page.texts("#fig-systems .live text")))
    assert page.column("tbl-systems", 2) == ["0.40×", "1.60×", "1.00×"]
    assert page.texts("#fig-systems figcaption") == [f"Figure\xa02. Speeds against {HOSTILE}."]
    assert Select(page.one("#tbl-systems select")).first_selected_option.text == HOSTILE
    assert not page.all("[onerror]")


def test_a_cell_of_the_grid_has_a_tooltip_and_leads_to_its_node(page):
    ActionChains(page.driver, 0).move_to_element(page.cell(f"node-{HOSTILE}")).perform()
    assert f"note on {HOSTILE}" in page.one("#vg-tooltip-element.visible").text
    assert not page.all("[onerror]")
    ActionChains(page.driver, 0).move_to_element(page.cell(f"node-{HOSTILE}")).click().perform()
    assert page.column("lookup-nodes", 1) == [HOSTILE] * 4
    assert page.column("lookup-nodes", 3) == ["Good", "Good", "Good", "Fault"]
    top = "return arguments[0].getBoundingClientRect().top"
    assert 0 <= page.driver.execute_script(top, page.all("#lookup-nodes")[0]) < 700


@pytest.mark.parametrize("page", [1400], indirect=True)
def test_a_chart_can_be_downloaded(page, tmp_path):
    folder = {"behavior": "allow", "downloadPath": str(tmp_path)}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", folder)
    page.chart("fig-systems")
    for button in page.all("#fig-systems .downloads button"):
        button.click()
    svg, png = tmp_path / "fig-systems.svg", tmp_path / "fig-systems.png"
    page.until(lambda: all(file.exists() and file.stat().st_size for file in (svg, png)))
    assert "4.00×" in svg.read_text()
    assert png.read_bytes().startswith(b"\x89PNG")


def test_without_scripts_the_figures_and_tables_are_still_there(browser, report):
    page = Page(browser)
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        page.resize(390)
        browser.get(report.as_uri())
        assert not page.all(".live")
        assert [image.is_displayed() for image in page.all("img.drawing")] == [True] * 3
        assert len(page.all("#lookup-nodes figure tbody tr")) == 160
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
