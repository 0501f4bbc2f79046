"""Deadlines, from the download to the upload. Worksheet 01 has 14 points and 3 written ones."""

import re
import zipfile
from dataclasses import fields
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest

from course_lib.errors import CourseError
from course_tools.cli import grade as command
from course_tools.grading.deadlines.terms import DeadlineOptions
from course_tools.grading.marks.log import open_log
from course_tools.grading.marks.markable import Markable
from tests.tools.grading import classroom
from tests.tools.grading.classroom import (
    EXERCISES,
    LOW,
    RIGHT,
    SHEET,
    SLIP,
    WEAK,
    enter,
    lay_out,
    notebook,
    read_csv,
    scores,
    statuses,
    uploaded,
    written,
)

pytestmark = pytest.mark.usefixtures("each_notebook_is_run_once")

TERMS = {"due": "2026-03-01 23:59", "late_percent": "10"}
NONE, WHY = Path("none"), "why_scale"


@pytest.fixture
def grade(tmp_path):
    """Grades these files, if any, into one folder. A text with a line break stands for a file."""
    downloads = iter(range(99))

    def run(files=None, **options):
        for name, text in options.items():
            if isinstance(text, str) and "\n" in text:
                options[name] = written(tmp_path / f"{name}.csv", text)
        own = {f.name: options.pop(f.name) for f in fields(DeadlineOptions) if f.name in options}
        path = files and lay_out(tmp_path / f"in{next(downloads)}", files)
        return classroom.grade(path, run.out, deadline=DeadlineOptions(**own), **options)

    run.out = tmp_path / "out"
    return run


def on(name, day, clock="12-00-00"):
    return f"W_{name}_attempt_2026-03-{day:02}-{clock}_hw.ipynb"


def page(out, name):
    return " ".join(re.sub("<[^>]+>", " ", (out / f"feedback/{name}.html").read_text()).split())


def outcome(rows):
    return {name: (scores(rows)[name], row["status"]) for name, row in rows.items()}


def test_the_command_takes_a_share_for_each_started_day_everywhere(tmp_path, capsys):
    files = {on("ada", 1, "23-59-40"): RIGHT, on("bo", 3): RIGHT, on("cy", 3): RIGHT}
    files |= {on("di", 5): SLIP, on("ed", 20): RIGHT}
    book = "Username,W [Total Pts: 34 Score] |7\nada,\nbo,\ncy,\ndi,\ned,\n"
    extensions = written(tmp_path / "e.csv", "student,due\ncy,2026-03-03\ndi,2026-03-04 23:59\n")
    out, download = tmp_path / "out", lay_out(tmp_path / "in", files)
    arguments = ["--due", TERMS["due"], "--late-percent", "10", "--extensions", extensions]
    arguments += ["--gradebook", written(tmp_path / "b.csv", book), "--out", out, download]
    with pytest.raises(SystemExit, match="0"):
        command.main(list(map(str, arguments)))
    assert "due Sunday 1 March 2026, 23:59 (times in " in capsys.readouterr().out
    extensions.unlink()
    marks = [(name, WHY, "3", "") for name in ("ada", "bo", "cy", "di", "ed")]
    enter(out, [*marks, ("bo", "adjustment", "0.5", "")])
    _, rows = classroom.grade(None, out)
    assert outcome(rows) == {
        "ada": (17, "ok"),
        "bo": (14.1, "late"),
        "cy": (17, "ok"),
        "di": (14.4, "late"),
        "ed": (0, "late"),
    }
    assert [rows["bo"][name] for name in ("days_late", "late_penalty", "max")] == ["2", "3.4", "17"]
    assert [*uploaded(out, "Username", "W").values()] == ["34", "28.2", "34", "28.8", "0"]
    assert "takes 20% of 17, or 3.4 points. 17 − 3.4 late + 0.5 adjustment = 14.1" in page(
        out, "bo"
    )
    assert "1 day late for your extended deadline of Wednesday 4 March" in page(out, "di")
    assert not re.search(r"\blate\b", page(out, "cy")) and "in time" in page(out, "cy")


def test_each_option_is_kept_and_can_be_undone(grade):
    files = {"submitted/ada/w/a.ipynb": RIGHT, "submitted/bo/w/a.ipynb": RIGHT}
    files["submitted/ada/w/timestamp.txt"] = b"2026-03-01 23:10:00.123456 UTC"
    files["submitted/ada/w/data/notes.txt"] = b"It is part of the same attempt."
    files["submitted/bo/w/timestamp.txt"] = b"2026-03-01 12:00:00.123456 UTC"
    assert scores(grade(files, **TERMS, time_zone="UTC")[1])["ada"] == 14
    for options, total in [
        ({"time_zone": "Europe/Berlin"}, 12.6),
        ({"grace": "15"}, 14),
        ({"grace": "none"}, 12.6),
        ({"extensions": "student,due\nada,2026-03-02 00:30\n"}, 14),
        ({"extensions": NONE}, 12.6),
        ({"late_days": "student,days\nada,3\n"}, 9.8),
        ({"late_days": NONE}, 12.6),
        ({"late_percent": "none"}, 14),
        ({"late_percent": "50"}, 7),
        ({"due": "none"}, 14),
    ]:
        grade(**options)
        _, rows = grade()
        assert scores(rows) == {"ada": total, "bo": 14}, options
    assert rows["ada"]["status"] == "ok" and "late_penalty" not in rows["ada"]
    for options in ({"late_percent": "10"}, {"extensions": "student,due\nada,2026-03-02\n"}):
        with pytest.raises(CourseError, match="give --due"):
            grade(**options)


def test_next_weeks_worksheet_does_not_inherit_this_weeks_deadline(grade):
    second = notebook("02_self_attention")
    grade({on("ada", 2): RIGHT, on("bo", 1): RIGHT}, **TERMS)
    run, rows = grade({on("ada", 8): second, on("bo", 9): second})
    full = float(rows["bo"]["02_self_attention"])
    assert "There is no deadline for 02_self_attention. --due gives one." in run.notices
    assert scores(rows) == {"ada": 12.6 + full, "bo": 14 + full}
    _, rows = grade(due="2026-03-08")
    assert scores(rows) == pytest.approx({"ada": 12.6 + full, "bo": 14 + 0.9 * full})


def test_extensions_by_any_name_and_for_nobody(grade):
    files = {on(name, 3): RIGHT for name in ("ada", "bo", "cyril", "di", "ed")}
    book = (
        "Last Name,First Name,Username,Student ID,W [Total Pts: 14 Score] |7\nLovelace,Ada,ada,,\n"
        "B,Bo,bo,007,\nC,Cyril,cyril,,\nLee,Sam,di,,\nLee,Sam,ed,,\nAway,Flo,flo,,\n"
    )
    names = ('"Lovelace, Ada"', "7", "cyrill", "Sam Lee", "flo")
    extensions = "student,due\n" + "".join(f"{name},2026-03-03\n" for name in names)
    _, rows = grade(files, gradebook=book, extensions=extensions, **TERMS)
    doubted = dict.fromkeys(("cyril", "di", "ed"), (11.2, "may have an extension; late"))
    assert outcome(rows) == {"ada": (14, "ok"), "bo": (14, "ok")} | doubted
    said = "\n".join(grade()[0].notices)
    assert "'cyrill' is nobody who is known so far" in said and "nearest name is cyril" in said
    assert "'Sam Lee' fits several" in said and "flo" not in said


def test_dates_as_a_spreadsheet_saves_them(grade, tmp_path):
    grade({on("ada", 4): RIGHT, on("bo", 14): RIGHT}, **TERMS)
    with pytest.raises(CourseError, match=r"Row 2 .* may be 3 April or 4 March.*workbook"):
        grade(extensions="student,due\nada,03/04/2026\n")
    run, rows = grade(extensions="Student;Due\nada;3/4/2026 9:00\nbo;3/14/2026\n")
    assert scores(rows) == {"ada": 12.6, "bo": 14} and "month first" in str(run.notices)
    book = openpyxl.Workbook()
    for row in ["student", "due"], ["ada", date(2026, 3, 4)], ["bo", datetime(2026, 3, 14, 11, 59)]:
        book.active.append(row)
    book.save(tmp_path / "e.xlsx")
    assert scores(grade(extensions=tmp_path / "e.xlsx")[1]) == {"ada": 14, "bo": 12.6}
    for rows, cause in [
        ("ada,2026-03-04\nada,2026-03-05", "two different rows for ada"),
        ("ada,March 4, 2026", "more cells than headings"),
        (",2026-03-04", "names no student"),
    ]:
        with pytest.raises(CourseError, match=cause):
            grade(extensions=f"student,due\n{rows}\n")


def test_one_members_extension_is_the_teams(grade):
    metadata = "".join(
        f"submission_{n}:\n  :created_at: 2026-03-02 09:00:00.000000000 -08:00\n  :submitters:\n"
        + "".join(f"  - :name: {name}\n    :sid: s{name}\n" for name in names)
        for n, names in enumerate([("Ada", "Bo"), ("Cy", "Di")])
    )
    files = {f"submission_{n}/a.ipynb": RIGHT for n in (0, 1)}
    files["submission_metadata.yml"] = metadata.encode()
    _, rows = grade(files, **TERMS, extensions="student,due\nsBo,2026-03-02\n", time_zone="UTC")
    assert [*scores(rows).values()] == [14, 14, 12.6, 12.6]


def test_canvas_has_only_its_mark_and_the_days_come_from_a_file(grade):
    files = {f"{name}_{n}_1{n}_a.ipynb": RIGHT for n, name in enumerate(["a", "b_LATE"], 1)}
    files |= {"leecy_LATE_3_13_a.ipynb": RIGHT, "d_LATE_4_14_a.ipynb": RIGHT}
    run, rows = grade(files, **TERMS, extensions="student,due\nCy Lee,2026-03-03\n")
    unknown = 14, "days unknown; late"
    assert [*outcome(rows).values()] == [
        (14, "ok"),
        unknown,
        unknown,
        (14, "extension not checked"),
    ]
    assert "no times, only a LATE mark" in str(run.notices)
    assert not re.search(r"\blate\b", page(grade.out, "leecy (3)"))
    _, rows = grade(late_days="student,days\n2,1.25\nleecy (3),2\n")
    assert [*outcome(rows).values()] == [(14, "ok"), (11.2, "late"), unknown, (14, "ok")]
    feedback = zipfile.ZipFile(grade.out / "feedback.zip").read("b_2_12_feedback.ipynb")
    assert b"= 11.2" in feedback
    _, rows = grade({"b_LATE_2_22_a.ipynb": SLIP})
    assert outcome(rows)["b (2)"] == (13, "days unknown; late"), "the days were for the other one"


def test_with_no_time_nothing_is_guessed(grade):
    _, rows = grade({"ada.ipynb": RIGHT, "bo.ipynb": RIGHT}, **TERMS)
    assert set(outcome(rows).values()) == {(14, "no time of handing in")}
    assert rows["ada"]["days_late"] == ""
    grade(late_days="student,days\nbo,1\n")
    _, rows = grade({"ada.ipynb": RIGHT, "bo.ipynb": RIGHT, "cy.ipynb": RIGHT})
    assert [*outcome(rows).values()] == [(14, "ok"), (12.6, "late"), (14, "no time of handing in")]


ENGLISH = (
    "Identifier,Full name,Status,Allow submissions from,Due date,Cut-off date,Grade,Maximum Grade,"
    "Grade can be changed,Last modified (submission),Last modified (grade),Feedback comments"
)
GERMAN = "ID,Name,Status,Beginn,Fällig,Letzte,Bewertung,Bestwertung,Offen,Abgabe,Bewertet,Kommentar"
CLOCK = "11:59"
WEEK = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]


def worksheet(header, *people):
    """Each person has the days of March on which they handed in, are due, and are extended."""

    def words(day, clock):
        english = f"{WEEK[day - 1]}, {day} March 2026, {clock} PM"
        return (
            english if header == ENGLISH else f"{day}. März 2026, {int(clock[:2]) + 12}{clock[2:]}"
        )

    rows = [
        f'Participant {n},P{n} Q,"Done{f" - Until: {words(until, CLOCK)} - " if until else ""}",,'
        f'"{words(due, CLOCK)}",,,14,Yes,"{words(day, "10:00")}",-,'
        for n, (day, due, until) in enumerate(people, 1)
    ]
    return "\n".join([header, *rows, ""])


def in_moodle(*notebooks):
    return {f"P{n} Q_{n}_assignsubmission_file/a.ipynb": nb for n, nb in enumerate(notebooks, 1)}


@pytest.mark.parametrize("header", [ENGLISH, GERMAN])
def test_moodles_times_overrides_and_extensions(grade, header):
    _, rows = grade(in_moodle(*[RIGHT] * 5), **TERMS)
    assert set(statuses(rows).values()) == {"no time of handing in"}
    book = worksheet(header, (1, 1, 0), (3, 1, 0), (3, 3, 0), (4, 3, 0), (5, 3, 5))
    _, rows = grade(gradebook=book)
    assert [*outcome(rows).values()] == [
        *((14, "ok"), (11.2, "late"), (14, "ok"), (12.6, "late"), (14, "ok"))
    ]
    assert [*read_csv(grade.out / "upload.csv")[1].values()][-1].endswith("14 − 2.8 late = 11.2.")


def test_moodles_extension_survives_a_spreadsheets_dashes_and_moved_columns(grade):
    book = (
        "Identifier,Full name,Grade,Maximum Grade,Last modified (submission),Status\n"
        'Participant 1,P1 Q,,14,2026-03-03 10:00,"Done \u2013 Until: 3 March 2026, 11:59 PM"\n'
    )
    assert [*outcome(grade(in_moodle(RIGHT), gradebook=book, **TERMS)[1]).values()] == [(14, "ok")]


def test_brightspaces_times_are_to_the_minute(grade):
    times = {"Ada A": "Mar 1, 2026 1159 PM", "Bo B": "Mar 2, 2026 1200 AM"}
    files = {f"{n}-5 - {name} - {at}/a.ipynb": RIGHT for n, (name, at) in enumerate(times.items())}
    assert [*outcome(grade(files, **TERMS)[1]).values()] == [(14, "ok"), (12.6, "late")]


def test_a_moodle_time_stays_with_the_attempt_that_it_was_for(grade):
    grade(in_moodle(WEAK, SLIP), gradebook=worksheet(ENGLISH, (1, 1, 0), (1, 1, 0)))
    _, rows = grade(in_moodle(RIGHT, SLIP), **TERMS)
    assert [*outcome(rows).values()] == [(14, "no time of handing in"), (13, "ok")]
    later = worksheet(ENGLISH, (2, 1, 0), (3, 1, 0))
    _, rows = grade(gradebook=later)
    assert [*outcome(rows).values()] == [(12.6, "late"), (13, "another time in Moodle")]
    _, rows = grade(in_moodle(RIGHT, RIGHT), gradebook=later)
    assert [*outcome(rows).values()] == [(12.6, "late"), (13, "ok")]


def test_the_best_attempt_after_its_penalty_counts(grade):
    files = {on("ada", 1): WEAK, on("ada", 2): RIGHT, on("bo", 1): SLIP, on("bo", 2): RIGHT}
    files |= {on("cy", 1, "09-00-00"): RIGHT, on("cy", 1): SLIP, on("di", 1): RIGHT}
    files |= {on("di", 2): RIGHT, on("ed", 1): WEAK, on("ed", 7): RIGHT}
    _, rows = grade(files, **TERMS)
    best = [(12.6, "late"), (13, "ok"), (14, "ok"), (14, "ok"), (LOW, "ok")]
    assert [*outcome(rows).values()] == best
    assert f"Of 2 attempts at {SHEET}, number 1 counts" in page(grade.out, "bo")
    assert outcome(grade(late_percent="0")[1])["di"] == (14, "ok")
    assert [*scores(grade(due="none")[1]).values()] == [14, 14, 13, 14, 14], "the latest"


def test_a_mark_goes_with_the_attempt_that_it_was_given_for(grade):
    silent = notebook(why_scale=EXERCISES[WHY].starter)
    _, rows = grade({on("ada", 1): silent, on("ada", 2): RIGHT, on("bo", 1): RIGHT}, **TERMS)
    assert outcome(rows)["ada"] == (12.6, "late"), "only this one has an answer to be read"
    enter(grade.out, [("ada", WHY, "1", "Half of it."), ("bo", WHY, "3", "")])
    for _ in range(2):
        _, rows = grade()
        assert outcome(rows)["ada"] == (14, "ok"), "15 less 10% is less than 14"
    assert "Half of it." not in page(grade.out, "ada")
    _, rows = grade(extensions="student,due\nada,2026-03-02\n")
    assert outcome(rows)["ada"] == (15, "ok") and "Half of it." in page(grade.out, "ada")
    enter(grade.out, [("ada", WHY, "", "")])
    assert grade()[1]["ada"][WHY] == "", "a mark that was taken back stays so"


def test_an_override_counts_for_its_own_attempt_and_an_unread_answer_is_flagged(grade):
    better = notebook(why_scale="why_scale = 'The variance of a score grows with the width.'")
    files = {on("ada", 1): RIGHT, on("ada", 2): better, on("bo", 1): SLIP, on("bo", 2): RIGHT}
    grade(files, **TERMS)
    enter(grade.out, [("ada", WHY, "0", ""), ("bo", "softmax", "0", "")])
    run, rows = grade()
    assert outcome(rows) == {"ada": (14, "another attempt may score more"), "bo": (12.6, "late")}
    code = re.search(r"code (\w{8})\) could earn 15.3", run.results.students[0].advice[0])[1]
    assert "changed since marked" in grade(use=[code])[1]["ada"]["status"]
    enter(grade.out, [("ada", WHY, "3", "")])
    assert outcome(grade()[1])["ada"] == (15.3, "late")


def test_a_total_is_charged_and_an_adjustment_is_not(grade):
    pdf = on("bo", 2).replace("ipynb", "pdf")
    grade({on("ada", 1): SLIP, on("ada", 2): WEAK, pdf: b"%PDF-1.7"}, **TERMS)
    enter(grade.out, [("ada", "total", "5", ""), ("bo", "total", "10", "")])
    enter(grade.out, [("bo", "adjustment", "-2", "")])
    run, rows = grade()
    assert scores(rows) == {"ada": 5, "bo": 7} and "changed" not in rows["ada"]["status"]
    assert "10 − 1 late − 2 adjustment = 7." in page(grade.out, "bo")
    assert "These lose points both for lateness and by an adjustment: bo." in run.notices


def test_a_total_for_a_pdf_is_not_charged_for_a_notebook_that_came_later(grade):
    grade({on("ada", 1): RIGHT, on("bo", 1).replace("ipynb", "pdf"): b"%PDF-1.7"}, **TERMS)
    enter(grade.out, [("bo", "total", "6", "")])
    grade()
    run, rows = grade({on("bo", 2): RIGHT})
    assert outcome(rows)["bo"] == (6, "total changed since marked")
    assert "Clear them to count the notebook" in run.results.students[1].advice[0]
    with open_log(grade.out / "marks.sqlite") as log, log.transaction():  # "Keep these points"
        log.set(Markable(run.results).aimed(log.mark(("bo", "total"))), "Ann", on_page=True)
    assert outcome(grade()[1])["bo"] == (6, "ok")
    enter(grade.out, [("bo", "total", "16", "")])
    assert outcome(grade()[1])["bo"] == (14.4, "late"), "new points are for the notebook"


@pytest.mark.parametrize(("option", "column"), [("extensions", "due"), ("late_days", "days")])
def test_an_edited_sheet_is_not_passed_over_in_silence(grade, tmp_path, option, column):
    def reminders(**options):
        return [notice for notice in grade(**options)[0].notices if "has changed" in notice]

    grade({on("ada", 2): RIGHT}, **TERMS, **{option: f"student,{column}\n"})
    assert not reminders()
    row = {"due": "ada,2026-03-02", "days": "ada,0"}[column]
    path = written(tmp_path / f"{option}.csv", f"student,{column}\n{row}\n")
    assert f"give it to --{option.replace('_', '-')} again" in reminders()[0]
    assert not reminders(**{option: path}) and scores(grade()[1]) == {"ada": 14}
