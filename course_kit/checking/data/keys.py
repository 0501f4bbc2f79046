"""An exercise's key: how to try an answer, what it should give, and what each mistake gives.

A `Probe` holds no expected output, so it is the only part of a key that a worker is sent.
"""

from typing import Literal

from msgspec import Struct

from course_kit.checking.data.observations import Outcome
from course_kit.checking.data.plain import Plain

FORMAT = 1
WHOLE = "the answer"  # the name of the only case of a value exercise that has no parts

Kind = Literal["function", "module", "value", "written"]
Reading = Literal["output", "gradients", "parameters", "varies", "extremes"]


class Call(Struct, omit_defaults=True):
    args: list[Plain] = []
    kwargs: dict[str, Plain] = {}


class Case(Struct, omit_defaults=True):
    """One named trial. For a value exercise it is a part of the answer, and has no call."""

    name: str
    call: Call | None = None
    # For a module: how to construct it, the weights to load by path, and what to read.
    build: Call | None = None
    weights: dict[str, Plain] = {}
    read: Reading = "output"
    training: bool = False


class Probe(Struct, omit_defaults=True):
    """How to try an answer."""

    name: str
    kind: Kind
    starter: str
    cases: list[Case] = []
    parameters: list[str] = []  # the names of the function's, or of `forward`'s
    tensors: bool = False  # arrays are passed as torch tensors
    ready_made: list[str] = []
    twins: dict[str, str] = {}  # earlier exercise on the sheet -> its course_lib version
    follows: dict[str, list[str]] = {}  # case -> expressions that give it from earlier answers

    @property
    def needs_torch(self) -> bool:
        return self.tensors or self.kind == "module"

    @property
    def is_stub(self) -> bool:
        """Whether the starter is a blank to fill in, as opposed to code to debug."""
        return "NotImplementedError" in self.starter


class Expected(Struct, omit_defaults=True):
    group: str
    value: Plain
    tolerance: float  # relative for functions and modules, absolute for values


class Mistake(Struct, omit_defaults=True):
    """A known wrong answer. An outcome is None where it is right, or says nothing of that case."""

    id: str
    message: str
    outcomes: list[Outcome | None]
    section: str = ""
    error_text: str = ""  # words of an exception's message that prove this mistake alone


class Term(Struct, omit_defaults=True):
    """One part of a count, in each case, so that a difference can be explained by it."""

    id: str
    label: str
    amounts: list[int]


class Key(Struct, omit_defaults=True):
    sheet: str
    probe: Probe
    groups: dict[str, float]  # points, earned by passing all of a group's cases
    hints: list[str]
    section: str  # the heading in the lesson that teaches this
    question: str = ""  # the statement, in markdown
    expected: list[Expected] = []
    mistakes: list[Mistake] = []
    terms: list[Term] = []
    options: list[str] = []  # for a choice
    needed: list[str] = []  # parameters that the reference reads
    earlier: dict[str, Plain] = {}  # the right values of the answers that `Probe.follows` reads
    guide: str = ""  # for marking a written answer; never in the public checks

    @property
    def name(self) -> str:
        return self.probe.name

    @property
    def points(self) -> float:
        return sum(self.groups.values())


class Sheet(Struct, omit_defaults=True):
    """A worksheet as it was handed out."""

    format: int
    name: str
    title: str
    exercises: list[str]
    given: list[str]  # the source of each cell that answers may rely on
    demonstrations: list[str]  # the source of each other code cell that is no answer
    graded: bool = True
