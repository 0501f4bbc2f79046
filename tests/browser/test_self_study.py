"""A student alone marks a written answer, gets a starter back and compares with a solution."""

import shutil

from playwright.sync_api import expect

from tests.browser.test_worksheet import SOFTMAX, WORKSHEET, course_check

COPY = "exercises/alone.ipynb"
ATTEMPT = r'''why_scale = r"""
Bigger vectors add up more terms, so the scores spread out like $\sqrt{d_k}$ and one key takes
nearly everything. Then the gradients are tiny.
"""'''


def test_a_guide_a_solution_and_a_starter(lab):
    shutil.copy(lab.files / WORKSHEET, lab.files / COPY)
    with lab.notebook(COPY) as notebook:

        def run(index, code):
            notebook.type_into(index, code)
            notebook.run_cell(index)
            return notebook.cell(index)

        notebook.run_all()
        written = notebook.find_code("why_scale =")
        run(written, ATTEMPT)
        notebook.run_cell(written + 1)
        offered = notebook.cell(written + 1).locator(".course-result code").inner_text()
        guide = run(written + 2, offered).locator(".course-guide")
        for item in (0, 2):
            guide.locator("label").nth(item).click()
        expect(guide.locator(".course-total")).to_have_text("Ticked: 2 of 3 points.")
        expect(guide.locator("mjx-container")).to_have_count(5)

        mine, code = notebook.find_code("def softmax("), SOFTMAX.format(maximum="x.max()")
        run(mine, code)
        ask = 'from course_kit import *; show_solution("softmax")'
        expect(run(mine + 2, ask)).to_contain_text("opens after the third hint")
        cell = run(mine + 2, f'hint("softmax", 3); {ask}')
        expect(cell.locator("details[open]").first).to_contain_text("Hint 3")
        expect(cell.locator(".course-diff")).to_contain_text("-     e = np.exp(x - x.max())")

        run(mine + 2, 'restore_starter("softmax"); restore_starter("one_query")')
        for text in ("raise NotImplementedError", '"scores": None'):
            expect(notebook.cell(mine + 3).locator(".cm-content")).to_contain_text(text)
        expect(notebook.cell(mine).locator(".cm-content")).to_contain_text("x.max()")
        assert notebook.problems() == []
        notebook.command("docmanager:save")
        assert course_check(lab.files / COPY)["softmax"]["mistake"] == "global_maximum"
