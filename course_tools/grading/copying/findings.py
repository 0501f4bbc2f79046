"""What was found, as it is stored between runs and shown in the report."""

from collections.abc import Iterator

from msgspec import Struct

from course_tools.grading.copying.reading import Span
from course_tools.grading.wording import listed

VERSION = 1


class Side(Struct):
    label: str  # a student, or one of the course's references
    text: str
    shared: list[Span]
    is_code: bool

    def pieces(self) -> list[tuple[str, bool]]:
        """The text, cut into what is shared and what is not."""
        pieces, done = [], 0
        for start, end in sorted(self.shared):
            if end > done:
                pieces += [
                    (self.text[done:start], False),
                    (self.text[max(start, done) : end], True),
                ]
                done = end
        return [*pieces, (self.text[done:], False)]


class Likeness(Struct):
    exercise: str
    left: Side
    right: Side
    others: int = 0  # further students who have all that is marked


class Finding(Struct):
    """One student beside the references, or two beside each other."""

    students: list[str]
    strength: float  # 1 is just enough to be listed
    likenesses: list[Likeness]
    exercises: list[str] = []  # those of the likenesses, which a long list leaves out


class Findings(Struct):
    version: int = VERSION
    digest: str = ""  # of all that they depend on
    references: list[Finding] = []
    groups: list[list[Finding]] = []  # each links the students who share work, the closest first

    @property
    def pairs(self) -> list[Finding]:
        return [pair for group in self.groups for pair in group]

    @property
    def students(self) -> set[str]:
        return {name for finding in (*self.references, *self.pairs) for name in finding.students}

    def notices(self) -> Iterator[str]:
        for found, what in (
            (self.references, "Has text of the course's own solutions, word for word"),
            (self.pairs, "Share rare code or prose"),
        ):
            if found:
                names = listed([" and ".join(finding.students) for finding in found], 5)
                yield f"{what}: {names}. See report.html; no grade is changed."
