"""An endless run of questions, which returns to the kinds that the student missed."""

import secrets
from typing import Any

from course_kit.checking.data.results import Result
from course_kit.checking.wording import listed
from course_kit.questions.forms import read_answers
from course_kit.questions.history import History
from course_kit.questions.judging import judge_parts
from course_kit.questions.rng import Rng
from course_kit.questions.variants import Family


class Drill:
    """The state of one run. It shows nothing itself."""

    def __init__(self, families: list[Family], seed: int | str | None = None) -> None:
        """With a seed the questions are fixed, whatever the student did before."""
        self.families, self.history, self._is_fixed = families, History(), seed is not None
        self._rng = Rng(secrets.token_hex(8) if seed is None else str(seed))
        self._shown: list[str] = []
        self.is_return = False
        self.advance()

    def advance(self) -> None:
        self.history.read()
        family = self._choose()
        self._shown.append(family.name)
        self._last_time = self.history.of(family.name)
        self.is_return = self._last_time.missed
        self.question = family.draw(self._rng.whole(0, 10**12))
        self.answers: dict[str, Any] = {}
        self.marks: dict[str, str] = {}  # by part: "right", "follows", "wrong" or "unreadable"
        self.result: Result | None = None
        self.is_revealed = False
        self._outcome = ""  # "right" or "missed", once it is recorded
        self._mistakes: set[str] = set()

    def _choose(self) -> Family:
        """A missed kind at every other turn, and between them the one that has waited longest."""
        pool = [each for each in self.families if [each.name] != self._shown[-1:]] or self.families
        pool = self._rng.sample(pool, len(pool))
        shown_at = {name: number for number, name in enumerate(self._shown)}
        if self._is_fixed:
            return min(pool, key=lambda each: shown_at.get(each.name, -1))

        def order(family: Family) -> tuple[bool, int, int]:
            tally = self.history.of(family.name)
            return tally.missed == self.is_return, shown_at.get(family.name, -1), tally.turn

        return min(pool, key=order)

    def answer(self, answers: dict[str, Any]) -> Result:
        """Judge these together with the earlier answers. A blank or unreadable one is no miss."""
        forms = self.question.forms
        answers = self.answers | answers
        self.answers = {name: answers[name] for name in forms if name in answers}
        values, problems = read_answers(forms, answers)
        given = [name for name in forms if name in values or name in problems]
        result, carried = judge_parts(self.question, answers, given or list(forms))
        result.name = self.question.family.title
        self.marks = {case.name: "right" if case.passed else "wrong" for case in result.cases}
        self.marks |= dict.fromkeys(problems.keys() & forms.keys(), "unreadable")
        self.marks |= dict.fromkeys([] if result.passed else carried, "follows")
        left = [f'"{name}"' for name in forms if name not in given]
        if "wrong" in self.marks.values():
            self._record("missed", result)
            if self._named(result) & set(self._last_time.mistakes):
                result.message += " You made the same mistake last time."
        elif result.passed and not left:
            self._record("right", result)
            if self._outcome == "missed":
                result.message += " This kind of question will come back, with new numbers."
        if result.status == "not_attempted":
            result.message = "Not attempted yet. Answer at least one part, and check again."
        elif given and left:
            result.message += f" Still to answer: {listed(left)}."
        self.result = result
        return result

    def reveal(self) -> None:
        self.is_revealed = True
        self._record("missed", None)

    def _named(self, result: Result | None) -> set[str]:
        """The family's own mistakes. A general remark, such as "close", says too little."""
        known = {mistake.id for part in self.question.parts for mistake in part.mistakes}
        return known & set(result.mistakes if result else ())

    def _record(self, outcome: str, result: Result | None) -> None:
        """The first outcome stands, so trying things after a right answer costs nothing."""
        found = self._named(result) - self._mistakes
        if not self._outcome or (self._outcome == "missed" and found):
            self._mistakes |= found
            name, is_new = self.question.family.name, not self._outcome
            self.history.record(name, outcome == "missed", self._mistakes, is_new)
            self._outcome = outcome
