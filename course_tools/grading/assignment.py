"""What a grade folder is grading: which worksheets are due, and their keys as they were then."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct, json

from course_kit.checking.data.keys import Key, Sheet
from course_lib.errors import CourseError
from course_tools.authoring.keys import compile_keys
from course_tools.authoring.stored_checks import equivalent
from course_tools.grading.intake.submissions import Course, Submission
from course_tools.grading.intake.versions import started
from course_tools.grading.records import FORMAT, Exercise, Worksheet
from course_tools.grading.wording import listed, number


class Assignment(Struct):
    """Each worksheet is fixed when it is first graded, so that no later edit changes a grade."""

    format: int = FORMAT
    seed: int = 0
    sheets: Course = {}

    def fix(self, due: Sequence[str], course: Course, seed: int, update: bool) -> Iterator[str]:
        """Add what is newly due. Give a notice for each worksheet that has changed since."""
        reseeded = seed != self.seed
        for name in dict.fromkeys([*due, *(self.sheets if reseeded else ())]):
            if name not in course:
                if name not in self.sheets or reseeded:
                    raise CourseError(f"This copy of the course has no worksheet {name}.")
                continue
            # As it will be read back, so that every run grades by exactly the same keys.
            stored = json.encode((course[name][0], compile_keys(name, seed)))
            now = json.decode(stored, type=tuple[Sheet, list[Key]])
            then = self.sheets.get(name, now)
            changes = _changes(then[1], now[1])
            if changes and reseeded and not update:
                raise CourseError(
                    f"{name} has changed since it was first graded ({listed(changes)}), so another "
                    "seed also needs --update."
                )
            is_same = then == now or equivalent(then, now)
            if then is now or reseeded or (update and not is_same):
                self.sheets[name] = now
                if changes:
                    yield f"{name} is now graded as it is today: {listed(changes)}."
            elif not is_same:
                what = listed(changes) or "its checks or wording"
                yield (
                    f"{name} has changed since it was first graded ({what}). It is still graded "
                    "as it was; --update grades everyone by the new version."
                )
        self.seed = seed

    def worksheets(self, due: Sequence[str], dropped: Sequence[str]) -> list[Worksheet]:
        return [
            Worksheet(
                name,
                self.sheets[name][0].title,
                [
                    Exercise(key.name, key.probe.kind, key.points, key.question, key.guide)
                    for key in self.sheets[name][1]
                    if key.name not in dropped
                ],
            )
            for name in due
        ]


def _changes(then: list[Key], now: list[Key]) -> list[str]:
    old, new = ({key.name: key.points for key in keys} for keys in (then, now))
    return [
        *(f"{name} was added" for name in new if name not in old),
        *(f"{name} was removed" for name in old if name not in new),
        *(
            f"{name} went from {number(old[name])} to {number(new[name])} points"
            for name in old
            if new.get(name, old[name]) != old[name]
        ),
    ]


class Turnout:
    """How many of the class handed in each worksheet."""

    def __init__(self, submissions: list[Submission]) -> None:
        sheets = [own for each in submissions if (own := started(each))]
        blank = ({name for file in each.files() for name in file.sheets} for each in submissions)
        sheets = sheets or [own for own in blank if own]
        self.size = len(sheets)
        self.counts = Counter(name for own in sheets for name in own)

    def most(self) -> list[str]:
        """The worksheets that most of the class handed in."""
        return sorted(name for name, count in self.counts.items() if 2 * count > self.size)

    def due(self, before: Sequence[str], marked: Collection[str]) -> list[str]:
        """What was due stays so, unless it has no marks and the full class shows it was a stray."""
        top = max(self.counts.values(), default=0)
        commonest = [name for name, count in self.counts.items() if count == top]
        kept = [n for n in before if n in marked or n in commonest or not self.is_stray(n)]
        return sorted({*kept, *self.most()} or commonest)

    def is_stray(self, name: str) -> bool:
        """Whether too few handed it in for it to be what was set."""
        return self.counts[name] < max(2, self.size / 4)
