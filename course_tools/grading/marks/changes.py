"""What a marker does on the marking page, and what that does to the log.

A page may be offline for an hour, so each change says how much of the log its marker had seen.
"""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from course_lib.errors import CourseError
from course_tools.grading.marks import rubric
from course_tools.grading.marks.log import Entry, MarkLog
from course_tools.grading.marks.markable import Markable, bounds
from course_tools.grading.records import FLAG, Exercise, Item, Mark, Place
from course_tools.grading.wording import number

LONGEST_TEXT = 10_000
Id = Annotated[str, Meta(pattern=r"^[\w-]{1,40}$")]


class Score(Struct):
    """Rubric items, or else typed points; with neither, the mark is taken back."""

    ticks: list[Id] = []
    points: float | None = None


class Change(Struct, tag_field="kind", kw_only=True):
    id: Id
    revision: Annotated[int, Meta(ge=0, le=2**31)] = 0  # it rises while a comment is being typed
    who: Annotated[str, Meta(min_length=1, max_length=60)]
    exercise: str


class MarkChange(Change, tag="mark"):
    answers: dict[str, str]  # by the digest of each student's name: that of the answer on screen
    seen: int  # the log's last entry that the page had been told of
    score: Score | None = None
    comment: str | None = None


class ItemChange(Change, tag="item"):
    item: Item
    before: Item | None = None  # as the marker saw it; none for a new one


class ShareChange(Change, tag="share"):
    has_share: bool


AnyChange = MarkChange | ItemChange | ShareChange


def apply(change: AnyChange, log: MarkLog, markable: Markable) -> None:
    """Store the change, once. One that is refused has stored nothing."""
    if log.has_received(change.id, change.revision):
        return
    if isinstance(change, ShareChange):
        log.set_share(change.exercise, change.who, change.has_share)
    elif isinstance(change, ItemChange):
        _change_item(change, log, _question(change, markable))
    else:
        _require_short(change.comment or "")
        for mark in [_meant(change, student, log, markable) for student in change.answers]:
            _give(change, mark, log)
    log.note_received(change.id, change.revision)


def _question(change: Change, markable: Markable) -> Exercise:
    if change.exercise not in markable.written:
        raise CourseError(f"{change.exercise} is not a written question that is being graded.")
    sheet = markable.sheets[markable.sheet_of[change.exercise]]
    return next(each for each in sheet.exercises if each.name == change.exercise)


def _require_short(text: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise CourseError(f"A comment or an item may have {LONGEST_TEXT:,} characters at most.")


def _change_item(change: ItemChange, log: MarkLog, exercise: Exercise) -> None:
    item = replace(change.item, worth=round(change.item.worth, 2))
    _require_short(item.text)
    if abs(item.worth) > exercise.points:
        most = number(exercise.points)
        raise CourseError(f"An item of {exercise.name} is worth from -{most} to {most} points.")
    now = next((each for each in rubric.in_use(log, exercise) if each.id == item.id), None)
    if now not in (change.before, item):
        raise CourseError("Another marker has changed that item. Look at it, and edit it again.")
    rubric.change_item(log, exercise, item, change.who)


def _meant(change: MarkChange, student: str, log: MarkLog, markable: Markable) -> Mark:
    """The mark as this marker would have it, without its comment."""
    place = markable.by_digest.get(student, ""), change.exercise
    is_flag = change.exercise.startswith(FLAG) and place[0] in markable.students
    if place not in markable and not is_flag:
        raise CourseError(f"That student's {change.exercise} is no longer being graded.")
    score, mark = change.score, Mark(*place, None, answer=change.answers[student])
    if score is None or (score.points is None and not score.ticks):
        return replace(mark, answer="")
    if is_flag:
        return replace(mark, points=0)
    mark = replace(markable.aimed(replace(mark, sheets=log.mark(place).sheets)), answer=mark.answer)
    least, most = bounds(mark)
    if score.ticks:
        items = rubric.in_use(log, _question(change, markable))
        if not {item.id for item in items}.issuperset(score.ticks):
            raise CourseError("The rubric has changed since this was ticked; mark it again.")
        ticks = sorted(set(score.ticks))
        return replace(mark, ticks=ticks, points=rubric.points_for(ticks, items, most))
    if score.points is None or not least <= score.points <= most:
        raise CourseError(f"{change.exercise} takes from {number(least)} to {number(most)} points.")
    return replace(mark, points=round(score.points, 2))


def _give(change: MarkChange, meant: Mark, log: MarkLog) -> None:
    """Points that contradict a mark which this marker had not seen are kept beside it."""
    standing, now = log.standing(meant.place), log.mark(meant.place)
    scored, commented = _unseen(change, meant.place, log)
    comment = now.comment if change.comment is None else change.comment
    if change.comment is not None and commented:
        theirs = commented[-1].mark.comment
        before = log.mark(meant.place, change.seen).comment.splitlines()
        own = [line for line in comment.splitlines() if line not in before]
        earlier = {line for e in _own(change, meant.place, log) for line in _added(e, log)}
        kept = [line for line in theirs.splitlines() if line not in earlier]
        comment = "\n".join(dict.fromkeys([*kept, *own]))
    if change.score is None:
        side = next((e.mark for e in reversed(standing) if e.who == change.who), now)
        new, is_disputed = side, bool(now.conflict)
    else:
        others = {entry.who: entry.score for entry in standing if entry.who != change.who}
        agrees = all(score == (meant.ticks or meant.points) for score in others.values())
        new, is_disputed = meant, bool(scored) and not agrees
    new = replace(new, comment=comment, encoding=now.encoding if comment == now.comment else "")
    if new != now:
        log.set(new, change.who, disputed=is_disputed, on_page=True)


def _unseen(change: MarkChange, place: Place, log: MarkLog) -> tuple[list[Entry], list[Entry]]:
    """Other markers' changes to the score, and to the comment, that the page had not shown."""
    theirs = [e for e in log.history.get(place, ()) if e.id > change.seen and e.who != change.who]
    before = [log.mark(place, entry.id - 1) for entry in theirs]
    pairs = list(zip(theirs, before, strict=True))
    return (
        [entry for entry, was in pairs if entry.score != (was.ticks or was.points)],
        [entry for entry, was in pairs if entry.mark.comment != was.comment],
    )


def _own(change: MarkChange, place: Place, log: MarkLog) -> list[Entry]:
    return [e for e in log.history.get(place, ()) if e.id > change.seen and e.who == change.who]


def _added(entry: Entry, log: MarkLog) -> set[str]:
    """The lines that an entry added to the comment. A later draft of them takes their place."""
    before = log.mark(entry.mark.place, entry.id - 1).comment
    return set(entry.mark.comment.splitlines()) - set(before.splitlines())
