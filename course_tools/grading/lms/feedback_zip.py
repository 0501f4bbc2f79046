"""`feedback.zip`, named so that Canvas's re-upload or Moodle's feedback import takes it."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from course_kit.checking.feedback.cards import as_text, headline
from course_tools.grading.intake.canvas import ANONYMOUS
from course_tools.grading.intake.owners import TEAM_WORD, Person
from course_tools.grading.intake.roster import Match
from course_tools.grading.intake.submissions import Submission
from course_tools.grading.marks.rubric import itemised
from course_tools.grading.records import ADJUSTMENT, TOTAL, Mark, Results, Student
from course_tools.grading.reports.lateness import lateness_lines
from course_tools.grading.wording import listed, number


def feedback_zip(
    results: Results,
    pages: dict[str, bytes],
    submissions: list[Submission],
    matches: dict[str, Match],
    has_moodles_ids: bool,
) -> tuple[bytes, list[str]]:
    """The zip, and notices about whom it leaves out."""
    marks, left_out = results.marks_by_student(), []
    is_for_an_lms = any(student.layout in ("canvas", "moodle") for student in results.students)
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        for student, submission in zip(results.students, submissions, strict=True):
            match, content = matches[student.student], pages[student.student]
            if student.layout == "canvas":
                names = _for_canvas(submission)
                content = _notebook(results, student, marks[student.student])
            elif student.layout == "moodle" or has_moodles_ids:
                people = match.people if has_moodles_ids else _as_moodle_named(submission, match)
                names = [*map(_for_moodle, people)]
            else:
                names = [] if is_for_an_lms else [PurePosixPath(student.feedback).name]
            left_out += [] if names else [student.student]
            for name in names:
                archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, compresslevel=1)
    notices = (
        [f"Not in feedback.zip, as their place in the LMS is in doubt: {listed(left_out)}."]
        if left_out
        else []
    )
    if not has_moodles_ids and any(student.layout == "moodle" for student in results.students):
        notices.append(
            "If students worked in teams, give --gradebook before you upload feedback.zip: Moodle "
            "numbers teams and people alike."
        )
    return data.getvalue(), notices


def _for_canvas(submission: Submission) -> list[str]:
    """Canvas takes the first two numbers in the name for the user's and the attachment's."""
    named = submission.owner.named
    from_canvas = [a for a in submission.attempts if any(file.attachment for file in a.files)]
    current = (from_canvas or submission.attempts)[-1]
    files = sorted((file for file in current.files if file.attachment), key=lambda f: not f.sheets)
    name = (
        named.name if named.name == ANONYMOUS else re.sub(r"[\W\d_]", "", named.name) or "student"
    )
    return [f"{name}_{named.id}_{file.attachment}_feedback.ipynb" for file in files[:1]]


def _as_moodle_named(submission: Submission, match: Match) -> list[Person]:
    """Nobody for a team, whose number Moodle would take for some student's."""
    named = submission.owner.named
    return [] if not named.id or match.is_team or TEAM_WORD.search(named.name) else [named]


def _for_moodle(person: Person) -> str:
    name = re.sub(r"[\W_]+", " ", person.name).strip() or "Participant"
    return f"{name}_{person.id}_assignsubmission_file/feedback.html"


def _notebook(results: Results, student: Student, marks: dict[str, Mark]) -> bytes:
    """Canvas shows the file under the name of the student's own, so it has to be a notebook too."""
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": text}
        for text in _paragraphs(results, student, marks)
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}  # or Jupyter asks
    return json.dumps(
        {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    ).encode()


def _paragraphs(results: Results, student: Student, marks: dict[str, Mark]) -> Iterator[str]:
    score = (
        "no score yet"
        if student.total is None
        else f"{number(student.total)} of {number(student.max)}"
    )
    said = [*student.remarks, *lateness_lines(student, marks)]
    for name in (TOTAL, ADJUSTMENT, *(sheet.name for sheet in results.worksheets)):
        if mark := marks.get(name):
            said.append(f"From your instructor, {name}: {number(mark.points)} {mark.comment}")
    yield f"# Feedback: {score}\n\n{_quoted(*said)}"
    for exercise in results.exercises():
        name, points = exercise.name, student.points[exercise.name]
        result, mark = student.result(name), marks.get(name)
        if not (result or mark):
            continue
        earned = (
            "to be marked" if points is None else f"{number(points)} of {number(exercise.points)}"
        )
        said = []
        if result and (result.text or points != exercise.points or result.passed):
            said = [
                result.text or as_text(result).removeprefix(headline(result)).strip(),
                student.notes.get(name, ""),
            ]
        for item, is_ticked in itemised(mark, results.rubrics.get(name, [])) if mark else ():
            out_of = f" of {number(item.worth)}" * (item.worth > 0)
            said.append(f"({number(item.worth * is_ticked)}{out_of}) {item.text}")
        if mark and (mark.comment or not exercise.written):
            said.append(f"From your instructor: {mark.comment or earned}")
        code = (
            student.code.get(name, "")
            if result and not result.text and points != exercise.points
            else ""
        )
        yield f"## `{name}`: {earned}\n\n{_quoted(*said)}\n\n{_fenced(code, 'python')}"


def _quoted(*paragraphs: str) -> str:
    """As a block that wraps, and in which nothing that a student wrote is read as markup."""
    text = "\n\n".join(filter(None, paragraphs))
    escaped = re.sub(r"[&<>$\\*_`\[\]\n]", lambda found: f"&#{ord(found[0])};", text)
    return f'<pre style="white-space: pre-wrap">{escaped}</pre>' if text else ""


def _fenced(code: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}" if code else ""
