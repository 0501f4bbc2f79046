"""An exam that an earlier release set is graded, and takes a new student, as it did then."""

import shutil

from course_tools.bootstrap import ROOT
from tests.tools.grading.classroom import grade, lay_out
from tests.tools.grading.exams.hall import outcome, set_exam

# The loss is a sum in place of a mean, and the layer lacks its bias.
PAPER = b"""
from course_kit.exam_paper import Form, Paper
paper = Paper("WDFV-FWNR")
q1_probs = [0.531, 0.173]
q1_loss = 2 * 1.19
q2_layer = 321 * 462
q2_total = 20 * q2_layer
"""


def test_an_exam_of_version_1(tmp_path):
    (exam := tmp_path / "exam").mkdir()
    shutil.copy(ROOT / "tests/compatibility/exam_version_1.json", exam / "exam.json")
    assert set_exam(tmp_path, "student\nada\nbo\n").added == ["bo"]
    files = {"ada.py": PAPER, "bo.ipynb": (exam / "worked/bo.ipynb").read_bytes()}
    run, rows = grade(lay_out(tmp_path / "in", files), tmp_path / "out", exam=exam)
    assert outcome(rows) == {"ada": ("3", "ok"), "bo": ("5", "ok")}
    assert [result.mistake for result in run.results.students[0].results] == ["summed", "no_bias"]
