"""Fills in worksheets in the browser, and reads what comes back."""

import json

from playwright.sync_api import expect

from course_tools.authoring.keys import load_exercises
from tests.site.visitor import PATIENCE


def solved(site, sheet):
    """The site's own worksheet, with every solution in place of its starter."""
    notebook = json.loads((site / f"run/files/exercises/{sheet}.ipynb").read_bytes())
    answers = {exercise.starter: exercise.solution for exercise in load_exercises(sheet)}
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        cell["source"] = answers.pop(source, source)
    assert not answers
    return notebook


def answer(notebook, beginning, code):
    """Type over the cell that has this line, and run it and its check. Returns the card."""
    index = notebook.find_code(beginning)
    notebook.type_into(index, code)
    notebook.run_cell(index)
    notebook.run_cell(index + 1)
    return notebook.cell(index + 1).locator(".jp-OutputArea")


def cells(notebook):
    return notebook.page.evaluate("course.panel.model.toJSON().cells")


def wait_for_autosave(notebook):
    notebook.page.wait_for_function("!course.panel.model.dirty")


def shows(locator, *texts):
    for text in texts:
        expect(locator).to_contain_text(text, timeout=PATIENCE)


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.suggested_filename, started.value.path().read_bytes()
