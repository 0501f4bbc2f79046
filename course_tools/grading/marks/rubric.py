"""A written question's rubric: the points of its guide, as items that markers tick and reweigh."""

import re

from msgspec.structs import replace

from course_kit.self_study.guides import split_guide
from course_tools.grading.marks.log import MarkLog
from course_tools.grading.marks.markable import digest
from course_tools.grading.records import Exercise, Item, Mark


def guide_items(exercise: Exercise) -> list[Item]:
    """What the rubric is until its first use. A guide with no list of points gives one item."""
    listed = [part for part in split_guide(exercise.guide) if not isinstance(part, str)]
    texts = {re.sub(r"(?<=\S)\n(?=\w)", " ", part.text): part.points for part in listed}
    items = [Item(digest(text), text, points) for text, points in texts.items()]
    return items or [Item("all", "The answer says what the guide asks for.", exercise.points)]


def guide_notes(exercise: Exercise) -> str:
    """The rest of the guide."""
    return "\n\n".join(part for part in split_guide(exercise.guide) if isinstance(part, str))


def in_use(log: MarkLog, exercise: Exercise) -> list[Item]:
    """The rubric, which is stored from now on, so that no edit of the guide changes a mark."""
    if exercise.name not in log.rubrics():
        for item in guide_items(exercise):
            log.set_item(exercise.name, item, "the guide")
    return log.rubrics()[exercise.name]


def points_for(ticks: list[str], items: list[Item], most: float) -> float:
    worth = sum(item.worth for item in items if item.id in ticks and not item.removed)
    return round(min(max(worth, 0), most), 2)


def itemised(mark: Mark, items: list[Item]) -> list[tuple[Item, bool]]:
    """For the student: each item that they earned or missed, and any deduction that they got."""
    own = [(item, item.id in mark.ticks) for item in items if mark.ticks and not item.removed]
    return [(item, is_ticked) for item, is_ticked in own if is_ticked or item.worth > 0]


def change_item(log: MarkLog, exercise: Exercise, item: Item, who: str) -> None:
    """Add or change an item, and with it the points of every answer that has it."""
    log.set_item(exercise.name, item, who)
    items = log.rubrics()[exercise.name]
    for place in [place for place in log.history if place[1] == exercise.name]:
        standing = log.standing(place)
        marks = [
            replace(mark, points=points_for(mark.ticks, items, mark.out_of or 0))
            if (mark := entry.mark).ticks
            else mark
            for entry in standing
        ]
        if marks != [entry.mark for entry in standing]:
            # Each stays its own marker's, and a conflict stays one.
            for entry, mark in zip(standing, marks, strict=True):
                log.set(mark, entry.who, entry.view, disputed=entry.disputed, on_page=entry.on_page)
