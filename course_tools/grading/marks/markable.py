"""What can be marked in a class: its students, their answers, and the most that each can earn."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.owners import ascii_part
from course_tools.grading.records import ADJUSTMENT, TOTAL, Mark, Place, Results
from course_tools.grading.spreadsheet import as_text, fold


def digest(text: str) -> str:
    return digest_of(text.encode())[:10]


def bounds(mark: Mark) -> tuple[float, float]:
    """The least and the most that an aimed mark can give."""
    most = mark.out_of or 0
    return -most if mark.exercise == ADJUSTMENT else 0, most


class Markable:
    def __init__(self, results: Results, also_known: Iterable[Place] = ()) -> None:
        """`also_known` were marked once, and may since have been left out."""
        self.students = {student.student: student for student in results.students}
        self.sheets = {sheet.name: sheet for sheet in results.worksheets}
        self.sheet_of = {name: name for name in self.sheets}
        self.sheet_of |= {e.name: name for name, own in self.sheets.items() for e in own.exercises}
        self.written = [exercise.name for exercise in results.exercises() if exercise.written]
        self.most = {exercise.name: exercise.points for exercise in results.exercises()}
        self.most |= {name: sheet.points for name, sheet in self.sheets.items()}
        self.most |= dict.fromkeys((TOTAL, ADJUSTMENT), results.full_marks)
        known = list(also_known)
        self.exercises = {fold(name): name for name in [*(place[1] for place in known), *self.most]}
        self.by_digest = {digest(name): name for name in [*(p[0] for p in known), *self.students]}
        self.by_spelling: dict[str, list[str]] = {}
        for name in self.by_digest.values():
            self.by_spelling.setdefault(fold(name), []).append(name)

    def __contains__(self, place: Place) -> bool:
        return place[0] in self.students and place[1] in self.most

    def written_places(self) -> list[Place]:
        """By question, and those who answered first."""
        places = []
        for name in self.written:
            own = [(s.student, r.text) for s in self.students.values() if (r := s.result(name))]
            places += [
                (student, name) for student, text in sorted(own, key=lambda pair: not pair[1])
            ]
        return places

    def find_student(self, cell: str, own_digest: str) -> str | None:
        for spelling in (cell, cell.strip(), cell.strip().removeprefix("'")):
            if self.by_digest.get(digest(spelling)) == spelling:
                return spelling
        if len(alike := self.by_spelling.get(fold(cell).removeprefix("'"), [])) == 1:
            return alike[0]
        # A spreadsheet turns 007 into 7, and 李 into ? in an older encoding. The ref survives both.
        name = self.by_digest.get(own_digest)
        if name is None:
            return None
        if not name.isascii():  # the rest must agree, or the row was copied for someone else
            is_garbled = not cell.isascii() or "?" in cell or "_" in cell
            return name if is_garbled and ascii_part(cell) == ascii_part(name) else None
        numeric = re.fullmatch(r"[\d\s.,:/eE+-]+", name) or as_text(name) != name
        return name if numeric and (cell.startswith("#") or re.search(r"\d", cell)) else None

    def text_of(self, place: Place) -> str:
        """A written answer, on one line."""
        result = self.students[place[0]].result(place[1])
        return " ".join(result.text.replace("\0", "").split()) if result else ""

    def aimed(self, mark: Mark, due: Sequence[str] = ()) -> Mark:
        """The mark, as given to the answer that the student has now.

        A total or an adjustment stays with its worksheets: those `due` when it was first entered.
        """
        name, exercise = mark.place
        student, sheets, out_of = self.students[name], [], self.most[exercise]
        if exercise in (TOTAL, ADJUSTMENT):
            sheets = next(
                (
                    own
                    for each in (mark.sheets, due)
                    if (own := [s for s in each if s in self.sheets])
                ),
                list(self.sheets),
            )
            out_of = round(sum(self.most[sheet] for sheet in sheets), 2)
        if exercise in self.written:
            answer = self.text_of(mark.place) + "".join(student.pictures.get(exercise, ()))
        elif exercise == TOTAL or exercise in self.sheets:
            names = {e.name for sheet in sheets or [exercise] for e in self.sheets[sheet].exercises}
            answer = repr(sorted(item for item in student.code.items() if item[0] in names))
        else:
            answer = student.code.get(exercise, "")
        answer = digest(exercise)[:4] + digest(answer)
        return replace(mark, answer=answer, sheets=sheets, out_of=out_of)

    def work_of(self, name: str) -> str:
        """A digest of all that a student handed in. An accepted flag holds while that stays."""
        student = self.students[name]
        written = [self.text_of((name, exercise)) for exercise in self.written]
        return digest(repr([student.files, student.code, student.remarks, written]))

    def applies(self, mark: Mark) -> bool:
        return mark.place in self and not (
            mark.sheets and self.sheets.keys().isdisjoint(mark.sheets)
        )

    def overridden_by(self, mark: Mark, marks: dict[Place, Mark]) -> str:
        """The total or the worksheet whose points stand in for this mark's, if any."""
        sheet = self.sheet_of.get(mark.exercise)
        for name in (TOTAL, sheet) if sheet and mark.points is not None else ():
            whole = marks.get((mark.student, name or ""), mark)
            if whole is not mark and whole.points is not None and sheet in (whole.sheets or [name]):
                return whole.exercise
        return ""

    def has_changed(self, mark: Mark) -> bool:
        """Whether the answer, or what it is worth, is no longer what the marker saw."""
        if mark.points is None or mark.exercise == ADJUSTMENT or not self.applies(mark):
            return False
        now = self.aimed(mark)
        return (now.answer, now.out_of) != (mark.answer, mark.out_of)
