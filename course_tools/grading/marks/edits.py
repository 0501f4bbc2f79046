"""Decides what one row of a marker's spreadsheet does to one mark.

A cell that still holds what its view showed is no change, however old it is. A changed cell is a
conflict only if someone else has changed that mark too.
"""

import re
from typing import Literal

from course_tools.grading.marks.log import MarkLog, View
from course_tools.grading.marks.sheet import NAME
from course_tools.grading.records import Place

Outcome = Literal["keep", "set", "dispute"]


class Edit:
    def __init__(self, log: MarkLog, place: Place, who: str, view: View, overrules: bool) -> None:
        """`who` is the file. One that `overrules` was made afresh, to say how things are now."""
        self.who, self.overrules = who, overrules
        self.shown, self.now = log.mark(place, view.head), log.mark(place)
        self.standing = log.standing(place)
        self.since = [entry for entry in log.history.get(place, ()) if entry.id > view.head]
        # Anyone may save an old marks.csv over a newer one, but a named copy has one marker.
        self.is_latest = who == NAME and view.id == log.last_view.id
        self.is_theirs = (
            (self.is_latest or who != NAME)
            and not self.now.conflict
            and {(entry.who, entry.view) for entry in self.since} == {(who, view.id)}
        )

    def changes_points(self, points: float | None) -> bool:
        return points != (None if self.shown.conflict else self.shown.points)

    def goes_back(self, points: float | None) -> bool:
        """Whether a named copy no longer has the points that were merged from it."""
        is_in_copy = self.is_theirs and self.who != NAME
        return is_in_copy and not self.changes_points(points) and points != self.now.points

    def of_points(self, points: float | None, is_second_row: bool) -> Outcome:
        """For points that the marker changed. A file cannot overrule its own earlier row."""
        now, shown = self.now, self.shown
        was_merged = any(entry.mark.points == points for entry in self.since)
        if points == now.points and not now.conflict:
            return "keep"
        if is_second_row:
            return "keep" if was_merged else "dispute"
        if self.is_theirs and self.is_latest:
            return "set"
        if not was_merged:
            is_alone = (now.points, now.conflict) == (shown.points, shown.conflict)
            return "set" if is_alone or self.is_theirs or self.overrules else "dispute"
        if now.conflict:
            return "set" if self._gives_way(points) else "keep"
        # Their own earlier points: an older copy of their file, or a second thought?
        return "dispute" if self.is_theirs or self.overrules else "keep"

    def _gives_way(self, points: float | None) -> bool:
        """Whether one side of a conflict has changed their own copy to agree with the other."""
        own = {entry.mark.points for entry in self.standing if entry.who == self.who}
        others = {entry.mark.points for entry in self.standing if entry.who != self.who}
        return self.who != NAME and bool(own) and points not in own and others == {points}

    def of_comment(self, comment: str, is_second_row: bool) -> str:
        """The comment from now on. Where two markers each wrote one, both are kept."""
        now = self.now.comment
        if _reads_as(comment, self.shown.comment):
            return now
        if comment and any(f"\n{comment}\n" in f"\n{e.mark.comment}\n" for e in self.since):
            return now
        is_alone = now == self.shown.comment or (comment and (self.is_theirs or self.overrules))
        return comment if is_alone and not is_second_row else f"{now}\n{comment}".strip()


def _reads_as(cell: str, comment: str) -> bool:
    """An older encoding has a question mark for each letter that it lacks."""
    if "?" not in cell:
        return cell == comment
    pattern = "".join(re.escape(c) if c.isascii() else rf"(?:{c}|\?)" for c in comment)
    return re.fullmatch(pattern, cell) is not None
