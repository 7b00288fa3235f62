"""The report, in a browser."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import jointcausal as jc


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report, and fails if the page raises an error or asks for any other file."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: (
            request.url.endswith("/r.html") or request.url.startswith("blob:") or faults.append(request.url)
        ),
    )

    def show(result):
        result.save(tmp_path / "r.html")
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield show
    page.close()
    assert not faults


def test_the_report_explains_and_filters(show, clinic):
    result = jc.discover(clinic, method="pc-psl")
    page = show(result)
    rows = page.locator("#edges tbody tr")
    assert rows.count() == page.locator("#whole .edge").count() == len(result.edges)
    assert page.locator("#types tbody tr").count() == 7
    assert re.search(r"seed\s+0", page.inner_text("#settings"))
    rows.first.click()
    assert re.search("age → dose mg.*Deciding tests", page.inner_text("#explanation"), re.DOTALL)
    last = result.edges.index[result.edges.directed][-1]
    page.click(f"#edge{last} polygon")
    assert page.inner_text("#explanation h2") == f"{result.edges.source[last]} → {result.edges.target[last]}"
    page.fill("#threshold", "1")
    assert rows.count() == (result.edges.confidence >= 1).sum() < len(result.edges)
    page.fill("#threshold", "0")
    page.fill("#around", "income")
    assert rows.count() == page.locator("#local .edge").count() == result.to_dag().degree["income"]


def test_the_report_keeps_names_as_text(show, awkward):
    page = show(awkward)
    assert page.locator("#types tbody td:first-child").all_inner_texts() == awkward.labels
    page.locator("#edges tbody tr").last.click()
    page.click("#node5")
    assert awkward.labels[5] in page.inner_text("#picture-title")
    assert page.locator("img, b").count() == 0


@pytest.fixture(scope="module")
def wide():
    frame = jc.simulate.linear_gaussian(jc.simulate.random_dag(160, 4.5, seed=0), 600, seed=0)
    return jc.discover(frame.add_prefix("a very long name that all the columns share, "), linear=True, hidden=False)


def test_what_was_asked_and_given_stands_at_the_top(show, tmp_path):
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 600))
    pd.DataFrame({"a": a, "b": a + b, "c": c, "d": d, "same": 1}).to_csv(tmp_path / "trial.csv", index=False)
    knowledge = jc.Knowledge(required=[("c", "d")], forbidden=[("a", "b"), ("b", "a")])
    with pytest.warns(jc.DataWarning):
        result = jc.discover(tmp_path / "trial.csv", knowledge=knowledge, hidden=False)
    assert "Not run." in show(result).inner_text("#facts")
    assert not result.check().passed and not result.effect("c", "d").low > 0
    result.save(tmp_path / "r.json")
    page = show(jc.load(tmp_path / "r.json"))
    for words in (
        "The data contradict",
        "effect of c on d",
        "Required: c",
        "knowledge forbids",
        "no sign of c",
        "'same'",
    ):
        assert words in page.inner_text("#facts")
    assert "trial.csv" in page.title() and "(required)" in page.inner_text("#edges")
    assert "1.00" not in page.inner_text("#edges")


def test_any_pair_is_explained_and_a_wrong_name_is_said(show):
    page = show(jc.discover("data/lucas.csv"))
    page.fill("#one", "yellow_fingers")
    page.fill("#other", "Lung_cancer")
    assert re.search("No edge between.*speak against an edge", page.inner_text("#explanation"), re.DOTALL)
    page.fill("#around", "Smok")
    assert "No column is named" in page.inner_text("#unknown") and page.is_hidden("#local")
    page.fill("#around", "SMOKING")
    assert page.inner_text("#picture-title") == "Around Smoking" and not page.inner_text("#unknown")
    assert page.locator("#key").bounding_box()["y"] < page.viewport_size["height"] / 2
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(50)
    assert bool(page.input_value("#around")) == page.is_visible("#local")


def test_the_table_and_the_figure_are_saved(show, awkward):
    page, paths = show(awkward), []
    for button in "#save-table", "#save-figure":
        with page.expect_download() as download:
            page.click(button)
        paths.append(download.value.path())
    table = pd.read_csv(paths[0])
    assert len(table) == len(awkward.edges) and not table.source.str.startswith("=").any()
    assert "'=1+cmd|x" in {*table.source, *table.target} and ElementTree.parse(paths[1]).getroot().tag.endswith("svg")


def test_a_long_table_is_counted_truly_and_printed_whole(show, wide):
    page, count = show(wide), len(wide.edges)
    assert count > 300 and page.inner_text("#count") == f"300 of {count} shown"
    boxes = page.locator("#local .node").evaluate_all(
        "nodes => nodes.map(n => [...n.querySelectorAll('text')].map(t => t.textContent).join(''))"
    )
    assert len(set(boxes)) == len(boxes) > 3 and set(boxes) <= set(wide.labels)
    page.emulate_media(media="print")
    listing, last = page.locator("#listing").bounding_box(), page.locator("#edges tbody tr").last.bounding_box()
    assert page.locator("#edges tbody tr:visible").count() == count and last["y"] < listing["y"] + listing["height"]


@pytest.mark.parametrize("width", [375, 1280])
def test_it_is_legible_on_a_phone_and_a_laptop(show, width):
    page = show(result := jc.discover("data/lucas.csv"))
    page.set_viewport_size({"width": width, "height": 720})
    show(result)
    assert page.locator("#whole .node text").first.bounding_box()["height"] >= 10
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("#edges tbody tr").first.click()
    assert 0 <= page.locator("#explanation h2").bounding_box()["y"] < 700
