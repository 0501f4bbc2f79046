"""Every lesson, opened once in real JupyterLab: as it is stored, run, used, and restarted."""

from types import SimpleNamespace

import nbformat
import pytest

from course_kit.content import content_root
from course_tools.authoring.outputs import PNG
from tests.browser.controls import silent_controls
from tests.notebooks.hub import require_weights

LESSONS = sorted(source.stem for source in content_root().glob("notebooks/src/[0-9]*.py"))
WITHOUT_A_WIDGET = {"14_quick_reference", "24_project"}


@pytest.fixture(scope="module", params=LESSONS)
def visit(request, lab):
    path = f"notebooks/{request.param}.ipynb"
    stored = nbformat.read(lab.files / path, as_version=4)
    require_weights(stored)
    outputs = [output for cell in stored.cells for output in cell.get("outputs", [])]
    seen = SimpleNamespace(name=request.param)
    seen.pictures_in_file = sum(PNG in output.get("data", {}) for output in outputs)
    with lab.notebook(path) as notebook:
        seen.pictures_on_page = notebook.root.locator(".jp-RenderedImage img:visible").count()
        seen.before_run = notebook.problems()
        notebook.run_all()
        seen.after_run = notebook.problems()
        seen.silent = [silent_controls(notebook, explorer) for explorer in notebook.explorers()]
        seen.after_moves = [line for line in notebook.problems() if line not in seen.after_run]
        seen.drills = notebook.root.locator(".course-practice").count()
        seen.stills_while_live = notebook.stills().count()
        notebook.save()
        notebook.restart()
        seen.dead_widgets = notebook.root.locator(".course-explorer:visible").count()
        seen.stills_after_restart = notebook.stills().count()
    with lab.notebook(path) as notebook:
        seen.reopened = notebook.problems()
        seen.stills_when_reopened = notebook.stills().count()
    return seen


def test_it_reads_before_the_first_run(visit):
    assert visit.before_run == []
    assert visit.pictures_on_page == visit.pictures_in_file
    assert visit.pictures_on_page or visit.name in WITHOUT_A_WIDGET


def test_it_runs_with_nothing_wrong_on_the_page(visit):
    assert visit.after_run == []


def test_each_widget_answers_its_controls(visit):
    assert visit.silent or visit.name in WITHOUT_A_WIDGET, "the lesson shows no widget"
    assert visit.silent == [[]] * len(visit.silent)
    assert visit.after_moves == []


def test_after_a_save_and_a_restart_each_widget_shows_its_picture(visit):
    assert visit.stills_while_live == visit.dead_widgets == 0
    widgets = len(visit.silent) + visit.drills
    assert visit.stills_after_restart == visit.stills_when_reopened == widgets
    assert visit.reopened == []
