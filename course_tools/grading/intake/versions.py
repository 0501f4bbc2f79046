"""Chooses which of a student's files counts for a worksheet, and flags a choice that is a guess."""

from collections.abc import Callable
from dataclasses import dataclass, field

from course_lib.errors import CourseError
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.owners import Flag
from course_tools.grading.intake.submissions import Attempt, File, Submission
from course_tools.grading.wording import listed, number
from course_tools.sandbox.work import Graded

CLOCK_SLACK = 60  # seconds; dates nearer than this may only show the order of copying

Version = tuple[Attempt, File]


@dataclass
class Choice:
    """The file that counts for each worksheet, and what there is to say about the others."""

    files: dict[str, File] = field(default_factory=dict)
    attempts: dict[str, Attempt] = field(default_factory=dict)  # those that the files came in
    late: bool = False
    flags: list[Flag] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def started(submission: Submission) -> set[str]:
    """The blank worksheets in a zipped workspace are not being handed in."""
    return {sheet for file in submission.files() if not file.untouched for sheet in file.sheets}


def use(submissions: list[Submission], code: str) -> None:
    """Make the file with this code count, until its student hands in again."""
    found = [(s, f) for s in submissions for f in s.files() if f.sheets and code_of(s, f) == code]
    if not found:
        raise CourseError(f"No version has the code {code!r}; report.html lists the codes.")
    for submission, file in found:
        submission.use = submission.use | dict.fromkeys(file.sheets, file.digest)


def code_of(submission: Submission, file: File) -> str:
    return digest_of(f"{submission.student} {file.digest}".encode())[:8]


def contenders(submission: Submission, sheet: str, every: bool = False) -> list[Version]:
    """The versions that may be the one to count, the latest first. They all need grading.

    With a deadline, `every` attempt may count. Without one, an attempt known to be older cannot.
    """
    found = [
        (a, file) for a in submission.attempts[::-1] for file in a.files if sheet in file.sheets
    ]
    found = [version for version in found if not version[1].untouched] or found[:1]
    if picked := [version for version in found if version[1].digest == submission.use.get(sheet)]:
        return picked if every else picked[:1]
    latest = found[0][0] if found else None
    distinct: dict[object, Version] = {}
    for attempt, file in found:
        if every or attempt is latest or not (latest and latest.stamp and attempt.stamp):
            content = repr((id(attempt), file.cells, file.texts, file.pictures, file.beside))
            distinct.setdefault(content, (attempt, file))
    return list(distinct.values())


def choose(
    submission: Submission,
    due: list[str],
    graded: Callable[[str, File], Graded],
    counting: dict[str, Attempt],
) -> Choice:
    """`counting` has the attempt for each worksheet for which that is already settled."""
    choice, since = Choice(), len(submission.attempts) - 1
    for sheet in due:
        versions = contenders(submission, sheet, every=sheet in counting)
        if versions := [each for each in versions if counting.get(sheet, each[0]) is each[0]]:
            attempt, file = _settle(
                choice, submission, [(*each, graded(sheet, each[1])) for each in versions]
            )
            choice.files[sheet], choice.late = file, choice.late or attempt.late
            choice.attempts[sheet] = attempt
            if sheet not in submission.use:
                since = min(since, _place(submission, versions[0][0]))
            _explain(choice, submission, sheet, file)
    others = sorted(started(submission).difference(due))
    if not choice.files:
        _explain_nothing(choice, submission, others)
    else:
        choice.remarks += [f"{sheet} is not due, and was not graded." for sheet in others]
        if not submission.use.keys() >= choice.files.keys():
            _explain_later(choice, submission.attempts[since:])
    return choice


def _place(submission: Submission, attempt: Attempt) -> int:
    return next(at for at, each in enumerate(submission.attempts) if each is attempt)


def _settle(
    choice: Choice, submission: Submission, versions: list[tuple[Attempt, File, Graded]]
) -> Version:
    def merit(version: tuple[Attempt, File, Graded]) -> tuple[float, bool, int, float]:
        _, file, graded = version
        written = sum(bool(result.text) for result in graded.results)
        return _score(graded), not _is_script(file), written, file.modified

    latest = [each for each in versions if each[0] is versions[0][0]]
    best = max(latest, key=merit)
    # A script that was exported from the notebook is no other version, unless it does better.
    rivals = [
        each
        for each in latest
        if any(result.status != "not_attempted" for result in each[2].results)
        and (not _is_script(each[1]) or _is_script(best[1]))
    ]
    reason = ""
    if _is_script(best[1]) and len(rivals) == 1 and len(latest) > 1:
        rivals = latest
    if len(rivals) > 1:
        reason = "several versions, the best graded"
    for other in versions[len(latest) :]:  # graded earlier, but perhaps handed in later
        gap = other[1].modified - best[1].modified
        if _answers(other[2]) != _answers(best[2]) and gap > CLOCK_SLACK:
            best, reason = other, "several versions, the newest file graded"
        elif _score(other[2]) > _score(best[2]):
            reason = reason or "an earlier version scores more"
    if reason:
        each = (
            f"{f.name} earns {number(_score(g))} ({code_of(submission, f)})" for _, f, g in versions
        )
        advice = f"{'; '.join(each)}. To settle it, give --use one of the codes in brackets."
        choice.flags.append(Flag(reason, advice))
    return best[:2]


def _score(graded: Graded) -> float:
    return round(sum(result.score for result in graded.results), 6)


def _answers(graded: Graded) -> list[tuple[float, str]]:
    return [(result.score, result.text) for result in graded.results]


def _is_script(file: File) -> bool:
    return file.name.lower().endswith(".py")


def _explain(choice: Choice, submission: Submission, sheet: str, best: File) -> None:
    if best.assumed_encoding:
        choice.remarks.append(
            f"{best.name} is not UTF-8, and was read as {best.assumed_encoding}. If any of "
            "its letters look wrong, save it as UTF-8."
        )
    others = [f for f in submission.files() if sheet in f.sheets and f.digest != best.digest]
    names = ["another version of it" if f.name == best.name else f.name for f in others]
    if names:
        choice.remarks.append(f"Graded {best.name}, and not {listed([*dict.fromkeys(names)], 5)}.")


def _explain_later(choice: Choice, attempts: list[Attempt]) -> None:
    """What went wrong in an attempt that counts, or in one after it."""
    for attempt in attempts:
        problems = [file for file in attempt.files if not file.sheets]
        for file in (file for file in problems if file.damaged):
            choice.flags.append(Flag(f"graded, but another file is unreadable ({file.status})"))
            choice.remarks.append(file.problem)
        sheets = [file for file in attempt.files if file.sheets]
        is_explained = any(file.damaged for file in problems) or attempt is attempts[0]
        if is_explained or not all(file.untouched for file in sheets):
            continue
        what = "blank" if sheets else problems[0].status if problems else "empty"
        choice.flags.append(Flag(f"earlier attempt graded (the latest is {what})"))
        choice.remarks += [file.problem for file in problems[:1]]


def _explain_nothing(choice: Choice, submission: Submission, sheets: list[str]) -> None:
    sheets = sheets or sorted({sheet for file in submission.files() for sheet in file.sheets})
    problems = [f for a in submission.attempts[-1:] for f in a.files if not f.sheets]
    choice.late = any(attempt.late for attempt in submission.attempts[-1:])
    if sheets:
        choice.flags.append(Flag(f"another worksheet ({', '.join(sheets)})"))
        choice.remarks.append(f"This is {', '.join(sheets)}, not the worksheet being graded.")
    elif not problems:
        choice.flags.append(Flag("no file"))
        choice.remarks.append("No file was handed in.")
    problems.sort(key=lambda file: (not file.damaged, ".ipynb" not in file.name))
    choice.flags += [Flag(file.status) for file in problems[:1] if file.damaged or not sheets]
    choice.remarks += [file.problem for file in problems[:5]]
