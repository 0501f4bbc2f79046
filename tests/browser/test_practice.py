"""`practice`, typed into in real JupyterLab."""

import re

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from tests.browser.test_harness import KERNEL


def test_a_mistake_is_named_follows_through_and_returns_after_a_restart(lab):
    code = ['topic = "nanochat_depth"', "from course_kit import practice\npractice(topic)"]
    cells = [new_code_cell(source) for source in code]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), lab.files / "p.ipynb")
    with lab.notebook("p.ipynb") as notebook:
        notebook.run_all()
        notebook.run_cell(1)
        drill = notebook.root.locator(".course-practice")
        card, boxes = drill.locator(".course-result"), drill.locator("input")
        expect(drill.locator("mjx-container")).to_have_count(2)
        printed = drill.locator("mjx-assistive-mml").all_text_contents()
        depth, vocab = (int(re.sub(r"\D", "", text)) for text in printed)
        block = 11 * (64 * depth) ** 2

        boxes.first.press_sequentially(f"{block:,}")
        boxes.first.press("Enter")
        expect(card).to_have_attribute("data-mistake", "no_output_projection")
        boxes.nth(1).press_sequentially(f"{depth} x {block} + 2 * {vocab} * {64 * depth}")
        drill.get_by_role("button", name="Check").click()
        expect(card).to_contain_text('You keep the points for "total"')
        assert notebook.problems() == []

        notebook.save()
        notebook.restart()
        assert notebook.stills().count() == 1
        notebook.type_into(0, 'topic = "all"')
        notebook.run_all()
        expect(drill).to_contain_text(re.compile("nanochat at another depth.*You missed"))
    (lab.files / "practice-history.json").unlink()
