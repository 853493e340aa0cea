"""The rendered pages in real Chromium, opened from disk on a phone-sized screen."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from elm import ELMClassifier, load_dataset
from elm._paths import DATA, ROOT
from elm.plots import CLASSES
from elm_book.build.book import build, chapters
from elm_book.pages.markup import tags
from elm_book.pages.slides import write_slides

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
PAGES = [TOC["root"], *(c["file"] for part in TOC["parts"] for c in part["chapters"])]
WIDTH = 390
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which(os.environ.get("CHROMIUM") or "chromium")
    if chromium is None:
        required = os.environ.get("ELM_BOOK_REQUIRE_BROWSER") == "1"
        stop = pytest.fail if required else pytest.skip
        stop("The browser tests need chromium on PATH, or its path in CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    return build(tmp_path_factory.mktemp("site"), only=[]).parent


@pytest.fixture(scope="module")
def tab(browser):
    """The tests share it, since a new one takes as long to open as a page does."""
    return browser.new_context(has_touch=True, offline=True).new_page()


@pytest.fixture
def visit(tab, site, tmp_path):
    """Opens a page. A script error, a missing file or an outside request fails."""
    (blank := tmp_path / "blank.html").touch()
    tab.goto(blank.as_uri())
    tab.evaluate("sessionStorage.clear(); localStorage.clear()")
    tab.set_viewport_size({"width": WIDTH, "height": 844})
    tab.emulate_media(media="screen", color_scheme="light")
    faults = []

    def check_local(request):
        path = Path(url2pathname(urlsplit(request.url).path))
        ours = request.url.startswith(site.as_uri()) and path.is_file()
        if not ours and not request.url.startswith(("data:", "blob:", "about:")):
            faults.append(request.url)

    def note(error):
        faults.append(str(error))

    def open_page(name):
        tab.goto((site / f"{name}.html").as_uri())
        tab.wait_for_selector("html[data-ready]", state="attached")
        return tab

    tab.on("request", check_local)
    tab.on("pageerror", note)
    yield open_page
    tab.remove_listener("request", check_local)
    tab.remove_listener("pageerror", note)
    assert faults == []


def numbers(text):
    return [float(n) for n in re.findall(r"-?\d+\.?\d*", text.replace("−", "-"))]


@pytest.mark.parametrize("name", PAGES)
def test_page_renders(visit, name):
    page = visit(name)
    assert page.locator(".math:not(:has(mjx-container))").all_inner_texts() == []
    # MathJax sets an unknown command in red, and calls it no error.
    assert page.locator("mjx-merror, mjx-container [style*='red']").count() == 0
    images = page.locator("article img").evaluate_all(
        "images => images.map(image => [image.naturalWidth, image.alt])"
    )
    for width, alt in images:
        assert width > 0 and " " in alt
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    overflow = "article => article.scrollWidth - article.clientWidth"
    assert page.locator("article.bd-article").evaluate(overflow) <= 1
    # Nothing is cut off: no table or formula, and no side of an equation.
    cut = page.locator("article :is(table, div.math, p, li)").evaluate_all(
        """boxes => boxes.filter(box => !box.matches(".scrolls") && box.clientWidth
            && (box.scrollWidth > box.clientWidth + 2
                || box.offsetWidth > box.parentElement.clientWidth + 2)
        ).map(box => box.innerText)"""
    )
    assert cut == [] and page.locator(".scrolls").all_inner_texts() == []
    article = BeautifulSoup(page.inner_html("article.bd-article"), "html.parser")
    for literal in article.select("pre, code, script, .math"):
        literal.extract()
    assert re.findall(r"\$.{0,30}|```.{0,30}|\| --- \|", article.get_text()) == []


@pytest.mark.parametrize("path", chapters(), ids=lambda path: path.stem)
def test_tagged_cells_become_numbered_boxes(site, path):
    cells = nbformat.read(path, as_version=4).cells
    html = (site / "notebooks" / f"{path.stem}.html").read_text(encoding="utf-8")
    article = BeautifulSoup(html, "html.parser").select_one("article.bd-article")
    for tag, selector in [
        ("goals", ".admonition.tip"),
        ("caption", "figure:has(img) .caption-number"),
        ("theorem", ".theorem"),
        ("exercise", ".exercise .caption-number"),
        ("exercise", ".solution.dropdown"),
    ]:
        assert len(article.select(selector)) == sum(tag in tags(c) for c in cells), tag
    for box in article.select(".cell, .cell_output"):
        assert box.get_text(strip=True) or box.img


def test_internal_links_and_anchors_exist(site):
    pages = {
        path: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
        for path in (site / f"{name}.html" for name in [*PAGES, "search", "genindex"])
    }
    anchors = {
        path: {"", *(element["id"] for element in soup.select("[id]"))}
        for path, soup in pages.items()
    }
    broken = []
    for path, soup in pages.items():
        for link in soup.select("[href]"):
            url = urlsplit(urljoin(path.as_uri(), link["href"]))
            target = Path(url2pathname(url.path))
            if url.scheme == "file" and not (
                target.is_file() and unquote(url.fragment) in anchors.get(target, {""})
            ):
                broken.append((path.name, link["href"]))
    assert broken == []


def test_site_is_small_and_names_no_local_path(site):
    files = [path for path in site.rglob("*") if path.is_file()]
    assert sum(p.stat().st_size for p in files if "mathjax" in p.parts) < 3e6
    local = [ROOT, sys.prefix, Path(tempfile.gettempdir(), "elm-book-")]
    for path in files:
        content = path.read_bytes()
        assert not any(os.fsencode(folder) in content for folder in local), path


def test_each_verdict_on_the_front_page_links_to_its_evidence(site):
    front = BeautifulSoup((site / "book/index.html").read_bytes(), "html.parser")
    rows = front.select("#the-verdicts tbody tr")
    assert len(rows) == 6 and all(row.select("a[href*='.html#']") for row in rows)


def test_equations_keep_their_numbers(visit):
    labels = visit("notebooks/derivation").locator("mjx-assistive-mml mlabeledtr")
    assert [text[:3] for text in labels.all_text_contents()[:2]] == ["(1)", "(2)"]


def test_menu_opens(visit):
    page = visit("book/index")
    link = page.locator(".bd-sidebar-primary a[href$='/ridge.html']")
    expect(link).not_to_be_in_viewport()
    page.locator(".bd-header-article .primary-toggle").tap()
    expect(link).to_be_in_viewport()


def test_the_contents_drawer_closes_on_its_section(visit):
    page = visit("notebooks/kernel")
    page.locator(".bd-header-article .secondary-toggle").tap()
    link = page.locator(".bd-sidebar-secondary a[href='#the-two-extremes']")
    link.tap()
    expect(link).not_to_be_in_viewport()
    expect(page.locator("#the-two-extremes > h2")).to_be_in_viewport()


@pytest.mark.parametrize("side, outside", [("primary", WIDTH - 10), ("secondary", 10)])
def test_closing_a_drawer_leaves_the_page_where_it_was(visit, side, outside):
    page = visit("notebooks/derivation")
    page.evaluate("scrollTo(0, 3000)")
    button = page.locator(f".bd-header-article .{side}-toggle")
    box = button.bounding_box()  # a locator's tap would scroll to it
    page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    expect(page.locator(f".bd-sidebar-{side} :focus")).to_be_in_viewport()
    page.touchscreen.tap(outside, 400)
    expect(button).to_be_focused()
    assert page.evaluate("scrollY") == 3000


@pytest.mark.parametrize("way", ["reload", "back"])
def test_the_reader_comes_back_to_her_place_and_not_to_the_anchor(visit, way):
    page = visit("notebooks/derivation")
    page.evaluate("location.hash = 'the-pseudoinverse'")
    page.evaluate("scrollBy(0, 1500)")
    place = page.evaluate("scrollY")
    if way == "back":
        visit("book/index").go_back()
    else:
        page.reload()
    page.wait_for_selector("html[data-ready] #the-pseudoinverse")
    assert page.evaluate("scrollY") == pytest.approx(place, abs=5)


def test_a_dark_page_prints_in_black_on_white(visit):
    page = visit("notebooks/toy")
    page.emulate_media(color_scheme="dark")
    text = page.locator("article p").first
    expect(text).to_have_css("color", "rgb(206, 214, 221)")
    page.emulate_media(media="print")
    expect(text).to_have_css("color", "rgb(34, 40, 50)")
    page.emulate_media(media="screen")
    expect(text).to_have_css("color", "rgb(206, 214, 221)")


def test_an_equation_too_wide_to_shrink_scrolls_from_its_left_side(visit):
    page = visit("notebooks/kernel")
    page.set_viewport_size({"width": 240, "height": 844})
    expect(page.locator(".scrolls").first).to_be_visible()
    for box in page.locator("div.math").all():
        assert (
            box.locator("mjx-mi").first.bounding_box()["x"] >= box.bounding_box()["x"]
        )


def test_a_wide_table_becomes_labelled_cards_and_back(visit):
    page = visit("notebooks/speed")
    table = page.locator("article table").first
    expect(table.locator("tbody tr").first).to_contain_text("Memory (MB)")
    assert table.locator("tbody .heading").last.is_visible()
    page.set_viewport_size({"width": 1400, "height": 844})
    expect(table.locator("thead")).to_be_visible()
    expect(table.locator("tbody .heading").first).to_be_hidden()


@pytest.mark.parametrize("width, height", [(WIDTH, 844), (844, WIDTH), (1280, 720)])
def test_a_tall_figure_enlarges(visit, width, height):
    page = visit("notebooks/uci")
    page.set_viewport_size({"width": width, "height": height})
    image = page.locator("figure img").first
    image.tap()
    enlarged = page.locator("dialog img").bounding_box()
    for side, length in image.bounding_box().items():
        assert side in "xy" or enlarged[side] > 1.15 * length
    page.get_by_role("button", name="Close").tap()
    expect(page.locator("dialog")).to_have_count(0)


@pytest.mark.parametrize(
    ("query", "chapter", "word"),
    [
        ("pseudoinverse", "derivation", "pseudoinverse"),
        ("regularization", "ridge", "regularisation"),
        ("pseudo-inverse", "derivation", "pseudoinverse"),
        ("Vandermonde", "theory", "Vandermonde"),
        ("nearest neighbors", "knn", "neighbour"),
        ("激活函数", "notation", "激"),
    ],
)
def test_a_search_quotes_its_hit_and_opens_at_the_word(visit, query, chapter, word):
    page = visit("search")
    page.locator(".bd-search-container input[name=q]").fill(query)
    page.keyboard.press("Enter")
    hit = page.locator(f"#search-results li:has(a[href*='{chapter}.html'])").first
    expect(hit.locator(".context")).to_contain_text(word)
    hit.locator("a").tap()
    page.wait_for_selector("html[data-ready] .bd-article section")
    seen = page.locator(".highlighted").evaluate_all(
        """marks => marks.filter(mark => mark.getBoundingClientRect().top > 50
            && mark.getBoundingClientRect().bottom < innerHeight
        ).map(mark => mark.innerText)"""
    )
    assert word in " ".join(seen)


def first_hit(visit, query):
    page = visit("search")
    page.locator(".bd-search-container input[name=q]").fill(query)
    page.keyboard.press("Enter")
    page.locator("#search-results a").first.tap()
    page.wait_for_selector("html[data-ready] .bd-article section")
    return page


@pytest.mark.parametrize(
    "query, place",
    [("kNN", "/knn.html"), ("Fig. 7", "#figure-7"), ("fig7", "#figure-7")],
)
def test_the_first_hit_is_the_one_meant(visit, query, place):
    assert place in first_hit(visit, query).url


@pytest.mark.parametrize("query", ["C4", "Figure 7"])
def test_only_whole_words_are_marked(visit, query):
    page = first_hit(visit, query)
    marks = page.locator("article .highlighted").all_text_contents()
    words = re.findall(r"\d+\.\d+|\w+", page.text_content("article").lower())
    assert 0 < len(marks) <= sum(map(words.count, query.lower().split()))


@pytest.mark.parametrize("name", ["Exercise 3.1", "Plot 3.2"])
def test_a_numbered_box_is_found_by_its_number(visit, name):
    page = first_hit(visit, name)
    expect(page.locator(".caption-number", has_text=name)).to_be_in_viewport()


@pytest.mark.parametrize(
    ("link", "heading"),
    [
        *((f"Figure {number}", f"Figure {number}") for number in range(5, 10)),
        ("The toy’s explorer", "Explore the toy"),
        ("The paper’s explorer", "Explore the grid"),
    ],
)
def test_the_front_page_leads_to_each_figure_and_explorer(visit, link, heading):
    page = visit("book/index")
    page.get_by_role("link", name=link, exact=True).tap()
    expect(
        page.get_by_role("heading", name=heading, level=3).or_(
            page.get_by_role("heading", name=heading, level=2)
        )
    ).to_be_in_viewport()


def test_the_notebook_downloads_from_disk(visit):
    page = visit("notebooks/toy")
    page.get_by_role("button", name="Download this page").tap()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").tap()
    assert download.value.suggested_filename == "toy.ipynb"
    found = nbformat.read(download.value.path(), 4).cells
    original = nbformat.read(ROOT / "notebooks" / "toy.ipynb", 4).cells
    assert [c.id for c in found if c.id != "install"] == [c.id for c in original]


#: In pixels. A figure is 6.4 inches and a margin wide, and its least type is 10 pt.
SMALLEST_TYPE = """slide => Math.min(...[...slide.querySelectorAll("*")].map(part => {
    if (part.matches("img")) return part.offsetWidth / 6.52 * 10 / 72;
    if (part.closest(".notes, mjx-container *") || !part.innerHTML) return Infinity;
    if (part.matches("svg, svg :not(text)")) return Infinity;  // these hold no words
    const {a, b} = part.matches("text") ? part.getCTM() : {a: 1, b: 0};
    return Math.hypot(a, b) * parseFloat(getComputedStyle(part).fontSize);
}))"""


def test_every_slide_fits_and_has_notes(visit, site):
    page = visit("book/index")
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(write_slides(site / "slides").as_uri())
    page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready)")
    page.wait_for_selector(".reveal.ready")
    assert page.locator("mjx-merror, mjx-container [style*='red']").count() == 0
    for slide in page.locator(".slides > section").all():
        expect(slide).to_have_class("present")
        assert slide.evaluate("s => [s.scrollWidth, s.scrollHeight]") == [1280, 720]
        assert len(slide.locator(".notes").text_content().split()) > 10
        assert not re.search(r"\$|\\\(|!\[|>\?<", slide.inner_text())
        assert slide.evaluate(SMALLEST_TYPE) * 72 / 96 >= 16
        page.keyboard.press("ArrowRight")

    shown = page.locator(".slides img").evaluate_all("all => all.map(i => i.src)")
    stored = "".join(path.read_text("utf-8") for path in chapters())
    assert sum(src.partition(",")[2] in stored for src in shown) == len(shown) - 4 > 8
    minutes = re.findall(r"Minute (\d+)", page.content())
    plan = re.findall(r"\| (\d+)–", (ROOT / "book/teachers.md").read_text("utf-8"))
    assert set(plan) - set(minutes) == {"0"} and minutes == sorted(minutes, key=int)

    with page.expect_popup() as speaker:
        page.keyboard.press("s")
    expect(speaker.value.locator(".speaker-controls-notes")).to_contain_text(
        "Minute 88"
    )
    speaker.value.close()


@pytest.mark.parametrize("by", ["touch", "keyboard"])
def test_solution_unfolds(visit, by):
    solution = visit("notebooks/ridge").locator(".solution:has(.cell)").first
    title = solution.locator(".admonition-title")
    assert solution.bounding_box()["height"] < 2 * title.bounding_box()["height"]
    if by == "touch":
        title.tap()
    else:
        title.locator("button").press("Enter")
    code = solution.locator(".cell").first
    code.scroll_into_view_if_needed()
    expect(code).to_be_in_viewport()
    assert solution.bounding_box()["height"] > code.bounding_box()["height"] > 50


def test_toy_explorer_draws_its_table(visit):
    table = pd.read_csv(DATA / "results" / "toy_explorer.csv")
    widths, ridges = (sorted(set(table[column])) for column in ("n_hidden", "alpha"))
    table = table.set_index(["draw", "n_hidden", "alpha"])
    explorer = visit("notebooks/ridge").locator("#toy-explorer")

    def check(*state):
        row = table.loc[state]
        errors = numbers(explorer.get_by_role("status").inner_text())[:2]
        expected = [100 * row.training_error, 100 * row.held_out_error]
        assert errors == pytest.approx(expected, abs=0.5)
        runs = np.array(row.regions.split(), dtype=int)
        drawn = explorer.locator(".region").last.evaluate(
            """path => Array.from({length: 10000}, (_, i) => path.isPointInFill(
                new DOMPoint(i % 100 + 0.5, Math.floor(i / 100) + 0.5)))"""
        )
        assert np.array_equal(drawn, np.repeat(np.arange(len(runs)) % 2, runs))

    width, ridge = explorer.get_by_label("Hidden nodes"), explorer.get_by_label("Ridge")
    check(0, 100, 0)
    width.press("ArrowLeft")
    check(0, widths[widths.index(100) - 1], 0)
    ridge.press("End")
    check(0, widths[widths.index(100) - 1], ridges[-1])
    width.tap(position={"x": width.bounding_box()["width"] - 2, "y": 22})
    ridge.tap(position={"x": 2, "y": 22})
    check(0, widths[-1], 0)
    explorer.get_by_role("button").tap()
    check(1, widths[-1], 0)
    explorer.get_by_role("button").press("Enter")
    check(2, widths[-1], 0)


@pytest.mark.parametrize("presses, alpha", [(0, 0), (4, 1)])
def test_toy_explorer_shows_each_point_on_its_models_answer(visit, presses, alpha):
    toy = load_dataset("toy")
    model = ELMClassifier(100, alpha=alpha, random_state=0).fit(toy.X, toy.y)
    answers = model.predict(toy.X)
    explorer = visit("notebooks/ridge").locator("#toy-explorer")
    for _ in range(presses):
        explorer.get_by_label("Ridge").press("ArrowRight")
    explorer.locator("svg").scroll_into_view_if_needed()
    beneath = explorer.locator("svg").evaluate(
        """svg => [...svg.querySelectorAll("path[stroke=black]")].map(marker => {
            const [x, y] = marker.getAttribute("d").slice(1).split(/[, ]/);
            const at = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM());
            return document.elementsFromPoint(at.x, at.y)
                .find(shape => !shape.hasAttribute("stroke")).getAttribute("fill");
        })"""
    )
    assert beneath[: len(answers)] == [CLASSES[answer]["color"] for answer in answers]
    expect(explorer.locator(".missed")).to_have_count(int(np.sum(answers != toy.y)))


def test_toy_explorer_has_the_held_out_error_of_the_chapter(visit):
    toy = pd.read_csv(DATA / "results" / "toy.csv", index_col="method")
    explorer = visit("notebooks/ridge").locator("#toy-explorer")
    for _ in range(3):
        shown = numbers(explorer.get_by_role("status").inner_text())[1]
        assert shown == round(100 * toy.loc["ELM", "held_out"])
        explorer.get_by_role("button").tap()


def test_paper_explorer_draws_its_table(visit):
    table = pd.read_csv(DATA / "results" / "sensitivity.csv")
    table.loc[table["bias_scale"] == 10, "activation"] += ", b to 10"
    settings = table.groupby(["dataset", "scaling", "activation", "weight_scale"])
    page = visit("notebooks/sensitivity")
    explorer = page.locator("#paper-explorer")

    def heights(shape):
        points = explorer.locator(shape).get_attribute("points").split()
        return [float(point.split(",")[1]) for point in points]

    def check(*setting):
        rows = settings.get_group(setting).sort_values("n_hidden")
        lines = explorer.locator("tbody tr").all_inner_texts()
        assert [line.split("\t")[-1] for line in lines] == list(rows.verdict)
        shown = np.array([numbers(line) for line in lines])
        assert list(shown[:, 0]) == list(rows.n_hidden)
        expected = 100 * rows[["accuracy", "gain", "ci_low", "ci_high"]].to_numpy()
        assert shown[:, 1:] == pytest.approx(expected, abs=0.051)
        knn = numbers(explorer.get_by_role("status").inner_text())[0]
        assert knn == pytest.approx(100 * rows.knn.iloc[0], abs=0.051)
        # One scale must carry the table to the curve, its band and the baseline.
        gains = [*rows.gain, *rows.ci_low, *rows.ci_high[::-1], *[0] * len(rows)]
        drawn = heights(".curve") + heights(".band") + heights(".knn")
        assert np.corrcoef(gains, drawn)[0, 1] == pytest.approx(-1, abs=1e-5)

    check("mnist", "unit", "sigmoid", 1)
    explorer.get_by_label("Weight scale").press("ArrowDown")
    check("mnist", "unit", "sigmoid", 10)
    # The list that a tap opens belongs to the system, so keys must finish the choice.
    explorer.get_by_label("Kind of node").tap()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    check("mnist", "unit", "sigmoid, b to 10", 10)
    explorer.get_by_label("Kind of node").select_option(label="sine")
    explorer.get_by_label("Data set").select_option(label="Seeds")
    explorer.get_by_label("Scaling").select_option(label="unscaled")
    check("seeds", "none", "sine", 10)
    explorer.get_by_label("Kind of node").select_option(label="radial")
    check("seeds", "none", "gaussian", 10)


def test_paper_explorer_clips_no_menu(visit):
    page = visit("notebooks/sensitivity")
    for width in 320, 390, 768, 1280:
        page.set_viewport_size({"width": width, "height": 844})
        # Left to itself, a menu is as wide as its longest choice.
        spare = page.locator("#paper-explorer select").evaluate_all(
            """menus => menus.map(menu => {
                const given = menu.offsetWidth;
                menu.style.width = "max-content";
                const needed = menu.offsetWidth;
                menu.style.width = "";
                return given - needed;
            })"""
        )
        assert len(spare) == 4 and min(spare) >= 0, width


@pytest.mark.parametrize(("page", "name"), [("ridge", "toy"), ("sensitivity", "paper")])
def test_explorer_weighs_under_500_kb(site, page, name):
    html = (site / "notebooks" / f"{page}.html").read_text(encoding="utf-8")
    soup = BeautifulSoup(html, "html.parser")
    controls, script = soup.select(f"#{name}-explorer, #{name}-explorer-script")
    assert len(controls.encode() + script.encode()) < 500_000
