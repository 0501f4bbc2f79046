"""What probing learns from an answer."""

from msgspec import Struct

from course_kit.checking.data.plain import Plain


class Failure(Struct, omit_defaults=True):
    """Why there is no output. `line` is the student's own, where it is known."""

    kind: str
    message: str = ""
    line: str = ""


class Outcome(Struct, omit_defaults=True):
    """What one case gave."""

    value: Plain = None
    failure: Failure | None = None
    changed: list[str] = []  # arguments that were changed in place
    printed: str = ""


class CaseRun(Struct, omit_defaults=True):
    """An outcome for each case, and what became of them when ready-made versions were disturbed."""

    outcomes: list[Outcome]
    borrowed: str = ""  # disturbing this one changed the output
    doubt: str = ""  # this one is called, and whether it does the work is not clear


class Observation(Struct, omit_defaults=True):
    """All that is learnt from an answer."""

    own: CaseRun | None = None  # as it stands; missing if that hung or crashed
    twinned: CaseRun | None = (
        None  # with course_lib's twins in place of the earlier answers it uses
    )
    leans_on: list[str] = []  # the earlier answers whose replacement mattered
    followed: dict[str, list[Plain]] = {}  # the values of `Probe.follows`
    earlier: dict[str, Plain] = {}  # the student's earlier values that those expressions read
    unused: list[str] = []  # parameters that the function never reads
    untouched: bool = False
    cause: str = ""  # a sentence on why `own` is missing: a time-out, a crash, no such name
