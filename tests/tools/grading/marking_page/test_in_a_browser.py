"""Markers at a keyboard, in a real browser, against `course mark` itself."""

import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.tools.grading.classroom import (
    FULL,
    LOW,
    RIGHT,
    grade,
    lay_out,
    read_csv,
    uploaded,
    written,
)
from tests.tools.grading.marking_page.serving import (
    COLUMN,
    MARKUP,
    WHY,
    WORDS,
    Marker,
    Server,
    graded_class,
    made_up_answers,
)

pytestmark = pytest.mark.slow
UP_TO_DATE = "grades are up to date"


def column(out, name=WHY):
    return {row["student"].split()[0]: row[name] for row in read_csv(out / "grades.csv")}


def test_two_markers_mark_200_students_through_a_reload_and_a_restart(browser, tmp_path):
    answers = list(made_up_answers(200))
    out = graded_class(tmp_path, answers)
    with Server(out) as server:
        ann, bo = (Marker(browser, server.url, name).open() for name in ("Ann", "Bo"))
        ann.sees("#progress", "183 to mark, 92 in your share")  # 20 gave one of 3 stock answers
        bo.sees("#progress", "91 in your share")
        for turn in range(91):
            if turn == 20:
                ann.reload()
            if turn == 40:
                server.kill()
            if turn == 60:
                for marker in (ann, bo):
                    marker.sees("#lost", "The connection to the server is lost.")
                url = server.url
                assert server.start().url == url
                bo.reload()
            ann.mark_one()
            bo.mark_one()
        ann.mark_one()
        for marker in (ann, bo):
            marker.sees("#progress", "0 to mark, 0 in")
        ann.sees("#saving", UP_TO_DATE)
        upload = uploaded(out, "ID", COLUMN)  # with the server still running, and no further step
        assert ann.errors == bo.errors == [] and not ann.text("#notices")
    earned = [FULL + sum(word in answer for word in WORDS) for answer in answers]
    assert upload == {str(1000 + n): f"{points:g}" for n, points in enumerate(earned)}


def test_one_marker_uses_every_key(browser, out):
    with Server(out) as server:
        ann = Marker(browser, server.url, "Ann").open()
        page, points = ann.page, lambda: ann.page.input_value("#points")
        assert "(" not in ann.text("#students")
        ann.find("gradient vanishes").press("n")
        assert MARKUP in ann.text("#answer") and page.title() == "Marking out"
        assert ann.text("#students") == "dee (4)"
        ann.press("3", "c", *"Say more.", "Enter", "v")
        ann.sees("#cells", "def softmax")

        ann.find("of the dot product").press("a", "3")
        assert page.locator("#answer math").count() == 1 and points() == "2"
        ann.press("z")
        assert points() == "3"
        ann.reload()
        ann.press("z")
        assert points() == ""
        ann.press("Shift+Z", "Shift+Z", "c", *"more", "ArrowDown", "Enter", "Enter")
        assert (points(), page.input_value("#comment")) == ("2", "Say more.")
        ann.find("of a dot product").press("s")
        assert (points(), page.input_value("#comment")) == ("2", "Say more.")

        ann.find("overflow").press("p", "1", "5", "Enter")
        ann.sees("#notices", "“15” was not saved")
        assert points() == "" and "2 students" in ann.text("#students")
        ann.press("p", *"0,5", "Enter", "x", "0")

        page.click("#editing summary")
        page.locator(".worth").nth(0).fill("0.25")
        ann.press("Enter")
        page.locator(".worth").nth(3).fill("-1")
        page.get_by_placeholder("A new item").last.fill("Off the <i>point</i>.")
        page.get_by_role("button", name="Add").click()
        ann.find("gradient vanishes").press("4")
        ann.sees("#items", "Off the <i>point</i>.")
        ann.sees("#saving", "Saved")
        assert "are up to date" in server.stop() and not ann.errors
    marks = column(out)
    assert [marks[name] for name in ("ada", "eve", "dee")] == ["1.25", "1.25", "0"]
    assert sorted([marks["bob"], marks["cyd"]]) == ["0", "0.5"]


def test_nobody_overwrites_another_marker_unawares(browser, out):
    with Server(out) as server:
        ann, bo = (Marker(browser, server.url, name).open() for name in ("Ann", "Bo"))
        bo.page.context.set_offline(True)
        bo.find("gradient vanishes").press("a", "c", *"Fine.", "Enter")
        bo.sees("#lost", "kept in this browser")
        ann.find("gradient vanishes").press("3")
        ann.sees("#saving", "Saved")
        context = bo.page.context  # Bo closes the tab, and comes back later
        bo.page.close()
        context.set_offline(False)
        bo.page = context.new_page()
        bo.page.goto(server.url)
        ann.sees("#state", "Two marks: 1 from Ann and 3 from Bo.")
        for marker in (ann, bo):
            marker.sees("#notices", "gave different points")
        ann.sees("#saving", "the upload is held back")
        ann.press("y")
        for marker in (ann, bo):
            expect(marker.page.locator("#notices")).to_be_empty()
        bo.open().find("gradient vanishes").sees("#state", "Marked by Ann.")
        bo.press("1")
        assert bo.page.input_value("#points") == "1" and "Nothing was changed" in bo.text("#state")
        bo.press("e", "1")
        ann.sees("#notices", "Bo has changed a mark of yours")
        ann.press("z")
        ann.sees("#notices", "That mark is now from Bo")
        server.stop()
    assert column(out)["dee"] == "2" and "Fine." in (out / "marks.csv").read_text(encoding="utf-8")


def test_flagged_submissions_are_settled_with_their_cells_in_view(browser, out):
    with Server(out) as server:
        ann = Marker(browser, server.url, "Ann").open("3 flagged submissions", ".mark")
        page = ann.page

        def find(name, flag):
            page.fill("#search", name)
            ann.press("Enter")
            ann.sees("#submission", flag)
            assert name not in ann.text("#submission")

        find("hal", "check softmax")
        assert "def softmax(x, axis=-1): return x" in ann.text("#cells")
        ann.press("p", "3", "Enter")
        find("fay", "a PDF")
        ann.press("p", "9", "Enter", "y")
        find("gus", "several versions")
        page.get_by_role("button", name="Count this version").last.click()
        ann.sees("#heading", "settled")
        page.get_by_role("link", name="Marking out").click()
        ann.sees("#flagged", "0 flagged")
        with page.expect_download() as download:
            page.get_by_role("link", name="upload.csv").click()
        assert download.value.path().read_bytes() == (out / "upload.csv").read_bytes()
        assert not ann.errors
    totals = column(out, "total")
    assert [float(totals[name]) for name in ("hal", "fay", "gus")] == [FULL, 9, LOW]


def test_a_student_is_found_by_login_or_by_the_gradebooks_name(browser, tmp_path):
    people = {"wwang": "Wang,Wei", "wwang2": "Wang,Wei", "wwang3": "Wang,Wei", "jg": "García,José"}
    files = {f"W_{login}_attempt_2026-03-01-12-00-00_hw.ipynb": RIGHT for login in people}
    book = "Last Name,First Name,Username,W [Total Pts: 17 Score] |7\n"
    book += "".join(f"{name},{login},\n" for login, name in people.items())
    gradebook = written(tmp_path / "book.csv", book)
    grade(lay_out(tmp_path / "in", files), tmp_path / "out", gradebook=gradebook)
    with Server(tmp_path / "out") as server:
        ann = Marker(browser, server.url, "Ann").open("Any submission", ".mark")
        for typed, shown in [("wwang", "1 of 3 · wwang,"), ("garcia, jose", "1 of 1 · jg,")]:
            ann.page.fill("#search", typed)
            ann.sees("#heading", shown)


def test_what_keeps_it_from_starting_is_named(out, tmp_path):
    def error(*arguments):
        command = [sys.executable, "-m", "course_tools", "mark", "--no-browser", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    assert "Nothing has been graded" in error(tmp_path / "none")
    assert not (tmp_path / "none").exists()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in error(out, "--port", str(taken.getsockname()[1]))
    with Server(out) as server:
        first = server.url
        assert first.startswith("http://127.0.0.1:") and "Another `course mark`" in error(out)
        server.stop()
        assert server.start("--new-token").url.split("token=")[1] not in first
