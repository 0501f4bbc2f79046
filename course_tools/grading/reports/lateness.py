"""What a student is told about their deadline, with the sum that leads to their total."""

from course_tools.grading.marks.scores import penalties
from course_tools.grading.records import ADJUSTMENT, Lateness, Mark, Student
from course_tools.grading.wording import counted, number


def lateness_lines(student: Student, marks: dict[str, Mark]) -> list[str]:
    parts, lines = penalties(student, marks), []
    for sheet, points, lost in parts:
        if (late := student.lateness.get(sheet)) and (late.days or late.extended):
            lines.append(f"{sheet}: " * (len(parts) > 1) + _line(late, points, lost))
    if student.late and not any(late.days for late in student.lateness.values()):
        lines.append("Handed in late.")
    if student.penalty:
        terms = f"{number(sum(points for _, points, _ in parts))} − {number(student.penalty)} late"
        change = marks[ADJUSTMENT].points or 0 if ADJUSTMENT in marks else 0
        terms += f" {'−' if change < 0 else '+'} {number(abs(change))} adjustment" * bool(change)
        is_cut = sum(points for _, points, _ in parts) - student.penalty + change < -0.005
        result = "is below 0, so the total is 0" if is_cut else f"= {number(student.total)}"
        lines.append(f"{terms} {result}.")
    return lines


def _line(late: Lateness, points: float, lost: float) -> str:
    handed_in = f"Handed in on {late.handed_in}" if late.handed_in else "Handed in"
    if not late.days:
        within = f" {handed_in}, in time." * (late.days == 0)
        return f"You had an extension until {late.due}.{within}"
    deadline = f" for {'your extended' if late.extended else 'the'} deadline of {late.due}"
    grace = f", after {counted(late.grace, 'minute')} of grace" * bool(late.grace)
    line = f"{handed_in}: {counted(late.days, 'day')} late{deadline * bool(late.due)}{grace}."
    if late.share:
        line += (
            f" At {number(late.percent)}% for each started day, that takes "
            f"{number(100 * late.share)}% of {number(points)}, or {counted(lost, 'point')}."
        )
    return line
