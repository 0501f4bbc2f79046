"""Flags that a marker has looked into. Accepting one says that the grade is right as it is."""

from course_tools.grading.marks.log import MarkLog
from course_tools.grading.marks.markable import Markable
from course_tools.grading.records import FLAG, TOTAL, Results

# With one of these, no grade reaches the LMS, however right it is.
_UNMATCHED = (
    "anonymous",
    "another group's name",
    "another name in the gradebook",
    "not in that group",
    "not in the gradebook",
    "two submissions for one student",
)


def drop_accepted(results: Results, markable: Markable, log: MarkLog) -> None:
    """For the flags on who handed in what. Those on single answers are settled with a mark."""
    marks = results.marks_by_student()
    for student in (student for student in results.students if student.flags):
        student.acceptable = [flag for flag in student.flags if flag not in _UNMATCHED]
        wholes = (marks[student.student].get(name) for name in (TOTAL, *markable.sheets))
        if student.files or any(mark and mark.points is not None for mark in wholes):
            work = markable.work_of(student.student)
            for flag in student.acceptable:
                mark = log.mark((student.student, FLAG + flag))
                if mark.points is not None and mark.answer == work:
                    student.flags = [other for other in student.flags if other != flag]
