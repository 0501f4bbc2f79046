"""All that the marking page's requests share: the graded class, the log and the publisher."""

import sqlite3
import threading

from msgspec import Struct

from course_lib.errors import CourseError
from course_tools.grading.folder import GradeFolder
from course_tools.grading.marking_page.graded import GradedClass, Json
from course_tools.grading.marking_page.publisher import Publisher
from course_tools.grading.marks.changes import AnyChange, ShareChange, apply
from course_tools.grading.marks.log import MarkLog
from course_tools.grading.marks.markable import digest
from course_tools.grading.marks.rubric import guide_items
from course_tools.grading.records import Mark, Place
from course_tools.grading.reports.pages import markdown


class Sync(Struct):
    """A page sends what its marker did, and asks what has happened since it last heard."""

    since: int = 0
    changes: list[AnyChange] = []


class Desk:
    def __init__(self, folder: GradeFolder, log: MarkLog, publisher: Publisher) -> None:
        self.folder, self.publisher = folder, publisher
        self._log, self._writing, self._reading = log, threading.Lock(), threading.Lock()
        self._stamp = self._results_stamp()
        self._graded = GradedClass(folder)

    def _results_stamp(self) -> tuple[int, int, int]:
        status = (self.folder.path / "results.json").stat()
        return status.st_mtime_ns, status.st_ino, status.st_size

    @property
    def graded(self) -> GradedClass:
        """As of the last `course grade`, whoever ran it."""
        with self._reading:
            if (stamp := self._results_stamp()) != self._stamp:
                self._graded, self._stamp = GradedClass(self.folder, self._graded), stamp
            return self._graded

    def mark(self, place: Place) -> Mark:
        with self._writing:
            return self._log.mark(place)

    def sync(self, request: Sync) -> Json:
        graded, log, refused = self.graded, self._log, {}
        try:
            with self._writing, log.transaction():
                for change in request.changes:
                    try:
                        apply(change, log, graded.markable)
                    except CourseError as refusal:
                        refused[change.id] = str(refusal)
                news = self._news(request.since, graded)
        except sqlite3.Error as error:  # the page keeps its changes, and sends them again
            raise CourseError(f"marks.sqlite cannot be written: {error}.") from None
        if any(not isinstance(change, ShareChange) for change in request.changes):
            self.publisher.note_change()
        files = {"current": self.publisher.is_current, "runs": self.publisher.runs}
        return news | {"refused": refused, "files": files | {"problem": self.publisher.problem}}

    def _news(self, since: int, graded: GradedClass) -> Json:
        log, stored = self._log, self._log.rubrics()
        places = dict.fromkeys(entry.mark.place for entry in log.entries[max(since, 0) :])
        rubrics = {
            name: [
                {"item": item, "html": str(markdown(item.text))}
                for item in stored.get(name) or guide_items(exercise)
            ]
            for name, exercise in graded.questions.items()
        }
        return {
            "head": log.head,
            "edition": graded.edition,
            "marks": [self._row(place) for place in places],
            "rubrics": rubrics,
            "markers": log.markers(),
        }

    def _row(self, place: Place) -> Json:
        mark = self._log.mark(place)
        shown = ("exercise", "points", "ticks", "comment", "answer", "out_of", "conflict")
        who = "" if mark.is_blank else self._log.standing(place)[0].who
        return {name: getattr(mark, name) for name in shown} | {"id": digest(place[0]), "who": who}
