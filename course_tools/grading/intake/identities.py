"""Checks that the class's rows are different people, from their names alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from course_tools.grading.intake.archives import stem
from course_tools.grading.intake.owners import TEAM_WORD, Flag, squashed, words
from course_tools.grading.intake.submissions import Submission
from course_tools.grading.wording import listed

# What people add to the name of a file that they hand in again.
_VERSION = re.compile(r"v\d+|\d+|final|copy|new|old|fixed|late|draft|updated|revised|resubmission")
_NOBODY = re.compile(r"(untitled|notebook|worksheet|sheet|solutions?|assignment|homework|hw)?\d*")
_NUMBERED = re.compile(
    r"s|stu|student|user|id|sample|participant|candidate|learner|anon|submission"
)
_NO_NAME = re.compile(
    r"(?i:(re)?submi(tted|ssions?)(_\d+)?|late|untitled\d*|solutions?)"
    r"|[Ss]ec(tion)?[ _-]?([A-Z]|\d+)"
)
MOST_ATTEMPTS = 5  # more files than this that differ only in a number are a numbered class

Suspects = tuple[list[Submission], str, str]  # with the reason, and what to do about it


def look_alikes(submissions: list[Submission], sheets: Collection[str]) -> Iterator[Suspects]:
    """Rows that may be one person, or nobody. A gradebook that has them all clears them."""
    plain = [each for each in submissions if each.owner.layout == "plain"]
    by_core, by_id, by_person = defaultdict(list), defaultdict(list), defaultdict(list)
    for each in plain:
        by_core[_core(each.student, sheets)].append(each)
    for core, same in by_core.items():
        is_number = all(each.student.isdecimal() for each in same)
        is_numbered = _NUMBERED.fullmatch(core) or TEAM_WORD.search(core) or is_number
        if len(same) > 1 and not is_numbered and _may_be_attempts(same, core, len(plain)):
            advice = "If so, say how files are named, as in --pattern {student}_{attempt}_{file}."
            yield same, "may be one student (see --pattern)", advice
    usual = Counter(name for each in plain for name in _stems(each))
    by_name = {each.student: each for each in plain if _core(each.student, sheets)}
    for each in plain if len(submissions) > 1 else ():
        if _NO_NAME.fullmatch(each.student) or (
            each.student.startswith((*sheets,)) and not _core(each.student, sheets)
        ):
            advice = 'Rename it or, for a folder of students, give --pattern "*/{student}".'
            yield [each], "no student's name", advice
        inside = {name for name in _stems(each) if usual[name] <= 2}
        if same := [by_name[name] for name in sorted(inside - {each.student}) if name in by_name]:
            advice = f"{each.student} holds a file that is named after another student."
            yield [each, *same], "may be one student", advice
    for each in submissions:
        named, layout = each.owner.named, each.owner.layout
        if named.id:
            by_id[layout, named.id].append(each)
        if layout == "brightspace":  # it is not known that its number stays with a student
            by_person[squashed(named.name), named.logins].append(each)
        if layout == "gradescope":
            for person in each.owner.members or [named]:
                by_person[person.id or person.name, ()].append(each)
    for same in by_id.values():
        if len(same) > 1:
            yield same, "one id has two names", "If one row is out of date, drop it with --forget."
    for same in by_person.values():
        if len(same) > 1:
            yield same, "may be one student", "If one row is out of date, drop it with --forget."
    yield from _beside_a_download(plain, [s for s in submissions if s.owner.layout != "plain"])


def flag_of(suspects: Suspects) -> Flag:
    same, reason, advice = suspects
    return Flag(reason, f"Look at {listed([each.student for each in same], 6)}. {advice}")


def _stems(submission: Submission) -> set[str]:
    return {stem(file.name.rpartition("/")[2]) for file in submission.files() if file.sheets}


def _core(name: str, sheets: Collection[str]) -> str:
    """The name without what tells one of a student's files from another."""
    for sheet in sheets:
        name = name.replace(sheet, "")
    return " ".join(word for word in words(name) if not _VERSION.fullmatch(word))


def _may_be_attempts(same: list[Submission], core: str, class_size: int) -> bool:
    if any("@" in each.student or not re.search(r"\d", each.student) for each in same):
        return True
    if _NOBODY.fullmatch(core):
        return any(re.search(r"\(\d+\)", each.student) for each in same)
    return len(same) <= MOST_ATTEMPTS and (len(same) == 2 or len(same) < class_size)


def _beside_a_download(plain: list[Submission], others: list[Submission]) -> Iterator[Suspects]:
    """Late work that came by mail, from someone who is in the download too."""
    for each in plain if others else ():
        own = [
            word for word in words(each.student) if len(word) > 2 and not _VERSION.fullmatch(word)
        ]
        own = [word for word in own if not _NOBODY.fullmatch(word)]
        same = [o for o in others if own and all(word in squashed(o.student) for word in own)]
        if same:
            advice = f"If so, name the file {same[0].student}.ipynb, and --forget {each.student!r}."
            yield [each, *same], "may be one student", advice
