"""Sizes typed beside the sliders of lesson 09's calculator, in real JupyterLab."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from tests.browser.test_harness import KERNEL

SHOW = "from course_kit.pictures.parameter_counting import calculator_explorer as show\nshow()"


@pytest.fixture(scope="module")
def calculator(lab):
    notebook = new_notebook(cells=[new_code_cell(SHOW)], metadata=KERNEL)
    nbformat.write(notebook, lab.files / "calculator.ipynb")
    with lab.notebook("calculator.ipynb") as opened:
        opened.run_all()
        (explorer,) = opened.explorers()
        explorer.locator("select").first.select_option(index=1)
        explorer.locator("input[type=checkbox]").first.check()
        yield explorer


def type_in(calculator, label, text, key="Enter"):
    row = calculator.locator(".course-slider", has=calculator.page.get_by_text(label, exact=True))
    field = row.locator("input")
    field.click()
    field.press("ControlOrMeta+a")
    field.press_sequentially(text)
    field.press(key)
    return row


def shows(calculator, text):
    expect(calculator.locator(".course-picture")).to_contain_text(text)


def test_gpt2_can_be_typed_in(calculator):
    for label, text in [("d_model", "768"), ("n_layers", "12"), ("vocab_size", "50,257")]:
        type_in(calculator, label, text)
    shows(calculator, "124,439,808 parameters")


@pytest.mark.parametrize("d_model", [384, 1088])
def test_so_can_sizes_that_are_not_on_the_sliders(calculator, d_model):
    type_in(calculator, "n_layers", "6")
    type_in(calculator, "vocab_size", "50304", key="Tab")
    type_in(calculator, "d_model", f"{d_model:,}", key="Tab")
    total = (50_304 + 1024 + 2) * d_model + 6 * (12 * d_model**2 + 13 * d_model)
    for text in (f"{total:,} parameters", f"{d_model:,}", "50,304"):
        shows(calculator, text)


def test_what_is_not_a_size_is_taken_back_with_a_reason(calculator):
    type_in(calculator, "d_model", "640")
    shows(calculator, "640")
    row = type_in(calculator, "d_model", "76.8")
    expect(row.get_by_role("alert")).to_contain_text('"76.8" was not used')
    expect(row.locator("input")).to_have_value("640")
    assert calculator.locator("[contenteditable=true]:visible").count() == 0
