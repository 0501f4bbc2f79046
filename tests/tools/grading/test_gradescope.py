"""What Gradescope is told. tests/tools/distribution runs the autograder's own scripts."""

import sys

import pytest

from course_tools.grading.lms import gradescope
from tests.tools.grading.classroom import EXERCISES, FULL, GLOBAL_MAXIMUM, SHEET, lay_out, notebook

SOFTMAX = EXERCISES["softmax"].solution


def report(tmp_path, files):
    return gradescope.grade(lay_out(tmp_path / "submission", files), [SHEET])


def test_a_doubt_hides_no_test_and_so_not_the_total(tmp_path, capsys):
    files = {"ada_1_2_hw.ipynb": notebook(after=[GLOBAL_MAXIMUM]), "b.txt": b"", "c/d.png": b""}
    said = report(tmp_path, files)
    assert {test["visibility"] for test in said["tests"]} == {"visible"}
    assert said["score"] == FULL - 1 and "may want to look at softmax" in said["output"]
    assert "For the instructor: `softmax` earned 3 of 3" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
@pytest.mark.parametrize(("container", "lost"), [(None, 3), ("2048", 0)])
@pytest.mark.slow
def test_an_answer_that_would_fill_the_container_loses_only_itself(
    tmp_path, monkeypatch, container, lost
):
    if container:
        monkeypatch.setenv("COURSE_CONTAINER_MB", container)
    greedy = SOFTMAX.replace("    shifted", "    np.empty(900 * 2**20, np.uint8)\n    shifted", 1)
    assert report(tmp_path, {"hw.ipynb": notebook(softmax=greedy)})["score"] == FULL - lost
