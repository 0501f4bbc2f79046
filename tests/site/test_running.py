"""Every notebook that has a Run button, in the browser edition."""

import json

import pytest

from course_kit.content import content_root
from course_kit.drawing.fingerprint import same_data
from course_kit.manifest import read_manifest
from course_tools.authoring.keys import load_exercises
from tests.browser.controls import silent_controls
from tests.site.solving import cells, shows, solved

pytestmark = pytest.mark.slow

NAMES = {lesson.number: lesson.name for lesson in read_manifest().lessons}
LESSONS = [NAMES[f"{number:02}"] for number in (0, 1, 2, 3, 4, 5, 8, 9, 11, 15)]
SHEETS = [NAMES[f"{number:02}"] for number in (1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, 15, 22, 23)]


def said(cell):
    """The words of a cell's outputs. The kernels differ in how they cut a stream into pieces."""
    texts = [
        out.get("text") or out.get("data", {}).get("text/plain", "") for out in cell["outputs"]
    ]
    return "".join("".join(text) for text in texts).split()


def drawn(cell):
    return [
        out["metadata"]
        for out in cell["outputs"]
        if "course_fingerprint" in out.get("metadata", {})
    ]


def differences(notebook, path):
    """The cells whose numbers are not those that the installed course computed."""
    stored = {c["id"]: c for c in json.loads((content_root() / path).read_bytes())["cells"]}
    compared = [
        (cell, stored[cell["id"]])
        for cell in cells(notebook)
        if cell["cell_type"] == "code"
        and "nbval-ignore-output" not in cell["metadata"].get("tags", [])
    ]
    assert compared
    return [
        (cell["source"], said(cell), said(known))
        for cell, known in compared
        if "".join(said(cell)) != "".join(said(known))
        or not all(map(same_data, drawn(cell), drawn(known)))
    ]


def test_these_are_all_that_run_and_the_short_route_is_among_them(site):
    paths = [f"notebooks/{name}.ipynb" for name in LESSONS]
    paths += [f"exercises/{name}.ipynb" for name in SHEETS]
    assert sorted(json.loads((site / "run/editions.json").read_bytes())) == sorted(paths)
    assert {lesson.name for lesson in read_manifest().route("short")} <= {*LESSONS} & {*SHEETS}


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_gives_the_installed_numbers_and_its_controls_move_its_pictures(student, name):
    path = f"notebooks/{name}.ipynb"
    notebook = student.run(path)
    notebook.run_all()
    assert notebook.problems() == []
    assert differences(notebook, path) == []
    silent = [silent_controls(notebook, explorer) for explorer in notebook.explorers()]
    assert silent and not any(silent)
    assert notebook.problems() == []

    skipped = [c for c in cells(notebook) if "not-in-browser" in c["metadata"].get("tags", [])]
    assert bool(skipped) == (name[:2] in ("09", "11"))
    assert notebook.root.locator("strong:has-text('cell is skipped')").count() == len(skipped)


@pytest.fixture(scope="module")
def worksheet_page(student):
    """The worksheets take turns in one page, since starting Python takes longer than a run."""
    return student.run(f"exercises/{SHEETS[0]}.ipynb")


@pytest.mark.parametrize("name", SHEETS)
def test_a_worksheet_runs_blank_and_earns_full_marks_when_solved(site, worksheet_page, name):
    notebook, path = worksheet_page, f"exercises/{name}.ipynb"

    def run(content):
        notebook.page.evaluate("content => course.panel.model.fromJSON(content)", content)
        notebook.finish("course.panel.context.save()")
        notebook.finish(
            "course.panel.sessionContext.session.kernel.requestExecute({code: '%reset -f'}).done"
        )
        notebook.run_all()
        assert notebook.problems() == []

    run(json.loads((site / "run/files" / path).read_bytes()))
    assert differences(notebook, path) == []
    run(solved(site, name))
    points = [(e.kind == "written", e.points) for e in load_exercises(name)]
    full, total = sum(p for written, p in points if not written), sum(p for _, p in points)
    shows(notebook.root.locator(".course-hand-in:visible"), f"{full:g} of {total:g} points")
    assert notebook.root.locator("text=✗").count() == 0
