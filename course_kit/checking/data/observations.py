"""What probing learns from an answer."""

from msgspec import Struct

from course_kit.checking.data.plain import Array, Plain


class Failure(Struct, omit_defaults=True):
    """Why there is no output. `line` is the student's own, where it is known."""

    kind: str
    message: str = ""
    line: str = ""
    number: int = 0  # of that line, in its cell or file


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


class Site(Struct, omit_defaults=True):
    """An expression or a variable in an answer, and the numbers that it held."""

    number: int
    line: str
    runs: Array  # the first axis counts the times that it was reached
    name: str = ""  # of the variable that it was given to, or "return"
    hidden: bool = False  # it is inside a library function that this line calls
    elsewhere: bool = False  # the line is in another cell or file than the answer
    text: str = ""  # of the expression, or of a statement that changes the variable in place

    @property
    def is_partway(self) -> bool:
        """Whether its line goes on to compute more."""
        return self.hidden or not self.name


class Trace(Struct, omit_defaults=True):
    """An answer's intermediate values on one case, in the order in which they first arose."""

    outcome: Outcome
    sites: list[Site] = []
    complete: bool = True  # every expression was recorded, and not only some variables
    operands: dict[str, tuple[int, ...]] = {}  # the shapes in the expression that raised
    lines: list[int] = []  # those with code, in the answer's own cell


class Request(Struct, omit_defaults=True):
    """What the judge would like to know about a wrong answer, on the public cases."""

    twinned: bool = False
    rerun: bool = False  # the outcome of every case
    traced: list[int] = []
    growth: bool = False


class CloserLook(Struct, omit_defaults=True):
    """The reply to a `Request`. It never changes a score."""

    outcomes: list[Outcome] = []
    traces: dict[int, Trace] = {}
    coefficients: list[list[dict[str, float]]] = []  # as in `Study`; empty where none fit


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
    slips: dict[str, int] = {}  # the line of each slip that its text shows, by its id
    untouched: bool = False
    cause: str = ""  # a sentence on why `own` is missing: a time-out, a crash, no such name
