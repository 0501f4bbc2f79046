"""Fills the totals into a gradebook, and says what the instructor should know before uploading."""

import html
from collections import defaultdict

from course_kit.files import assumed_encoding
from course_lib.errors import CourseError
from course_tools.grading.intake.canvas import ANONYMOUS
from course_tools.grading.intake.roster import Match
from course_tools.grading.lms.gradebook import END_OF_LINE, Gradebook
from course_tools.grading.marks.scores import unmarked
from course_tools.grading.records import Results
from course_tools.grading.reports.lateness import lateness_lines
from course_tools.grading.spreadsheet import Spreadsheet, as_text, fold, parse_amount
from course_tools.grading.wording import counted, listed, number

_LISTS = {
    "flagged": "Filled in, but look at these before you upload",
    "unmatched": "Handed in, but not matched to anyone in {book}, so not filled in",
    "contested": "With two submissions, so left as they were",
    "unknown": "Unknown, so left as they were; they may be in a group, which --groups would tell",
    "absent": "In {book}, but nothing of theirs was found, so left as they were",
    "no score": "Without a score, so left as they were",
    "excused": "Excused, so left as they were",
    "locked": "The LMS takes no grade for these, so left as they were",
    "replaced": "Had another grade, now replaced",
}


def points_possible(book: Gradebook, given: float | None, scale: bool) -> float | None:
    possible = given or parse_amount(book.possible, book.table.delimiter)
    if scale and not possible:
        raise CourseError(
            f"{book.name} does not say how many points {book.table.header[book.grade]!r} is worth. "
            "How many is it? Give --points-possible, or --no-scale to enter the points as they are."
        )
    return possible


def fill(
    book: Gradebook,
    results: Results,
    matches: dict[str, Match],
    possible: float | None,
    scale: bool,
) -> tuple[Spreadsheet, list[str]]:
    if any(
        s.layout == "canvas" and s.student.startswith(f"{ANONYMOUS} (") for s in results.students
    ):
        raise CourseError(
            "This is an anonymous download, whose numbers are not in any gradebook, and Canvas "
            "imports no grades while they are anonymous. Enter them in SpeedGrader, or turn off "
            "anonymous grading, download again and grade that into a new folder."
        )
    out_of = _out_of(results, possible)
    factor = possible / out_of if scale and possible and out_of else 1.0
    owners = {person.id: s for s in results.students for person in matches[s.student].people}
    contested = {person for match in matches.values() for person in match.contested}
    has_unknown_members = not all(match.is_whole for match in matches.values())
    marks = results.marks_by_student()
    comma = "," in book.possible[-3:] or ("." not in book.possible and book.table.delimiter == ";")
    lists: dict[str, list[str]] = defaultdict(list)
    lists["unmatched"] = [s.label for s in results.students if not matches[s.student].people]
    for person, row in book.people:
        student, before = owners.get(person.id), row[book.grade].strip()
        if fold(before) == "ex":
            lists["excused"].append(person.name)
        elif person in contested:
            lists["contested"].append(person.label)
        elif student is None:
            lists["unknown" if has_unknown_members else "absent"].append(person.label)
        elif student.total is None:
            lists["no score"].append(student.label)
        elif person.id in book.locked or (book.layout, fold(before)) == ("canvas", "n/a"):
            lists["locked"].append(person.label)
        else:
            # A total that was entered whole is out of everything, marked or not.
            share = factor * min(1, out_of / (student.max or 1)) if scale else 1
            grade = number(student.total * share)
            if possible and float(grade) > possible and book.layout in ("moodle", "brightspace"):
                lists["above"].append(f"{person.name} ({grade})")
            if parse_amount(before, book.table.delimiter) not in (None, float(grade)):
                lists["replaced"].append(f"{person.name} (had {before})")
            row[book.grade] = grade.replace(".", ",") if comma else grade
            if book.comments is not None and not row[book.comments].strip():
                own = marks[student.student]
                said = [f"{m.exercise}: {m.comment}" for m in own.values() if m.comment]
                said += lateness_lines(student, own) if student.penalty else []
                row[book.comments] = as_text(html.escape(" ".join(said), quote=False))
            lists["filled"].append(person.name)
            if student.flags and student.label not in lists["flagged"]:
                lists["flagged"].append(student.label)
    if lists["above"]:
        fate = "Moodle would skip" if book.layout == "moodle" else "Brightspace may cut down"
        raise CourseError(
            f"{fate} the grades above the maximum of {number(possible)}: {listed(lists['above'])}. "
            "Raise the maximum and export again, lower these grades, or leave out --no-scale."
        )

    lines = [
        f"Filled {counted(len(lists['filled']), 'grade')} into {book.table.header[book.grade]!r}."
    ]
    if encoding := book.table.assumed_encoding:
        lines.append(assumed_encoding(book.name, encoding))
    if factor != 1:
        lines.append(
            f"Scaled from {number(out_of)} points to the gradebook's {number(possible)}; "
            "--no-scale enters the points as they are."
        )
    if waiting := sum(map(len, unmarked(results).values())):
        lines.append(f"Not final: no mark yet for {counted(waiting, 'written answer')}.")
    for kind, heading in _LISTS.items():
        if names := lists[kind]:
            lines.append(f"{heading.format(book=book.name)} ({len(names)}): {'; '.join(names)}")
    return _only_what_was_asked_for(book), lines


def _only_what_was_asked_for(book: Gradebook) -> Spreadsheet:
    """Another assignment's column would be uploaded too, and undo any newer grades in it."""
    table = book.table
    header = [at if isinstance(at, str) else table.header[at] for at in book.kept]
    rows = [
        [row[at] if isinstance(at, int) else "#" * (at == END_OF_LINE) for at in book.kept]
        for row in table.rows
        if "".join(row).strip()
    ]
    has_semicolons = table.delimiter == ";" and book.layout in ("canvas", "moodle")
    return Spreadsheet(header, rows, ";" if has_semicolons else ",")


def _out_of(results: Results, possible: float | None) -> float:
    """One denominator for the whole class, or a skipped question would raise a student's share."""
    if possible == results.full_marks:
        return possible
    return sum(
        exercise.points
        for exercise in results.exercises()
        if not exercise.written
        or any(s.points[exercise.name] is not None for s in results.students)
    )
