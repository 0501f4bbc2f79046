"""From judged answers and entered marks to each student's total, status and row of `grades.csv`."""

from collections import Counter

from course_tools.grading.records import ADJUSTMENT, TOTAL, Exercise, Mark, Results, Student
from course_tools.grading.spreadsheet import Spreadsheet, as_text


def add_up(results: Results, doubted: set[str]) -> None:
    """Fill in points, totals and statuses. The `doubted` have a problem in `marks.csv`."""
    marks = results.marks_by_student()
    exercises = list(results.exercises())
    graded = [student for student in results.students if student.files]
    handed_in = Counter(sheet for student in graded for sheet in student.files)
    # One stray worksheet must not put a flag on everyone who rightly left it out.
    due = [sheet for sheet, count in sorted(handed_in.items()) if 2 * count > len(graded)]
    finished = {each.name for each in exercises if each.written and _all_marked(results, each.name)}
    for student in results.students:
        own = marks[student.student]
        _total(student, exercises, own, finished)
        if student.files:
            student.flags += [f"missing {sheet}" for sheet in due if sheet not in student.files]
        student.flags += [f"check {result.name}" for result in student.results if result.doubt]
        student.flags += [f"{name} changed since marked" for name in own if own[name].changed]
        if student.student in doubted:
            student.flags.append("problem in marks.csv")
        if student.late:
            student.flags.append("late")
        student.flags = list(dict.fromkeys(student.flags))
        student.status = "; ".join(student.flags) or "ok"


def _all_marked(results: Results, question: str) -> bool:
    marked = {m.student for m in results.marks if m.exercise == question and m.points is not None}
    whole = {m.student for m in results.marks if m.exercise == TOTAL and m.points is not None}
    answered = {s.student for s in results.students if (r := s.result(question)) and r.text}
    return bool(marked) and answered <= marked | whole


def _total(
    student: Student, exercises: list[Exercise], marks: dict[str, Mark], finished: set[str]
) -> None:
    """Once a question is `finished`, no answer to it is a 0, or skipping it would lower `max`."""
    skipped = [name for name in finished if not ((r := student.result(name)) and r.text)]
    entered = dict.fromkeys(skipped if student.results else (), 0.0)
    entered |= {name: mark.points for name, mark in marks.items() if mark.points is not None}
    judged = {result.name: result.score for result in student.results}
    student.points = {
        each.name: entered.get(each.name, None if each.written else judged.get(each.name))
        for each in exercises
    }
    counted = (e for e in exercises if not e.written or e.name in entered or TOTAL in entered)
    student.max = round(sum(exercise.points for exercise in counted), 2)
    points = [points for points in student.points.values() if points is not None]
    if points or student.results or TOTAL in entered:
        total = entered.get(TOTAL, sum(points)) + entered.get(ADJUSTMENT, 0)
        student.total = round(max(total, 0), 2)


def unmarked(results: Results) -> dict[str, list[str]]:
    """For each written question, the students whose answer to it awaits a mark."""
    return {
        exercise.name: [
            student.student
            for student in results.students
            if (result := student.result(exercise.name))
            and result.text
            and student.points[exercise.name] is None
            and student.max < results.full_marks
        ]
        for exercise in results.exercises()
        if exercise.written
    }


def grades_table(results: Results, delimiter: str) -> Spreadsheet:
    names = [exercise.name for exercise in results.exercises()]
    table = Spreadsheet(["student", "status", "total", "max", *names], [], delimiter)
    for student in results.students:
        points = [student.total, student.max, *student.points.values()]
        table.rows.append([as_text(student.student), student.status, *map(table.number, points)])
    return table
