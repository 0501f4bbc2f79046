"""A student works an exam's notebook in JupyterLab, and it is graded as it was saved."""

from playwright.sync_api import expect

from tests.tools.grading.classroom import grade, lay_out
from tests.tools.grading.exams.hall import LAYERS, outcome, set_exam, sizes


def test_a_paper_is_worked_saved_and_graded(lab, tmp_path):
    set_exam(tmp_path, "student\nada\nbo\n")
    exam, handed_out = tmp_path / "exam", lab.files / "my_exam.ipynb"
    handed_out.write_bytes((exam / "papers/ada.ipynb").read_bytes())
    own = sizes(exam, "ada")
    with lab.notebook(handed_out.name) as notebook:
        notebook.run_all()
        assert notebook.problems() == []
        cell = notebook.find_code("q2_layer")
        card = notebook.cell(cell).locator(".course-form")
        expect(card).to_contain_text("q2_layer is still blank")
        for total, said in (("0.5", "should be a whole number"), (f"{own.n} * q2_layer", "2 of 2")):
            code = f'q2_layer = {own.a} * {own.b}\nq2_total = {total}\npaper.check("q2")'
            notebook.type_into(cell, code)
            notebook.run_cell(cell)
            expect(card).to_contain_text(said)
        notebook.save()
    download = lay_out(tmp_path / "in", {"ada.ipynb": handed_out.read_bytes()})
    handed_out.unlink()
    run, rows = grade(download, tmp_path / "out", exam=exam)
    assert outcome(rows) == {"ada": ("2", "ok")}
    assert run.results.students[0].result(LAYERS).mistake == "no_bias"
