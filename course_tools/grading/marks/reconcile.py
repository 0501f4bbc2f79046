"""`marks.csv`: the instructor's points, comments and overrides.

The file is theirs. Rows are added for new answers, but no cell that they filled is rewritten, and
a file with a problem in it is not touched at all.
"""

import hashlib
import re
from dataclasses import dataclass, field

from course_lib.errors import CourseError
from course_tools.grading.records import ADJUSTMENT, TOTAL, Mark, Results, Student
from course_tools.grading.spreadsheet import (
    Row,
    Spreadsheet,
    as_text,
    fold,
    parse_number,
    read_table,
)
from course_tools.grading.wording import counted, listed, number
from course_tools.stored import require_known_version

VERSION = 1
COLUMNS = ["student", "exercise", "points", "comment", "max", "answer", "note", "ref"]
CHANGED = (
    "The answer has changed since it was marked. Change the points, or clear ref to keep them."
)
# The format's version, then digests of whose row it is and of the answer that it showed.
_REF = re.compile(r"v(\d{1,6})-(\w+)-(\w+)")

Place = tuple[str, str]  # a student and an exercise


@dataclass
class Marking:
    table: Spreadsheet  # to write back, if there are no problems
    marks: list[Mark] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    doubted: set[str] = field(default_factory=set)  # the students whom the problems concern
    notices: list[str] = field(default_factory=list)


def read_marks(
    data: bytes | None, delimiter: str = ",", encoding: str | None = None
) -> Spreadsheet:
    """The instructor's sheet, with any of our columns that they deleted put back."""
    if data is None:
        return Spreadsheet(list(COLUMNS), [], delimiter)
    table = read_table(
        data, "marks.csv", lambda row, _: set(COLUMNS[:3]) <= set(map(fold, row)), encoding
    )
    if table is None:
        raise CourseError(
            "marks.csv has no row of headings with student, exercise and points. Put them back, or "
            "move the file away to have it written again with the marks of the last run."
        )
    for heading in COLUMNS:
        if [fold(cell) for cell in table.header].count(heading) > 1:
            raise CourseError(f"marks.csv has two columns headed {heading}; rename one.")
        if table.column(heading) is None:
            width = len(table.header)
            table.header.append(heading)
            for row in table.rows:
                row.insert(width, "")
    ref = table.column("ref") or 0
    versions = [int(found[1]) for row in table.rows if (found := _REF.fullmatch(row[ref].strip()))]
    require_known_version("marks.csv", max(versions, default=0), VERSION)
    return table


def apply_marks(
    table: Spreadsheet, results: Results, previous: list[Mark], *, lost: bool
) -> Marking:
    """Check what was entered against this batch. `lost` says that the file was missing."""
    return _Reconciler(table, results, previous).run(lost)


class _Reconciler:
    def __init__(self, table: Spreadsheet, results: Results, previous: list[Mark]) -> None:
        self.table = table
        self.marking = Marking(Spreadsheet(table.header, [], table.delimiter))
        self.at = {heading: table.column(heading) or 0 for heading in COLUMNS}
        self.previous = {(mark.student, mark.exercise): mark for mark in previous}
        self.students = {student.student: student for student in results.students}
        self.written = [exercise.name for exercise in results.exercises() if exercise.written]
        self.most = {exercise.name: exercise.points for exercise in results.exercises()}
        self.most |= dict.fromkeys((TOTAL, ADJUSTMENT), results.full_marks)
        self.exercises = {fold(name): name for name in self.most}
        self.names: dict[str, list[str]] = {}
        for name in self.students:
            self.names.setdefault(fold(name), []).append(name)
        self.digests = {_digest(name): name for name in self.students}
        self.marks: dict[Place, Mark] = {}
        self.rows: dict[Place, Row] = {}
        self.unclear: set[Place] = set()

    def run(self, lost: bool) -> Marking:
        for line, row in enumerate(self.table.rows, self.table.first_row):
            try:
                self.read_row(list(row))
            except CourseError as problem:
                self.marking.problems.append(f"marks.csv, row {line}: {problem}")
        self.recover(lost)
        for name in self.written:
            answered = [(s, r) for s in self.students.values() if (r := s.result(name))]
            for student, _ in sorted(answered, key=lambda pair: not pair[1].text):
                self.row_for((student.student, name))
        for place, row in self.rows.items():
            self.describe(place, row)
        self.marking.marks = list(self.marks.values())
        return self.marking

    def read_row(self, row: Row) -> None:
        cell = {heading: row[index].strip() for heading, index in self.at.items()}
        if fold(cell["student"]) == "student" and fold(cell["points"]) == "points":
            return  # two markers' files, pasted one under the other
        if cell["student"].startswith("#") and not cell["exercise"]:
            self.marking.table.rows.append(row)
            return
        ref = _REF.fullmatch(cell["ref"])
        name = self.find_student(row[self.at["student"]], ref[2] if ref else "")
        exercise = self.exercises.get(fold(cell["exercise"]))
        entered = cell["points"] or cell["comment"]
        own_cells = any(text.strip() for i, text in enumerate(row) if i not in self.at.values())
        if name is None or exercise is None:
            place = (name or cell["student"].removeprefix("'"), cell["exercise"])
            if entered and place in self.previous:  # since left out by --worksheet or --forget
                self.marks[place] = self.previous[place]
            elif entered and name is None:
                raise CourseError(f"there is no student {cell['student']!r} in this class.")
            elif entered:
                self.marking.doubted.add(place[0])
                raise CourseError(f"there is no exercise {cell['exercise']!r} in this batch.")
            if entered or own_cells:
                self.marking.table.rows.append(row)
            return
        place = (name, exercise)
        if self.rows.setdefault(place, row) is row or entered or own_cells:
            self.marking.table.rows.append(row)
        if not entered:
            return
        try:
            points = self.read_points(cell, place, spilt=any(row[len(self.table.header) :]))
        except CourseError:
            self.unclear.add(place)
            self.marking.doubted.add(name)
            raise
        mark = self.marks.setdefault(place, Mark(name, exercise, None))
        if cell["comment"] not in mark.comment:
            mark.comment = f"{mark.comment}\n{cell['comment']}".strip()
        if points is not None:
            self.rows[place] = row
            mark.points = points
            # A row copied from another still has that one's ref, which says nothing of this one.
            own = ref and ref[2] == _digest(name) and ref[3][:4] == _digest(exercise)[:4]
            mark.answer = ref[3] if ref and own else self.answer_digest(place)
            before = self.previous.get(place)
            if before and before.changed and before.points != points:
                mark.answer = self.answer_digest(place)  # marked again after the warning

    def find_student(self, cell: str, digest: str) -> str | None:
        for spelling in (cell, cell.strip(), cell.strip().removeprefix("'")):
            if spelling in self.students:
                return spelling
        if len(alike := self.names.get(fold(cell).removeprefix("'"), [])) == 1:
            return alike[0]
        # A spreadsheet turns 007 into 7, and 李 into ? in an older encoding. The ref survives both.
        name = self.digests.get(digest)
        if name is None:
            return None
        if not name.isascii():  # the rest must agree, or the row was copied for someone else
            is_garbled = not cell.isascii() or "?" in cell or "_" in cell
            return name if is_garbled and _ascii_part(cell) == _ascii_part(name) else None
        numeric = re.fullmatch(r"[\d\s.,:/eE+-]+", name) or as_text(name) != name
        return name if numeric and (cell.startswith("#") or re.search(r"\d", cell)) else None

    def read_points(self, cell: dict[str, str], place: Place, *, spilt: bool) -> float | None:
        name, exercise = place
        text, most = cell["points"], self.most[exercise]
        split = text.isdigit() and cell["comment"].isdigit() and self.table.delimiter == ","
        if spilt or split:
            raise CourseError(
                f"a comma seems to have split one of {name}'s cells in two; "
                "write 1.5 for 1,5, and put a comment in quotation marks."
            )
        if not text:
            return None
        given, slash, out_of = text.partition("/")
        points = parse_number(given)
        if points is None or (slash and parse_number(out_of) != most):
            raise CourseError(f"{text!r}, {name}'s points for {exercise}, is not a number.")
        least = -most if exercise == ADJUSTMENT else 0
        if not least <= points <= most:
            raise CourseError(
                f"{name} has {text} for {exercise}, "
                f"which is outside {number(least)} to {number(most)}."
            )
        other = self.marks.get(place)
        if other and other.points not in (None, points):
            raise CourseError(f"{name} has both {number(other.points)} and {text} for {exercise}.")
        return points

    def recover(self, lost: bool) -> None:
        """A mark is taken back by clearing its cell or, for an override, by deleting its row.
        Anything else that hides one leaves it as it was at the last run."""
        restored, removed = 0, []
        for place in self.unclear:
            self.marks.pop(place, None)
        for place, mark in self.previous.items():
            now = self.marks.get(place)
            if place in self.unclear or (self.marking.problems and place not in self.rows):
                self.marks[place] = mark
            elif now is None and place not in self.rows and (lost or place[1] in self.written):
                self.marks[place] = mark
                row = self.row_for(place)
                row[self.at["points"]] = self.table.number(mark.points)
                row[self.at["comment"]] = mark.comment
                restored += 1
            elif mark.points is not None and (now is None or now.points is None):
                removed.append(f"{place[0]}'s {number(mark.points)} for {place[1]}")
        if restored:
            self.marking.notices.append(
                f"Put back {counted(restored, 'mark')} that had gone missing from marks.csv."
            )
        if removed:
            self.marking.notices.append(
                f"No longer in marks.csv: {listed(removed)}. Earlier copies are in marks-history."
            )

    def row_for(self, place: Place) -> Row:
        if place not in self.rows:
            row = self.rows[place] = [""] * len(self.table.header)
            row[self.at["student"]], row[self.at["exercise"]] = as_text(place[0]), place[1]
            self.marking.table.rows.append(row)
        return self.rows[place]

    def describe(self, place: Place, row: Row) -> None:
        """Fill in the cells that are ours."""
        name, exercise = place
        if name not in self.students or exercise not in self.most:
            return
        mark = self.marks.get(place)
        answer = self.answer_digest(place)
        changed = bool(mark and mark.points is not None and mark.answer != answer)
        if mark:
            mark.changed = changed
            answer = mark.answer if changed else answer
        row[self.at["student"]] = as_text(name)
        row[self.at["max"]] = self.table.number(self.most[exercise])
        if row[self.at["note"]] in ("", CHANGED):
            row[self.at["note"]] = CHANGED if changed else ""
        row[self.at["ref"]] = f"v{VERSION}-{_digest(name)}-{answer}"
        if exercise in self.written:
            text = " ".join(_answer(self.students[name], exercise).split())
            row[self.at["answer"]] = as_text(text[:2000]) or "(no answer)"

    def answer_digest(self, place: Place) -> str:
        name, exercise = place
        student = self.students[name]
        if exercise in self.written:
            answer = " ".join(_answer(student, exercise).split())
        elif exercise == TOTAL:
            answer = repr(sorted(student.code.items()))
        else:
            answer = student.code.get(exercise, "")
        return _digest(exercise)[:4] + _digest(answer)


def _answer(student: Student, exercise: str) -> str:
    result = student.result(exercise)
    return result.text.replace("\0", "") if result else ""


def _ascii_part(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", name)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
