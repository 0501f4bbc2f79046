"""Adds a download to the earlier ones. Every attempt is kept, in the order of handing in."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from course_tools.grading.intake.owners import Owner, alike
from course_tools.grading.intake.submissions import Attempt, Submission

_TEAM = r"(team|group|project)\w*\d"


@dataclass
class Merged:
    """All the submissions, and the students to whom something happened."""

    submissions: list[Submission]
    handed_in_again: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)  # the download lacks their latest attempt
    absent: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)  # the download has their latest attempt
    renamed: dict[str, list[str]] = field(
        default_factory=dict
    )  # their files are now these people's


def merge(earlier: list[Submission], found: list[Submission]) -> Merged:
    by_name = {old.student: old for old in earlier}
    known = _Known(earlier, found)
    merged, here = Merged([]), set()
    for new in found:
        old = known.find(new.owner) or by_name.setdefault(new.student, new)
        here.add(old.student)
        if old is new:
            continue
        if new.owner.layout != "plain" or old.owner.layout in ("plain", "pattern"):
            old.owner = new.owner
        handed_in = [attempt for attempt in new.attempts if attempt.files or attempt.stamp]
        added = [_add(old.attempts, attempt) for attempt in handed_in]
        if handed_in and not any(attempt is old.attempts[-1] for attempt in handed_in):
            merged.older.append(old.student)
        elif any(added):
            merged.handed_in_again.append(old.student)
            old.use = {}
    absent = [old for old in earlier if old.student not in here]
    merged.renamed = _renamed(absent, [by_name[name] for name in sorted(here)])
    merged.current = sorted(here.difference(merged.older))
    merged.absent = [old.student for old in absent if old.student not in merged.renamed]
    kept = (each for each in by_name.values() if each.student not in merged.renamed)
    merged.submissions = sorted(kept, key=lambda each: (each.student.casefold(), each.student))
    return merged


class _Known:
    """Finds an earlier submission that has another label, but the same owner."""

    def __init__(self, earlier: list[Submission], found: list[Submission]) -> None:
        self.by_id = {(old.owner.layout, old.owner.named.id): old for old in earlier}
        self.teams = {old.owner.named.name: old for old in earlier if old.owner.layout == "canvas"}
        # With blind marking, Moodle gives everyone the same word for a name.
        names = [Counter(each.owner.named.name for each in own) for own in (earlier, found)]
        self.hidden = {
            "Participant",
            *(n for own in names for n in own if own[n] > 2 and " " not in n),
        }

    def find(self, owner: Owner) -> Submission | None:
        name = owner.named.name
        if old := self.by_id.get((owner.layout, owner.named.id)) if owner.named.id else None:
            is_hidden = owner.layout == "moodle" and self.hidden & {name, old.owner.named.name}
            return old if is_hidden or alike(old.owner.named.name, name) else None
        # Canvas gives a group's work the id of whichever member it picks.
        return (
            self.teams.get(name) if owner.layout == "canvas" and re.fullmatch(_TEAM, name) else None
        )


def _add(attempts: list[Attempt], new: Attempt) -> bool:
    """Whether the attempt is new. One that is known keeps its place, and is read afresh."""
    for at, old in enumerate(attempts):
        if old.stamp == new.stamp if old.stamp else _content(old) == _content(new):
            new.stamp, new.times, new.days, attempts[at] = old.stamp, old.times, old.days, new
            return False
    # Late work comes after work that was on time, even if it reuses a file with an older number.
    if new.late and any(old.stamp > new.stamp and not old.late for old in attempts):
        new.stamp = ""
    attempts.append(new)
    # Where there is no stamp, the order in which they were graded is all that is known.
    stamped = iter(sorted((each for each in attempts if each.stamp), key=lambda each: each.stamp))
    attempts[:] = [next(stamped) if each.stamp else each for each in attempts]
    return True


def _content(attempt: Attempt) -> list[tuple[str, list[str]]]:
    return sorted(
        (file.digest or file.name, sorted(file.beside.values())) for file in attempt.files
    )


def _renamed(absent: list[Submission], here: list[Submission]) -> dict[str, list[str]]:
    """Those whose very files are now read as another's, as after adding --pattern."""
    owners = defaultdict(set)
    for submission in here if absent else ():
        for file in submission.files():
            owners[file.name, *file.cells].add(submission.student)
    heirs = {old.student: [owners.get((f.name, *f.cells)) for f in old.files()] for old in absent}
    return {
        student: sorted({name for names in own for name in names or ()})
        for student, own in heirs.items()
        if own and all(own)
    }
