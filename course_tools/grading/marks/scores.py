"""From judged answers and entered marks to each student's total, status and row of `grades.csv`."""

from course_tools.grading.records import (
    ADJUSTMENT,
    ANOTHERS_PAPER,
    TOTAL,
    Lateness,
    Mark,
    Results,
    Student,
)
from course_tools.grading.spreadsheet import Spreadsheet, as_text


def add_up(results: Results, doubted: set[str]) -> None:
    """Fill in points, totals and statuses. The `doubted` have a problem in a file of marks."""
    marks = results.marks_by_student()
    due = [sheet.name for sheet in results.worksheets]
    for student in results.students:
        student.overridden = [name for name in due if _override(marks[student.student], name)]
    finished = {
        exercise.name
        for sheet in results.worksheets
        for exercise in sheet.exercises
        if exercise.written and _all_marked(results, marks, sheet.name, exercise.name)
    }
    for student in results.students:
        own = marks[student.student]
        _total(student, results, own, finished)
        if student.files or student.overridden:
            missing = [s for s in due if s not in student.files and s not in student.overridden]
            student.flags += [f"missing {sheet}" for sheet in missing]
        if student.overridden and ANOTHERS_PAPER in student.flags:
            student.flags.remove(ANOTHERS_PAPER)
        for result in student.results:
            is_settled = result.sheet in student.overridden or _points(own, result.name) is not None
            if result.doubt and not is_settled:
                reason = student.reasons.get(result.name)
                student.flags.append(f"check {result.name}" + (f" ({reason})" if reason else ""))
                student.advice.append(result.doubt)
        student.flags += [f"{name} changed since marked" for name in own if own[name].changed]
        student.flags += [f"two marks for {name}" for name in own if own[name].conflict]
        if student.student in doubted:
            student.flags.append("problem in marks.csv")
        if student.late:
            student.flags.append("late")
        student.flags = list(dict.fromkeys(student.flags))
        student.status = "; ".join(student.flags) or "ok"


def _points(marks: dict[str, Mark], name: str) -> float | None:
    return marks[name].points if name in marks else None


def _override(marks: dict[str, Mark], sheet: str) -> Mark | None:
    """The mark that stands for this whole worksheet: a total that covers it, or its own."""
    if _points(marks, TOTAL) is not None and sheet in marks[TOTAL].sheets:
        return marks[TOTAL]
    return None if _points(marks, sheet) is None else marks[sheet]


def _all_marked(
    results: Results, marks: dict[str, dict[str, Mark]], sheet: str, question: str
) -> bool:
    marked = [_points(marks[s.student], question) is not None for s in results.students]
    return any(marked) and all(
        is_marked or sheet in student.overridden or not student.answered(question)
        for student, is_marked in zip(results.students, marked, strict=True)
    )


def _total(student: Student, results: Results, marks: dict[str, Mark], finished: set[str]) -> None:
    """Once a question is `finished`, no answer to it is a 0, or skipping it would lower `max`."""
    skipped = [name for name in finished if not student.answered(name)]
    entered = dict.fromkeys(skipped if student.results else (), 0.0)
    entered |= {name: mark.points for name, mark in marks.items() if mark.points is not None}
    judged = {result.name: result.score for result in student.results}
    student.points, student.subtotals, student.max = {}, {}, 0
    parts: dict[str, float | None] = {}  # of the total, by worksheet or by override
    for sheet in results.worksheets:
        points = {
            each.name: entered.get(each.name, None if each.written else judged.get(each.name))
            for each in sheet.exercises
        }
        student.points |= points
        whole = _override(marks, sheet.name)
        counted = (e for e in sheet.exercises if whole or not e.written or e.name in entered)
        student.max = round(student.max + sum(exercise.points for exercise in counted), 2)
        given = [each for each in points.values() if each is not None]
        subtotal = round(sum(given), 2) if given or sheet.name in student.files else None
        parts[whole.exercise if whole else sheet.name] = whole.points if whole else subtotal
        if whole:
            subtotal = whole.points if len(whole.sheets) < 2 else None
        student.subtotals[sheet.name] = subtotal
    if known := [part for part in parts.values() if part is not None]:
        student.penalty = round(sum(lost for _, _, lost in penalties(student, marks)), 2)
        student.total = round(max(sum(known) - student.penalty + entered.get(ADJUSTMENT, 0), 0), 2)


def penalties(student: Student, marks: dict[str, Mark]) -> list[tuple[str, float, float]]:
    """For each part of the total: the worksheet whose lateness counts, its points, and the loss.

    One total for several worksheets loses the least of their shares.
    """
    parts: dict[str, list[str]] = {}
    for sheet in student.subtotals:
        whole = _override(marks, sheet)
        parts.setdefault(whole.exercise if whole else sheet, []).append(sheet)
    found = []
    for part, sheets in parts.items():
        share, sheet = min((student.lateness.get(s, Lateness()).share, s) for s in sheets)
        points = (marks[TOTAL].points if part == TOTAL else student.subtotals[sheet]) or 0
        found.append((sheet, points, round(points * share, 2)))
    return found


def unmarked(results: Results) -> dict[str, list[str]]:
    """For each written question, the students whose answer to it awaits a mark."""
    return {
        exercise.name: [
            student.student
            for student in results.students
            if student.answered(exercise.name)
            and student.points[exercise.name] is None
            and sheet.name not in student.overridden
        ]
        for sheet in results.worksheets
        for exercise in sheet.exercises
        if exercise.written
    }


def grades_table(results: Results, delimiter: str) -> Spreadsheet:
    """A row for each person: a team's is repeated for each member who is known."""
    names = [exercise.name for exercise in results.exercises()]
    sheets = [sheet.name for sheet in results.worksheets] if len(results.worksheets) > 1 else []
    has_teams = any(student.members for student in results.students)
    late = ["days_late", "late_penalty"] * any(student.lateness for student in results.students)
    header = ["student", "status", "total", "max", *names, *sheets, *late, *["team"] * has_teams]
    table = Spreadsheet(header, [], delimiter)
    for student in results.students:
        points = [student.total, student.max, *student.points.values()]
        points += [student.subtotals[sheet] for sheet in sheets]
        if late:
            days = [each.days for each in student.lateness.values()]
            points += [
                None if None in days else max(filter(None, days), default=0),
                student.penalty,
            ]
        team = [as_text(student.student) if student.members else ""] * has_teams
        for name in student.members or [student.student]:
            table.rows.append([as_text(name), student.status, *map(table.number, points), *team])
    return table
