"""A run that is killed before any one of its writes loses no mark."""

import itertools
import os
import shutil
import signal
import sys

import pytest

from course_tools.grading import assignment, folder
from course_tools.grading.marks import log
from tests.compatibility.surface import RELEASED
from tests.tools.grading.classroom import RIGHT, enter, grade, lay_out

ONE, TWO, THREE, WHY = "sample1 (1)", "sämple2 (2)", "sample3 (3)", "why_scale"


def killed_at(moment, path, out):
    """Grade in a child that gets SIGKILL at this file write or SQL statement. Says if it did."""
    if not (pid := os.fork()):
        try:
            steps, write, connect = itertools.count(), folder.write_atomically, log.sqlite3.connect

            def step(statement="a file"):
                if (
                    not statement.startswith(("SELECT", "CREATE", "PRAGMA"))
                    and next(steps) == moment
                ):
                    os.kill(os.getpid(), signal.SIGKILL)

            def watched(*args, **kwargs):
                (database := connect(*args, **kwargs)).set_trace_callback(step)
                return database

            folder.write_atomically = lambda *args: (step(), write(*args))
            log.sqlite3.connect = watched
            grade(path, out)
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("upgrading", [True, False])
@pytest.mark.slow
def test_every_mark_is_there_after_the_next_run(tmp_path, monkeypatch, upgrading):
    start = shutil.copytree(RELEASED / "graded", tmp_path / "start")
    late = lay_out(tmp_path / "late", {"sample4_4_14_hw.ipynb": RIGHT})
    if not upgrading:
        grade(None, start)
    enter(start, [(TWO, "softmax", "3", "From Ann.")], to="marks-ann.csv")
    enter(start, [(ONE, WHY, "3", "Changed."), (ONE, "adjustment", "1", "")])
    expected = {
        (ONE, WHY): (3, "Changed."),
        (ONE, "adjustment"): (1, ""),
        (TWO, WHY): (1, ""),
        (TWO, "softmax"): (3, "From Ann."),
        (TWO, "adjustment"): (-2, "Late."),
        (THREE, "total"): (9, "Marked from the PDF."),
    }
    # The notebooks are run once, here, and every try starts with those grades.
    _, whole = grade(late, shutil.copytree(start, tmp_path / "whole"))
    shutil.copy(tmp_path / "whole/.state/graded.jsonl", start / ".state")
    keys = assignment.compile_keys("01_attention_basics", 7)
    monkeypatch.setattr(assignment, "compile_keys", lambda sheet, seed: keys)
    for moment in itertools.count():
        out = shutil.copytree(start, tmp_path / str(moment))
        if not killed_at(moment, late, out):
            break
        run, rows = grade(late, out)
        assert {m.place: (m.points, m.comment) for m in run.results.marks} == expected, moment
        assert (rows, run.problems) == (whole, []), moment
    assert moment > 15
