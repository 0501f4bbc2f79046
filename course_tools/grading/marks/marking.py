"""Keeps a grade folder's log and its spreadsheets in step."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from course_kit.files import assumed_encoding
from course_lib.errors import CourseError
from course_tools.grading.folder import GradeFolder
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.marks.accepted import drop_accepted
from course_tools.grading.marks.log import ADOPTED, MarkLog, View
from course_tools.grading.marks.markable import Markable
from course_tools.grading.marks.merge import Merge
from course_tools.grading.marks.sheet import COLUMNS, NAME, MarkSheet, next_sheet, read_sheet
from course_tools.grading.records import Mark, Results


@dataclass
class Marking:
    folder: GradeFolder
    log: MarkLog
    encoding: str | None
    notices: list[str]
    problems: list[str] = field(default_factory=list)
    doubted: set[str] = field(default_factory=set)  # the students whom the problems concern

    def begin(self, last: Results | None) -> None:
        """Take in what was entered, against the answers and worksheets that the markers saw."""
        data = self.folder.read_marks()
        sheet = self._sheet(data)  # an unreadable one stops the run before its long part
        with self.log.transaction():
            if last:
                if not self.log.head and not self.log.views:
                    self._take_over(last)
                self._merge_all(sheet, last)
            if self.encoding:
                self._read_comments_again(self.encoding)

    def rename(self, old: str, new: list[str]) -> None:
        """Marks follow their files to the student's new name."""
        marks = [mark for mark in self.log.marks() if mark.student == old]
        if marks and len(new) > 1:
            self.notices.append(f"{old} was several students; enter their marks again.")
        with self.log.transaction():
            for mark in marks if len(new) == 1 else ():
                if self.log.mark((new[0], mark.exercise)).is_blank:
                    self.log.set(replace(mark, student=new[0]), f"the marks of {old}")
                    self.log.set(Mark(*mark.place, None), f"the move to {new[0]}")

    def finish(self, results: Results, delimiter: str) -> None:
        """Read the files again, since marking may have gone on while the class was being graded."""
        data = self.folder.read_marks()
        sheet = self._sheet(data, delimiter)
        with self.log.transaction():
            is_understood = self._merge_all(sheet, results)
        markable = Markable(results)
        results.marks = [replace(m, changed=markable.has_changed(m)) for m in self.log.marks()]
        results.rubrics = self.log.rubrics()
        drop_accepted(results, markable, self.log)
        self.notices += self._assumptions(results.marks)
        self.problems += [
            f"{mark.student} has {mark.conflict} for {mark.exercise}. Settle it on the marking "
            f"page, or enter the right points in {NAME}, and open that afresh after each run."
            for mark in results.marks
            if mark.conflict and markable.applies(mark)
        ]
        is_edited = data is not None and not self.log.has_merged(NAME, digest_of(data))
        if data is not None and is_edited and (results.marks or self.problems):
            self.folder.keep_marks(data)
        if is_understood and self.folder.read_marks() == data:
            view = self.log.view_of(tuple(markable.sheets))
            written = next_sheet(sheet, markable, results.marks, view).encode()
            if written != data and self.folder.read_marks() == data:
                self.folder.write(NAME, written)
                self.log.note_merged(NAME, digest_of(written))

    def _sheet(self, data: bytes | None, delimiter: str = ",") -> MarkSheet:
        if data is None:
            return MarkSheet(NAME, list(COLUMNS), [], delimiter)
        return read_sheet(data, NAME, self.encoding)

    def _merge_all(self, sheet: MarkSheet, results: Results) -> bool:
        """Whether all of `marks.csv` was understood, so that it may be written again."""
        self.problems, self.doubted = [], set()
        markable = Markable(results, self.log.history)
        is_understood = self._merge(sheet, markable)
        for name, data in self.folder.other_spreadsheets():
            if not self.log.has_merged(name, digest_of(data)):
                self._merge_copy(name, data, markable)
        return is_understood

    def _merge_copy(self, name: str, data: bytes, markable: Markable) -> None:
        head = self.log.head
        try:
            sheet = read_sheet(data, name, self.encoding)
        except CourseError as problem:
            if re.search(r"(?i)(?<![a-z])marks", name):  # any other may be a gradebook, or notes
                self.problems.append(str(problem))
            return
        if self._merge(sheet, markable):
            self.log.note_merged(name, digest_of(data))
        if self.log.head > head:
            self.notices.append(f"Merged the marks in {name}.")

    def _merge(self, sheet: MarkSheet, markable: Markable) -> bool:
        is_adopted = sheet.name == NAME and self.log.last_view.name == ADOPTED
        merge = Merge(sheet, self.log, markable, self.log.last_view if is_adopted else View()).run()
        self.notices += merge.notices()
        self.problems += merge.problems
        self.doubted |= merge.doubted
        return not merge.problems

    def _take_over(self, last: Results) -> None:
        """Start the log from a folder that has none: one of format 1, or one that lost it.

        The earlier copies come first, so that one of them is known to be old if it comes back.
        """
        markable = Markable(last, [mark.place for mark in last.marks])
        for path in self.folder.earlier_marks():
            with suppress(CourseError):
                sheet = read_sheet(path.read_bytes(), NAME, self.encoding)
                Merge(sheet, self.log, markable, View(head=self.log.head)).run()
        kept = {mark.place: mark for mark in last.marks}
        for place in dict.fromkeys([*kept, *self.log.history]):
            mark = kept.get(place) or Mark(*place, None)
            if mark.points is not None and mark.out_of is None and place in markable:
                mark = replace(markable.aimed(mark), answer=mark.answer)
            self.log.set(mark, "results.json")
        for exercise, items in last.rubrics.items():
            for item in items:
                self.log.set_item(exercise, item, "results.json")
        self.log.view_of(tuple(markable.sheets), ADOPTED)

    def _read_comments_again(self, encoding: str) -> None:
        for mark in self.log.marks():
            if mark.encoding:
                try:
                    comment = mark.comment.encode(mark.encoding).decode(encoding)
                except UnicodeError:
                    continue
                corrected = replace(mark, comment=comment, encoding="")
                self.log.set(corrected, "--encoding", disputed=bool(mark.conflict))
                if comment != mark.comment:
                    self.notices.append(f"A comment for {mark.student} now reads: {comment[:60]}")

    def _assumptions(self, marks: list[Mark]) -> Iterator[str]:
        """Said at each run, until --encoding has confirmed or corrected the guess."""
        for encoding in sorted({mark.encoding for mark in marks} - {""}):
            own = [mark for mark in marks if mark.encoding == encoding]
            said = assumed_encoding("A file of marks", encoding)
            yield f"{said} One comment was read as: {own[0].comment[:60]}"
