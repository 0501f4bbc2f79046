"""Opens a grade folder of format 1. Its marks are taken over by `Marking`."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from course_tools.grading.assignment import Assignment
from course_tools.grading.intake.archives import FileLimits, digest_of
from course_tools.grading.intake.owners import Layout, Owner, Person
from course_tools.grading.intake.submissions import Attempt, Course, File, Submission
from course_tools.grading.records import FORMAT, Results
from course_tools.grading.state import Class
from course_tools.sandbox.limits import Limits

NOTICE = (
    "This grade folder has been upgraded, with all its marks. It held only the notebooks' code: to "
    "find written answers in Markdown cells too, grade the download again."
)


class _File(File):
    attempt: str = ""
    late: bool = False


class _Submission(Struct):
    student: str
    layout: Layout
    id: str
    files: list[_File]


class OldClass(Struct):
    format: int
    seed: int
    worksheets: list[str] = []
    delimiter: str = ","
    submissions: list[_Submission] = []
    ignored: list[str] = []
    limits: Limits = Limits()
    file_limits: FileLimits = FileLimits()


def upgraded(old: OldClass, last: Results | None) -> Class:
    submissions = [_submission(each) for each in old.submissions]
    state = Class(FORMAT, old.seed, old.worksheets, old.delimiter, submissions, old.ignored)
    state.limits, state.file_limits = old.limits, old.file_limits
    state.due = [sheet.name for sheet in last.worksheets] if last else []
    return state


def _submission(old: _Submission) -> Submission:
    """Format 1 kept only what still counted, so a Canvas user's files are of one attempt."""
    by_stamp = defaultdict(list)
    for file in old.files:
        same = [each.attempt for each in old.files if each.late == file.late]
        is_canvas = old.layout == "canvas" and file.attempt
        by_stamp[max(same) if is_canvas else file.attempt].append(file)
    attempts = [
        Attempt(
            [_file(file, old.layout) for file in files], stamp, any(file.late for file in files)
        )
        for stamp, files in sorted(by_stamp.items(), key=lambda item: item[0] or "~")
    ]
    name = old.student.removesuffix(f"({old.id})").strip()
    return Submission(old.student, Owner(Person(name, old.id), old.layout), attempts)


def _file(old: _File, layout: Layout) -> File:
    file = File(**{name: getattr(old, name) for name in File.__struct_fields__})
    file.attachment = old.attempt.lstrip("0") if layout == "canvas" else ""
    file.digest = digest_of(repr(file.cells).encode()) if file.cells else ""
    return file


def as_it_was_graded(last: Results, course: Course) -> Assignment:
    """Format 1 kept no keys, so today's are cut down to the exercises and points that it lists."""
    assignment = Assignment(seed=last.seed)
    known = [sheet for sheet in last.worksheets if sheet.name in course]
    list(assignment.fix([sheet.name for sheet in known], course, last.seed, update=False))
    for listed in known:
        points = {exercise.name: exercise.points for exercise in listed.exercises}
        sheet, keys = assignment.sheets[listed.name]
        keys = [
            replace(
                key, groups={g: p * (points[key.name] / key.points) for g, p in key.groups.items()}
            )
            for key in keys
            if key.name in points
        ]
        assignment.sheets[listed.name] = replace(sheet, exercises=[k.name for k in keys]), keys
    return assignment
