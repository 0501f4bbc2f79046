"""The chat widget, typed into in real JupyterLab."""

from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from tests.browser.controls import silent_controls
from tests.browser.test_harness import KERNEL

SHOW = f"""import sys
sys.path.append(
    {str(Path(__file__).parents[2])!r}
)
from course_kit.chat import chat_widget
from tests.kit.chat.folders import parrot
chat_widget({{"first": parrot(), "second": parrot(tasks=["sum"])}}, ["What is 1 + 2?"])"""


@pytest.fixture(scope="module")
def notebook(lab):
    nbformat.write(
        new_notebook(cells=[new_code_cell(SHOW)], metadata=KERNEL), lab.files / "c.ipynb"
    )
    with lab.notebook("c.ipynb") as opened:
        opened.run_all()
        yield opened


@pytest.fixture
def chat(notebook):
    (widget,) = notebook.explorers()
    press(widget, "Clear")
    expect(widget.locator(".user")).to_have_count(0)
    return widget


def press(chat, label):
    chat.get_by_role("button", name=label).click()


def replies(chat):
    return chat.locator(".reply pre")


def test_enter_send_and_an_example_each_send_one_whole_message(chat):
    box, markup = chat.locator("input"), "<b>$x$ & é😀</b>"
    for n in (1, 2):
        box.press_sequentially(markup)
        box.press("Enter")
        expect(replies(chat)).to_have_text([markup] * n)
        expect(box).to_have_value("")
    box.fill("half")
    box.blur()  # which sends nothing
    box.press("End")
    box.press_sequentially(" and half")
    press(chat, "Send")
    expect(replies(chat).last).to_have_text("half and half")
    press(chat, "What is 1 + 2?")
    expect(replies(chat)).to_have_text([markup, markup, "half and half", "What is 1 + 2?"])
    assert chat.locator("pre b").count() == 0


def test_a_long_reply_streams_outlasts_an_interrupt_and_can_be_stopped(notebook, chat):
    chat.locator("input").fill("go on")
    chat.locator("input").press("Enter")
    expect(replies(chat)).to_contain_text("and on and")
    notebook.command("notebook:interrupt-kernel")
    press(chat, "Stop")
    expect(chat.locator(".note")).to_have_text("The reply was stopped.")
    press(chat, "What is 1 + 2?")
    expect(replies(chat).last).to_have_text("What is 1 + 2?")


def test_lines_break_between_words(chat):
    expect(chat.locator(".about pre")).to_have_css("word-break", "normal")  # not JupyterLab's


def test_it_passes_the_checks_that_a_lessons_widget_gets(notebook, chat):
    assert silent_controls(notebook, chat) == []
    expect(chat.locator(".about").last).to_contain_text("New conversation (second)")
    assert notebook.problems() == []
    assert notebook.stills().count() == 0
    notebook.save()
    notebook.restart()
    assert notebook.stills().count() == 1
    assert notebook.root.locator(".course-explorer:visible").count() == 0
