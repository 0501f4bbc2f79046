"""A student works in the browser edition, comes back to it, and hands the work in."""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from course_tools.authoring.keys import load_exercises
from course_tools.catalogue import graded_sheets
from course_tools.distribution.site import build
from course_tools.distribution.site.lite import run_link
from tests.site.contents import every_file
from tests.site.solving import answer, cells, download, shows, solved, wait_for_autosave
from tests.site.visitor import SUB_PATH, opened, ready, serve, visit
from tests.tools.grading.classroom import GLOBAL_MAXIMUM, lay_out, read_csv

pytestmark = pytest.mark.slow

FIRST, PROBLEM = "01_attention_basics", "11_problem_1_1"
WORK = {  # Problem 1.1 as a student might write it
    "layer_total": "layer_total = 3_152_384",
    "new_total": "new_total = 4 * 513 * 512 + 513 * 4096 + 4097 * 512 + 4 * 512  # größer",
    "increase_percent": "increase_percent = 66.6",
}
SAVE_DURING_THE_NEXT_SAVE = """() => {
  const { context } = jupyterapp.shell.currentWidget;
  const { put } = IDBObjectStore.prototype;
  IDBObjectStore.prototype.put = function (file, key) {
    if (key === context.path && JSON.stringify(file).includes("# typed first")) {
      IDBObjectStore.prototype.put = put;
      const { content } = jupyterapp.shell.currentWidget;
      (content.activeCell ?? content).editor.replaceSelection(", and then more");
      context.save().then(async () => {
        const stored = await jupyterapp.serviceManager.contents.get(key, { content: true });
        window.saved = JSON.stringify(stored.content);
      });
    }
    return put.call(this, file, key);
  };
}"""


def run_code(notebook, code):
    """Type into the first code cell, and run it. Returns its output."""
    index = next(i for i, cell in enumerate(cells(notebook)) if cell["cell_type"] == "code")
    notebook.type_into(index, code)
    notebook.run_cell(index)
    return notebook.cell(index).locator(".jp-OutputArea").first


def test_from_the_book_a_wrong_softmax_is_named(chromium, server):
    server.sent.clear()
    with visit(chromium, server, SUB_PATH) as student:
        page = student.read(f"exercises/{FIRST}.html")
        page.get_by_role("link", name="Run", exact=True).click()
        notebook = ready(page)
        shows(page.locator(".course-notice"), "saved in this browser only")
        notebook.run_cell(notebook.find_code("import numpy"))
        card = answer(notebook, "def softmax", GLOBAL_MAXIMUM)
        softmax = next(e for e in load_exercises(FIRST) if e.name == "softmax")
        mistake = next(m for m in softmax.mistakes if m.id == "global_maximum")
        shows(card, "✗ softmax", mistake.message.replace("`", "").replace("*", ""))
        assert sum(size for _, size in server.sent) < 25e6

        index = notebook.find_code('hint("softmax")')
        notebook.run_cell(index)
        shows(notebook.cell(index), "Hint 3")

        with page.context.expect_page() as lesson:
            card.get_by_role("link").click()
        opened(lesson.value)
        heading = lesson.value.get_by_role("heading", name=mistake.section or softmax.section)
        expect(heading).to_be_in_viewport()
        ready(lesson.value)
        expect(heading).to_be_in_viewport()


def test_problem_1_1_survives_a_reload_and_earns_its_marks(student, tmp_path):
    notebook = student.run(f"exercises/{PROBLEM}.ipynb")
    notebook.run_cell(notebook.find_code("from course_kit import check"))
    for name, code in WORK.items():
        shows(answer(notebook, f"{name} =", code), f"✓ {name}")
    wait_for_autosave(notebook)

    student.page.reload()
    notebook = ready(student.page)
    assert set(WORK.values()) <= {cell["source"] for cell in cells(notebook)}
    notebook.run_all()
    earned = sum(e.points for e in load_exercises(PROBLEM) if e.name in WORK)
    shows(notebook.root.locator(".course-hand-in:visible"), f"{earned:g} of ")
    wait_for_autosave(notebook)

    files = {}
    for who, button in [("ada_1", "Download this notebook"), ("bo_2", "Download it as it is")]:
        name, data = download(student.page, button)
        assert name == f"{PROBLEM}_my_answers.ipynb"
        files[f"{who}_11_{name}"] = data
    command = ["grade", lay_out(tmp_path / "in", files), "--out", tmp_path / "out"]
    subprocess.run([sys.executable, "-m", "course_tools", *command], check=True)
    rows = read_csv(tmp_path / "out" / "grades.csv")
    assert [(row["status"], float(row["total"])) for row in rows] == [("ok", earned)] * 2


def test_the_board_grades_saved_work_and_outlasts_a_loop_that_never_ends(site, chromium, server):
    endless = solved(site, PROBLEM)
    cell = next(cell for cell in endless["cells"] if cell["source"].startswith("def ffn_growth"))
    cell["source"] = "def ffn_growth(*sizes, **more):\n    while True:\n        pass"
    with visit(chromium, server, SUB_PATH) as student:
        notebook = student.run("notebooks/00_welcome.ipynb")
        for name, content in [(FIRST, solved(site, FIRST)), (PROBLEM, endless)]:
            student.page.evaluate(
                "([path, content]) => jupyterapp.serviceManager.contents"
                ".save(path, {type: 'notebook', format: 'json', content})",
                [f"exercises/{name}.ipynb", content],
            )
        index = notebook.find_code("progress_board()")
        notebook.run_cell(index)
        exercises = [*load_exercises(FIRST), *load_exercises(PROBLEM)]
        earned = sum(e.points for e in exercises if e.kind != "written" and e.name != "ffn_growth")
        shows(notebook.cell(index).locator(".course-picture"), f"{earned:g} of ", "ffn_growth")
        assert notebook.problems() == []

        # The kernel is as it was: the worksheets' names are not there, and `check` is the real one.
        code = 'from course_kit import check\nprint("softmax" in dir())\ncheck("new_total", 1)'
        shows(run_code(notebook, code), "False", "✗ new_total")


def test_practice_is_answered_in_its_boxes_and_remembered(student):
    notebook = student.run(f"notebooks/{PROBLEM}.ipynb")
    start = 'from course_kit import practice\ndrill = practice("encoder_layer", seed=1)'
    output = run_code(notebook, start)
    output.locator("input").first.fill("1")
    output.get_by_role("button", name="Check").click()
    shows(output, "✗ not right")
    assert notebook.problems() == []

    notebook.restart()
    shows(run_code(notebook, "from course_kit import practice\npractice()"), "1 to revisit")


def test_a_count_that_overflows_32_bits_is_told_so(student):
    notebook = student.run("exercises/12_memory_and_compute.ipynb")
    notebook.run_cell(notebook.find_code("from course_kit import check"))
    right = next(e for e in load_exercises("12_memory_and_compute") if e.name == "kv_cache_bytes")
    notebook.type_into(index := notebook.find_code("def kv_cache_bytes"), right.solution)
    notebook.run_cell(index)
    for result, is_told in [("np.array(n).astype(int)", True), ("n + 1", False)]:
        code = (
            f"import numpy as np\nchanged = lambda n: {result}\n"
            'check("kv_cache_bytes", lambda *a, **k: changed(kv_cache_bytes(*a, **k)))'
        )
        shows(card := run_code(notebook, code), "✗ kv_cache_bytes")
        assert ("integers have 32 bits" in card.inner_text()) == is_told


def test_a_link_opens_a_saved_notebook_or_else_the_book(student):
    opened(student.read(run_link(f"exercises/{PROBLEM}.ipynb")))
    student.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    opened(student.read(run_link(f"notebooks/{PROBLEM}.ipynb")))
    (link := student.page.get_by_role("link", name="worksheet 11")).hover()
    expect(link).to_have_attribute(
        "href", f"{student.url}{run_link('')}exercises%2F{PROBLEM}.ipynb"
    )
    with student.context.expect_page() as tab:
        student.page.get_by_role("link", name="lesson 12").last.click()
    shows(tab.value.locator(".course-buttons"), "needs PyTorch")
    tab.value.close()


@pytest.mark.parametrize(
    ("app", "path", "content"),
    [
        ("notebooks", "exercises/03_multi_head_attention.ipynb", None),
        ("edit", "notes.txt", {"type": "file", "format": "text", "content": "notes"}),
    ],
)
def test_saving_during_an_autosave_is_not_taken_for_another_tab(student, app, path, content):
    page = student.read(run_link(f"exercises/{PROBLEM}.ipynb"))
    opened(page)
    if content:
        page.evaluate("file => jupyterapp.serviceManager.contents.save(...file)", [path, content])
    student.read(run_link(path).replace("notebooks/index", f"{app}/index"))
    page.locator(".cm-content:visible").first.click()
    page.wait_for_timeout(1000)  # JupyterLab takes two saves within half a second for one
    page.evaluate(SAVE_DURING_THE_NEXT_SAVE)
    page.keyboard.insert_text("# typed first")
    page.wait_for_function("window.saved || document.querySelector('.jp-Dialog')")
    assert page.locator(".jp-Dialog").all_inner_texts() == []
    assert "# typed first, and then more" in page.evaluate("window.saved")


@pytest.mark.parametrize("folder", ["notebooks", "exercises"])
def test_a_notebook_that_is_only_read_is_not_saved(site, student, folder):
    """Or two tabs that open it together would report a conflict, though nobody typed."""
    notebook = student.run(f"{folder}/04_positional_encoding.ipynb")
    notebook.wait_until_drawn()
    wait_for_autosave(notebook)
    path, saved = notebook.page.evaluate(
        "[course.panel.context.path, course.panel.context.contentsModel.last_modified]"
    )
    built = json.loads((site / f"run/api/contents/{folder}/all.json").read_bytes())["content"]
    assert saved == next(file["last_modified"] for file in built if file["path"] == path)


def test_a_second_tab_does_not_silently_overwrite_the_first(student):
    path = "exercises/02_self_attention.ipynb"
    first = student.run(path)
    second = student.new_tab()
    second.goto(student.page.url)
    stale = ready(second)
    first.type_into(first.find_code("def causal_mask"), "# my work")
    wait_for_autosave(first)
    stale.type_into(stale.find_code("def padding_mask"), "# in the other tab")
    shows(second.locator(".jp-Dialog"), "has changed")
    second.evaluate("void course.panel.context.save().catch(({name}) => { window.ended = name })")
    second.get_by_role("button", name="Cancel").click()  # and with it the save that was waiting
    assert second.wait_for_function("window.ended").json_value() == "ModalCancelError"
    shows(second.locator(".jp-Dialog"), "has changed")  # the next autosave asks again
    second.get_by_role("button", name="Revert").click()
    shows(stale.root, "# my work")
    second.close()
    assert "# my work" in [cell["source"] for cell in cells(student.run(path))]


def test_work_survives_a_new_version_of_the_site(site, chromium, tmp_path, monkeypatch):
    """The new version changes two notebooks and the kit, and hands out only one worksheet."""
    out, lesson = tmp_path / SUB_PATH, f"notebooks/{PROBLEM}.ipynb"
    sheet = f"exercises/{PROBLEM}.ipynb"
    shutil.copytree(site, out)
    (out / "notebooks" / "slides.pdf").write_text("the instructor's own")
    copy = build.student_copy(graded_sheets(["11"]))
    for path in (lesson, sheet):
        copy[path] = copy[path].replace(b"11. Problem 1.1", b"11. Problem 1.1, corrected")
    copy["course_kit/browser.py"] += b'\nEDITION = "the second one"\n'
    monkeypatch.setattr(build, "student_copy", lambda _: copy)

    with serve(tmp_path) as server, visit(chromium, server, SUB_PATH) as student:
        student.run(lesson).save()
        notebook = student.run(sheet)
        notebook.type_into(notebook.find_code("new_total ="), WORK["new_total"])
        wait_for_autosave(notebook)

        build.write_site(out, graded_sheets(["11"]), report=lambda _: None)

        notebook = student.run(sheet)
        page, news = student.page, student.page.locator(".course-news")
        shows(news, "has changed this notebook")
        page.get_by_role("button", name="Get a fresh copy").click()
        shows(news, f"{PROBLEM}.new.ipynb")
        shows(run_code(notebook, "from course_kit.browser import EDITION as e\ne"), "second one")
        wait_for_autosave(notebook)
        saved = "path => jupyterapp.serviceManager.contents.get(path, {content: true})"
        mine, fresh = (
            json.dumps(page.evaluate(saved, path)["content"], ensure_ascii=False)
            for path in (sheet, f"exercises/{PROBLEM}.new.ipynb")
        )
        assert WORK["new_total"] in mine and "corrected" not in mine
        assert WORK["new_total"] not in fresh and "corrected" in fresh

        shows(student.run(lesson).root, "Problem 1.1, corrected")  # nothing was written in this one
        shows(student.read(f"exercises/{FIRST}.html").locator("article"), "not been handed out")
    assert server.elsewhere == server.not_found == []
    assert (out / "notebooks" / "slides.pdf").read_text() == "the instructor's own"
    withheld = b"def effective_keys"
    assert [name for name, data in every_file(site) if withheld in data]
    assert not [name for name, data in every_file(out) if withheld in data]
