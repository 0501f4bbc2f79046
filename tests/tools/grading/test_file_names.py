"""Names and encodings of files, on the way into the grader and out of it."""

import json

import pytest

from tests.tools.grading.classroom import FULL, as_json, cells, grade, lay_out, notebook, zipped


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"], ids=["macOS", "Windows"])
def test_a_name_that_a_zip_does_not_mark_as_utf_8(tmp_path, encoding):
    stored = "José".encode(encoding)
    stand_in = "X" * len(stored)
    data = zipped({f"{stand_in}.ipynb": b"%PDF-1.7", "bo.ipynb": b"%PDF-1.7"})
    (tmp_path / "in.zip").write_bytes(data.replace(stand_in.encode(), stored))
    assert set(grade(tmp_path / "in.zip", tmp_path / "out")[1]) == {"José", "bo"}


def test_every_student_has_a_page_of_their_own_that_windows_allows(tmp_path):
    names = ["con", 'a:b?"c', "Ada", "ada", "é" * 100]
    download = lay_out(tmp_path / "in.zip", {f"{name}.pdf": b"%PDF-1.7" for name in names})
    grade(download, tmp_path / "out")
    pages = [path.stem for path in (tmp_path / "out/feedback").iterdir()]
    assert len({page.casefold() for page in pages} - {"con"}) == len(names)
    assert not set(':?"') & set("".join(pages))
    assert max(len(page.encode()) for page in pages) <= 120


def test_a_notebook_that_is_not_utf_8_is_graded_and_the_assumption_is_said(tmp_path):
    code = as_json(cells(why_scale="why_scale = 'Naïve scores grow.'"))
    ascii_only = {"bo.ipynb": notebook()}
    western = json.dumps(code, ensure_ascii=False).encode("cp1252", "replace")
    run, _ = grade(lay_out(tmp_path / "in", {"ada.ipynb": western} | ascii_only), tmp_path / "out")
    ada, bo = run.results.students
    assert (ada.total, ada.result("why_scale").text) == (FULL, "Naïve scores grow.")
    assert "read as cp1252" in ada.remarks[0] and bo.remarks == []
