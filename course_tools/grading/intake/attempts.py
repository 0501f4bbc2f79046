"""Adds a download to the earlier ones. Every attempt is kept, in the order of handing in."""

from collections import defaultdict
from dataclasses import dataclass, field

from course_tools.grading.intake.owners import alike
from course_tools.grading.intake.submissions import Attempt, Submission


@dataclass
class Merged:
    """All the submissions, and the students to whom something happened."""

    submissions: list[Submission]
    handed_in_again: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)  # the download lacks their latest attempt
    absent: list[str] = field(default_factory=list)
    renamed: dict[str, list[str]] = field(
        default_factory=dict
    )  # their files are now these people's


def merge(earlier: list[Submission], found: list[Submission]) -> Merged:
    by_name = {old.student: old for old in earlier}
    by_id = {(old.owner.layout, old.owner.named.id): old for old in earlier if old.owner.named.id}
    merged, here = Merged([]), set()
    for new in found:
        old = by_id.get((new.owner.layout, new.owner.named.id))
        if old is None or not alike(old.owner.named.name, new.owner.named.name):
            old = by_name.setdefault(new.student, new)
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
    merged.absent = [old.student for old in absent if old.student not in merged.renamed]
    kept = (each for each in by_name.values() if each.student not in merged.renamed)
    merged.submissions = sorted(kept, key=lambda each: (each.student.casefold(), each.student))
    return merged


def _add(attempts: list[Attempt], new: Attempt) -> bool:
    """Whether the attempt is new. One that is known keeps its place, and is read afresh."""
    for at, old in enumerate(attempts):
        if (old.stamp, new.stamp or _content(old)) == (new.stamp, new.stamp or _content(new)):
            attempts[at] = new
            return False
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
