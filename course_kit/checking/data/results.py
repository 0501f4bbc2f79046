"""What `check` returns, and what the grader stores for each answer."""

from typing import Literal

from msgspec import Struct

Status = Literal[
    "passed",  # full marks, perhaps by follow-through
    "failed",  # less than full marks
    "not_attempted",
    "ready_made",  # the work was left to a library
    "written",  # prose that awaits the instructor's mark
    "unknown",  # `check` was given a name that no exercise has
]


class CaseResult(Struct, omit_defaults=True):
    name: str
    group: str
    passed: bool


class Example(Struct, omit_defaults=True):
    """A failing case, or a step on one, as text."""

    case: str
    inputs: str = ""
    yours: str = ""
    expected: str = ""
    printed: str = ""


class Result(Struct):
    name: str
    status: Status
    score: float
    max_score: float
    message: str  # plain text, with `code` in backticks
    mistake: str | None = None
    diagnosis: str = ""  # the mistake's explanation alone, the same for all who make it
    sheet: str = ""
    section: str = ""  # the lesson's heading to reread
    groups: dict[str, float] = {}
    cases: list[CaseResult] = []
    example: Example | None = None
    follows: list[str] = []  # the earlier answers that were charged instead
    doubt: str = ""  # a sentence for the instructor
    text: str = ""  # a written answer
    signature: str = ""  # shared by wrong answers with equal outputs
    mistakes: tuple[str, ...] = ()  # every one that was found, the most important first
    diagnoses: dict[str, str] = {}  # the `diagnosis` of each of those
    step: str | None = None  # the first step of the computation that is wrong
    line: int | None = None  # where that is, counted from the top of its cell or file
    code: str = ""  # the text of that line
    step_values: Example | None = None
    also: list[str] = []  # the smaller matters, with which `message` ends
    lesson: str = ""  # the one that has the `section`, where `sheet` is an exam

    def __post_init__(self) -> None:
        if self.mistake and not self.mistakes:  # stored by a release that named only one
            self.mistakes, self.diagnoses = (self.mistake,), {self.mistake: self.diagnosis}

    @property
    def lead(self) -> str:
        """The message without the smaller matters."""
        return self.message.removesuffix("".join(f" Also: {text}" for text in self.also))

    @property
    def leads_with_name(self) -> bool:
        """If not, any mistakes are smaller matters, and the step or the case says most."""
        return self.mistake is not None and self.diagnosis in self.lead

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def link(self) -> str:
        """The section's address from a notebook of the workspace."""
        return f"../notebooks/{self.sheet}.ipynb#{self.section.replace(' ', '-')}"
