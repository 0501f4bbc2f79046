"""Finds the lost points that may not be the student's fault, for the instructor to look at."""

import re
from typing import NamedTuple

from course_kit.checking.data.results import Result
from course_tools.sandbox.coordinator.supervisor import Finding
from course_tools.sandbox.messages import RUN_FAILED

NEEDS = "needs"
_NO_MODULE = re.compile(r"No module named '(\w{1,80})")
_NO_FILE = re.compile(r"FileNotFoundError|\[Errno 2\]|File `.{1,300}` not found")
_DENIED = re.compile(r"PermissionError|URLError|gaierror|ConnectionError")


class Doubt(NamedTuple):
    reason: str  # a few words, for the status
    sentence: str


NOT_RUN_AGAIN = Doubt(
    "not run in a real shell",
    "It may work in a real kernel, but the second run did not get that far.",
)


def shows_more(saved: float | None, result: Result) -> bool:
    """Whether the share of the points on a saved card is above the result's. Cards are rounded."""
    return saved is not None and saved * result.max_score > result.score + 0.02


def doubt_about(
    result: Result, finding: Finding, best_earlier: float, saved: float | None
) -> Doubt | None:
    """For an answer that lost points. `best_earlier` is the best score of a replaced definition."""
    name = f"`{result.name}`"
    failures = finding.step.causes + finding.observation.decode(errors="replace")
    if module := _NO_MODULE.search(failures):
        sentence = (
            f"{name} needs `{module[1]}`, which is neither installed here nor handed in. "
            "If it is a package that you allow, install it and grade again."
        )
        return Doubt(f"{NEEDS} {module[1]}", sentence)
    if _NO_FILE.search(failures):
        return Doubt("reads a missing file", f"{name} reads a file that was not handed in.")
    if _DENIED.search(failures):
        sentence = f"{name} uses a file or the network, which it cannot reach while it is graded."
        return Doubt("was denied access", sentence)
    if RUN_FAILED in finding.step.causes:
        return Doubt(
            "a %run failed", f"{name} may come from a `%run` that failed while it was graded."
        )
    if best_earlier > result.score:
        sentence = (
            f"{name} earned {best_earlier:g} of {result.max_score:g} until a later cell changed "
            "it. The later version was graded."
        )
        return Doubt("redefined later", sentence)
    if saved is not None and shows_more(saved, result):
        sentence = (
            f"The notebook's saved output gives {name} {round(saved * result.max_score, 2):g} of "
            f"{result.max_score:g}, but its code as handed in earns {result.score:g}."
        )
        return Doubt("saved output shows more", sentence)
    return None
