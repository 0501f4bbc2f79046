"""What the judge decides about one answer."""

from dataclasses import dataclass, field

from course_kit.checking.data.results import Status
from course_kit.checking.judging.diagnosis import Diagnosis
from course_kit.checking.judging.findings import Findings
from course_kit.checking.judging.trial import Trial


@dataclass
class Verdict:
    status: Status
    trials: list[Trial] = field(default_factory=list)
    score: float = 0
    findings: Findings | None = None  # of a function or a module
    part_diagnoses: dict[str, Diagnosis] = field(default_factory=dict)  # of a value, by part
    follows: list[str] = field(default_factory=list)  # the earlier answers that are charged instead
    carried: list[str] = field(default_factory=list)  # parts worked out rightly from a wrong number
    cause: str = ""  # a sentence on why there is no output to judge
    borrowed: str = ""  # the ready-made version that did the work
    doubt: str = ""  # a ready-made version that may have done it
    text: str = ""  # a written answer
