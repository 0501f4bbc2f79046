"""The book: its pages, links and search, on a wide screen and on a phone."""

import json
import re
from functools import cache
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from course_kit.content import content_root
from course_kit.manifest import read_manifest
from course_tools.authoring.keys import load_exercises
from course_tools.catalogue import sheet_names
from tests.site.contents import every_file
from tests.site.visitor import SUB_PATH, serve, visit

pytestmark = pytest.mark.slow

LESSONS = [f"notebooks/{lesson.name}" for lesson in read_manifest().lessons]
SHEETS = [f"exercises/{lesson.name}" for lesson in read_manifest().lessons if lesson.worksheet]
PHONE = {"viewport": {"width": 360, "height": 740}}
FAULTS = """async () => {
    await window.MathJax?.startup.promise;
    const all = (selector) => [...document.querySelectorAll(`article :is(${selector})`)];
    const prose = document.querySelector("article").cloneNode(true);
    for (const node of prose.querySelectorAll("code, pre, style, mjx-container, .cell_output"))
        node.remove();
    return {
        wider: document.documentElement.scrollWidth - innerWidth,
        mathematics: all("mjx-merror, .math:not(:has(mjx-container))").map((n) => n.textContent),
        markup: prose.textContent.match(/\\\\[a-zA-Z]{2,}|\\$\\$|\\*\\*|\\]\\(|\\| :?--/g) ?? [],
    };
}"""


@cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def test_the_browser_reaches_no_other_server_and_an_attempt_is_noticed(chromium, tmp_path):
    with serve(tmp_path) as ours, serve(tmp_path) as other, visit(chromium, ours, "") as reader:
        address = f"http://{other.address}/"
        (tmp_path / "worker.js").write_text(
            f"const end = () => postMessage(0); fetch('{address}').then(end, end)"
        )
        reader.read("").evaluate(
            "new Promise((end) => { new Worker('worker.js').onmessage = end })"
        )
    assert (ours.elsewhere, other.sent) == ([address], [])


def test_sphinx_has_no_warning(build):
    assert not re.findall(".*(?:WARNING|ERROR).*", build[1])


def test_every_link_leads_to_a_file_and_a_heading_under_any_sub_path(site):
    @cache
    def anchors(path):
        return {"", *(tag["id"] for tag in parsed(path).select("[id]"))}

    broken, n_links = set(), 0
    for page in [*site.glob("*.html"), *site.glob("*/[0-9]*.html")]:
        for tag in parsed(page).select("a[href], link[href], [src]"):
            link = urlsplit(tag.get("href") or tag["src"])
            if link.scheme == "data" or (link.scheme == "https" and tag.name == "a"):
                continue
            n_links += 1
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            opened = [site / "run/files" / path for path in parse_qs(link.query).get("path", [])]
            if not (
                target.is_relative_to(site)
                and all(path.is_file() for path in [target, *opened])
                and (not link.fragment or unquote(link.fragment) in anchors(target))
            ):
                broken.add((page.name, link.geturl()))
    assert n_links > 1000 and not broken


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_has_all_its_pictures_with_their_alt_text(site, name):
    stored = json.loads((content_root() / f"{name}.ipynb").read_bytes())
    outputs = [output for cell in stored["cells"] for output in cell.get("outputs", [])]
    pictures = parsed(site / f"{name}.html").select(".cell_output img[src^='../pictures']")
    assert len(pictures) == sum("image/png" in output.get("data", {}) for output in outputs)
    assert all(picture.get("alt") for picture in pictures)


def test_a_page_has_a_run_button_or_says_what_it_needs(site):
    runnable = json.loads((site / "run/editions.json").read_bytes())
    for name in LESSONS + SHEETS:
        buttons = parsed(site / f"{name}.html").select_one(".course-buttons")
        runs = f"{name}.ipynb" in runnable
        assert bool(buttons.select(".course-run")) == runs
        assert bool(buttons.select("a[href='../install.html']")) != runs
        assert runs or re.search("needs .*(PyTorch|a published model)", buttons.text)
        assert buttons.select_one(".course-colab")["href"] == (
            f"https://colab.research.google.com/github/example/course/blob/HEAD/{name}.ipynb"
        )


def test_the_first_page_has_each_route(site):
    manifest = read_manifest()
    for route in manifest.routes:
        stops = parsed(site / "index.html").find(string=f"The {route} route:").find_parent("p")
        pages = [f"notebooks/{lesson.name}.html" for lesson in manifest.route(route)]
        assert [link["href"] for link in stops.select("a")] == pages


def test_every_page_fits_a_phone_with_its_mathematics_set(chromium, server):
    with visit(chromium, server, SUB_PATH, **PHONE) as reader:
        names = ["index", "browser", "install", *LESSONS, *SHEETS]
        found = {name: reader.read(f"{name}.html").evaluate(FAULTS) for name in names}
        assert {name: faults for name, faults in found.items() if any(faults.values())} == {}
        assert reader.read(f"{LESSONS[1]}.html").evaluate(FAULTS)
        assert reader.page.locator("mjx-container").count() > 10


def test_search_finds_a_lesson(student):
    page = student.read("index.html")
    page.get_by_placeholder("Search").fill("induction")
    page.keyboard.press("Enter")
    page.locator("#search-results").get_by_role("link", name="13. Real models").first.click()
    expect(page.locator("h1")).to_contain_text("13. Real models")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_book_and_the_notebooks_follow_the_readers_theme(chromium, server, scheme):
    lightness = "node => getComputedStyle(node).color.match(/\\d+/g)[0] > 128"
    with visit(chromium, server, SUB_PATH, color_scheme=scheme) as reader:
        page = reader.read(f"{LESSONS[0]}.html")
        for text in ("article p", ".cell_output td"):
            assert page.locator(text).first.evaluate(lightness) == (scheme == "dark")
        page.get_by_role("link", name="Run", exact=True).click()
        is_light = json.dumps(scheme == "light")
        expect(page.locator("body")).to_have_attribute(
            "data-jp-theme-light", is_light, timeout=60e3
        )


def test_it_holds_no_solution_and_no_key(site):
    def words(text):
        """The same for a text in a page, in a notebook and in a Python file."""
        return re.sub(rb"\\n|[\W_]", b"", text)

    own = {
        name: words(data)
        for name, data in every_file(site)
        if re.search(r"(notebooks|exercises)/[^/]*\.(html|ipynb)|/checks/|searchindex", name)
    }
    assert not [name for name, _ in every_file(site) if "solutions/" in name]
    everything = b"".join(own.values())
    written = [e for sheet in sheet_names() for e in load_exercises(sheet) if e.kind == "written"]
    assert written and all(words(e.starter.encode()) in everything for e in written)
    for exercise in written:
        for secret in (exercise.solution, exercise.guide):
            assert words(secret.encode())[-80:] not in everything, exercise.name


def test_a_web_server_of_another_user_can_read_it(site):
    (plain := site.parent / "plain").touch()
    modes = {path.stat().st_mode for path in site.rglob("*") if path.is_file()}
    assert modes == {plain.stat().st_mode}
