"""Merges a marker's spreadsheet into the log, as the changes made to it since it was written."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from course_lib.errors import CourseError
from course_tools.grading.marks.edits import Edit
from course_tools.grading.marks.log import MarkLog, View
from course_tools.grading.marks.markable import Markable, bounds
from course_tools.grading.marks.sheet import CHANGED, NAME, Line, MarkSheet
from course_tools.grading.records import ADJUSTMENT, Mark, Place
from course_tools.grading.spreadsheet import fold, from_text, parse_number
from course_tools.grading.wording import counted, listed, number


class Merge:
    def __init__(self, sheet: MarkSheet, log: MarkLog, markable: Markable, unnamed: View) -> None:
        """`unnamed` stands for the file's view, if its rows name none that the log knows."""
        self.sheet, self.log, self.markable, self.unnamed = sheet, log, markable, unnamed
        self.problems: list[str] = []
        self.doubted: set[str] = set()  # the students whom the problems concern
        self.changes: list[str] = []  # to points that had been given
        self.with_points: set[Place] = set()  # the marks that an earlier row of this file changed
        self.with_comment: set[Place] = set()
        self.gone_back: set[Place] = set()
        refs = [line.ref for line in sheet.lines if line.ref]
        # That of the rows which were added by hand.
        self.view = max((log.views.get(ref[4], unnamed) for ref in refs), default=unnamed)
        self.is_latest = sheet.name == NAME and self.view.id == log.last_view.id
        self.overrules = sheet.name == NAME and not refs

    def run(self) -> "Merge":
        for line in self.sheet.lines:
            name = self._student(line)
            exercise = self.markable.exercises.get(fold(line["exercise"]))
            line.place = (name, exercise) if name and exercise else None
        if mixed := list(self._mixed_up()):
            self.problems.append(
                f"{self.sheet.name}, row {listed(mixed, 5)}: the student or the exercise is not "
                "the one that the rest of the row belongs to, as if only one column was sorted. "
                "Nothing was taken from the file. Undo the sort, or clear ref if you meant it."
            )
            return self
        self.gone_back = self._gone_back()
        for line in self.sheet.lines:
            try:
                self._merge(line)
            except CourseError as problem:
                self.problems.append(f"{self.sheet.name}, row {line.number}: {problem}")
                self.doubted.update(filter(None, [self._student(line)]))
        if self.is_latest and not self.overrules and not self.problems:
            self._take_back_deleted()
        return self

    def notices(self) -> Iterator[str]:
        if self.changes:
            yield f"Changed by {self.sheet.name}: {listed(self.changes)}."
        if kept := [place for place in self.gone_back if not self.log.mark(place).conflict]:
            yield (
                f"{self.sheet.name} no longer has {counted(len(kept), 'mark')} that came from it. "
                f"They are kept; to take one back, clear it in {NAME}."
            )
        if self.sheet.name == NAME and not (self.is_latest or self.overrules or self.problems):
            shown = {(line.place, line.points) for line in self.sheet.lines}
            places = {line.place for line in self.sheet.lines if line.place}
            marks = map(self.log.mark, places)
            if newer := [m for m in marks if not m.conflict and (m.place, m.points) not in shown]:
                yield f"{NAME} was an older copy; kept {counted(len(newer), 'newer mark')}."

    def _student(self, line: Line) -> str | None:
        return self.markable.find_student(line.cells["student"], line.ref[2] if line.ref else "")

    def _mixed_up(self) -> Iterator[str]:
        """A row that was copied for someone else leaves its original as it was."""
        intact = {line["ref"] for line in self.sheet.lines if line.own_ref}
        for line in self.sheet.lines:
            if line.ref and line.place and line["ref"] not in intact:
                name, exercise = line.place
                owner = self.markable.by_digest.get(line.ref[2])
                if owner and (owner != name or exercise in self.markable.written):
                    yield str(line.number)

    def _gone_back(self) -> set[Place]:
        """If there are any such marks, the file may be an older version, or another marker's."""
        rows: dict[Place, list[bool]] = defaultdict(list)
        for line in self.sheet.lines if self.sheet.name != NAME else ():
            if line.place:
                rows[line.place].append(self._edit(line).goes_back(line.points))
        return {place for place, own in rows.items() if all(own)}

    def _view_of(self, line: Line) -> View:
        return self.log.views.get(line.own_ref[4], self.unnamed) if line.own_ref else self.view

    def _edit(self, line: Line) -> Edit:
        assert line.place
        edit = Edit(self.log, line.place, self.sheet.name, self._view_of(line), self.overrules)
        edit.is_theirs = edit.is_theirs and not self.gone_back
        return edit

    def _require_one_row(self, line: Line, now: Mark, points: float | None) -> None:
        """A row that was added for a mark which has one may mean "as well" or "instead"."""
        if points is None or (points == now.points and now.exercise != ADJUSTMENT):
            return
        if any(n.place == line.place and n["points"] and n.own_ref for n in self.sheet.lines):
            raise CourseError(
                f"{now.student} already has a row for {now.exercise}. Change the points there"
                + (", to the sum of the two." if now.exercise == ADJUSTMENT else ".")
            )

    def _merge(self, line: Line) -> None:
        if line.place is None:
            if (line["points"] or line["comment"]) and not line.is_remark:
                raise CourseError(self._unknown(line))
            return
        place, name, is_own = line.place, self.sheet.name, line.own_ref is not None
        view, edit = self._view_of(line), self._edit(line)
        now, new = edit.now, replace(edit.now)
        # In a row that was added by hand, an empty cell takes nothing back.
        points, comment = self._points(line, now), from_text(line["comment"].replace("\r\n", "\n"))
        if not is_own and not self.overrules:
            self._require_one_row(line, now, points)
        if "comment" in line.cells and (comment or is_own):
            new.comment = edit.of_comment(comment, place in self.with_comment)
        if new.comment != now.comment:
            new.encoding = "" if comment.isascii() else self.sheet.assumed_encoding
            self.with_comment.add(place)
        outcome = "keep"
        if edit.changes_points(points) and (points is not None or is_own):
            outcome = edit.of_points(points, place in self.with_points)
            self.with_points.add(place)
        elif place in self.gone_back and points is not None:
            outcome = "dispute"
        elif not line["ref"] and line["note"].startswith(CHANGED) and points == now.points:
            # The marker has looked at the changed answer, and lets the points stand.
            outcome = "set" if edit.is_latest and self.markable.has_changed(now) else "keep"
        if outcome == "keep" and new.comment == now.comment:
            return
        if place not in self.markable and points is not None:
            raise CourseError(self._unknown(line))
        if outcome != "keep":
            new = self._with_points(new, points, line, view)
        if outcome == "set" and now.points not in (None, points):
            self.changes.append(_change(now, points))
        is_disputed = outcome == "dispute" or (outcome == "keep" and bool(now.conflict))
        self.log.set(new, name, view.id, disputed=is_disputed)

    def _with_points(self, mark: Mark, points: float | None, line: Line, view: View) -> Mark:
        if points is None:
            return replace(mark, points=None, answer="", sheets=[], ticks=[])
        sheets = [] if mark.exercise == ADJUSTMENT else mark.sheets
        ticks = mark.ticks if points == mark.points else []
        mark = replace(mark, points=points, sheets=sheets, ticks=ticks)
        mark = self.markable.aimed(mark, view.sheets)
        least, most = bounds(mark)
        if not least <= points <= most:
            raise CourseError(
                f"{mark.student} has {line['points']} for {mark.exercise}, "
                f"which is outside {number(least)} to {number(most)}."
            )
        # The answer that the row showed, which may since have been handed in anew.
        return replace(mark, answer=line.own_ref[3]) if line.own_ref else mark

    def _points(self, line: Line, now: Mark) -> float | None:
        text, comment = line["points"], line["comment"]
        is_split = text.isdigit() and comment.isdigit() and comment != now.comment
        if (line.is_split and (text or comment)) or (is_split and self.sheet.delimiter == ","):
            raise CourseError(
                f"a comma seems to have split one of {now.student}'s cells in two; "
                "write 1.5 for 1,5, and put a comment in quotation marks."
            )
        if not text:
            return None
        given, slash, out_of = text.partition("/")
        points, most = parse_number(given), self.markable.most.get(now.exercise, now.out_of)
        if points is None or (slash and parse_number(out_of) != most):
            raise CourseError(
                f"{text!r}, {now.student}'s points for {now.exercise}, is not a number."
            )
        return round(points, 2)

    def _unknown(self, line: Line) -> str:
        if self._student(line) in self.markable.students:
            return f"there is no exercise {line['exercise']!r} in this batch."
        for team in self.markable.students.values():
            if line["student"] in team.members:
                return f"{line['student']} is in a team; enter the mark for {team.student!r}."
        return f"there is no student {line['student']!r} in this class."

    def _take_back_deleted(self) -> None:
        """Deleting an override's row takes it back, unless the file is only part of the class."""
        present = {line.place for line in self.sheet.lines}
        if present.issuperset(self.markable.written_places()):
            for mark in self.log.marks():
                was_shown = self.log.history[mark.place][-1].id <= self.view.head
                if mark.place not in present and was_shown and self.markable.applies(mark):
                    self.changes.append(_change(mark, None))
                    self.log.set(Mark(*mark.place, None), self.sheet.name, self.view.id)


def _change(mark: Mark, points: float | None) -> str:
    before, after = (number(each) or "nothing" for each in (mark.points, points))
    return f"{mark.student}'s {mark.exercise} from {before} to {after}"
