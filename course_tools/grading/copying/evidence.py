"""Looks for copying in a graded class, once for each state of its answers."""

from contextlib import suppress
from pathlib import Path

import msgspec

from course_kit.stored import DamagedError, read_stored
from course_tools.grading.copying.answers import Answers, text_of
from course_tools.grading.copying.course_text import course_text, files_read
from course_tools.grading.copying.findings import VERSION, Findings
from course_tools.grading.copying.pairs import shared_work
from course_tools.grading.copying.verbatim import verbatim
from course_tools.grading.folder import GradeFolder
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.submissions import Course
from course_tools.grading.records import Results, Student

STORED = ".state/copying.json"
SHOWN = 200  # side by side, of each kind
_ONE_PERSON = ("may be one student", "one id has two names", "two submissions for one student")


def findings_for(folder: GradeFolder, results: Results, course: Course) -> Findings:
    """Marks have no bearing on them, so a run that only adds marks reads the stored ones."""
    digest, stored = _digest(results), stored_findings(folder)
    if stored and stored.digest == digest:
        return stored
    findings = find_copying(results, course)
    findings.digest = digest
    folder.write(STORED, msgspec.json.encode(findings))
    return findings


def stored_findings(folder: GradeFolder) -> Findings | None:
    with suppress(FileNotFoundError, DamagedError):
        return read_stored(folder.path / STORED, Findings, VERSION)
    return None


def find_copying(results: Results, course: Course) -> Findings:
    students = [student for student in results.students if student.results]
    names, sheets = [student.student for student in students], []
    for sheet in results.worksheets if students else ():
        text = course_text(*course[sheet.name])
        sheets.append(
            [Answers(each, text, [text_of(s, each) for s in students]) for each in sheet.exercises]
        )
    groups = shared_work(names, sheets, lambda a, b: _belong_together(students[a], students[b]))
    references = verbatim(names, [each for own in sheets for each in own])
    findings = Findings(references=references, groups=groups)
    for at, finding in (*enumerate(findings.references), *enumerate(findings.pairs)):
        finding.exercises = [likeness.exercise for likeness in finding.likenesses]
        finding.likenesses *= at < SHOWN
    return findings


def _belong_together(first: Student, second: Student) -> bool:
    """Whether they are of one team, or may be one person under two names."""
    is_named = any(second.student in advice for advice in _doubts_of_identity(first))
    return is_named or not set(first.members).isdisjoint(second.members)


def _doubts_of_identity(student: Student) -> list[str]:
    is_doubted = any(flag.startswith(_ONE_PERSON) for flag in student.flags)
    return student.advice if is_doubted else []


def _digest(results: Results) -> str:
    answers = [
        (s.student, s.members, _doubts_of_identity(s), s.code, [r.text for r in s.results])
        for s in results.students
    ]
    sheets = {sheet.name: [each.name for each in sheet.exercises] for sheet in results.worksheets}
    paths = [*files_read(sheets), *sorted(Path(__file__).parent.glob("*.py"))]
    files = [
        (found.st_size, found.st_mtime_ns) for found in map(Path.stat, filter(Path.exists, paths))
    ]
    return digest_of(msgspec.msgpack.encode([answers, sheets, files]))
