"""What an exam's notebook imports. It knows the form of each answer, and no right value."""

import sys
from typing import Any

from course_kit.checking.feedback.cards import BLUE, GREY, ORANGE, card, prose
from course_kit.checking.notebook import present
from course_kit.checking.wording import listed
from course_kit.questions.forms import Form
from course_lib.errors import CourseError

__all__ = ["Form", "Paper"]

_SAVE = "This is what you last ran. Save the notebook before you hand it in."


class Paper:
    """The answer to part `scores` of question `q1` is the variable `q1_scores`."""

    def __init__(self, code: str, **questions: dict[str, Form]) -> None:
        self.code, self.questions = code, questions

    def __repr__(self) -> str:
        return f"<exam paper {self.code}>"

    def check(self, question: str | None = None) -> None:
        """Show how each answer is read, for one question or for all."""
        if question is not None and not (isinstance(question, str) and question in self.questions):
            print(f"Name a question in quotes: {listed([repr(name) for name in self.questions])}.")
            return
        namespace = sys._getframe(1).f_globals
        found = [
            _read(f"{name}_{part}", form, namespace)
            for name in ([question] if question else self.questions)
            for part, form in self.questions[name].items()
        ]
        colours = [colour for colour, _ in found]
        headline = (
            f"Answers in the right form: {colours.count(BLUE)} of {len(found)}. "
            "This does not say whether they are right."
        )
        lines = [line for _, line in found] + [_SAVE] * (question is None)
        body = f"<b>{headline}</b>" + "".join(f"<div>{prose(line)}</div>" for line in lines)
        colour = next(each for each in (ORANGE, GREY, BLUE) if each in colours)
        present("\n".join([headline, *lines]), card('class="course-form"', colour, body))


def _read(name: str, form: Form, namespace: dict[str, Any]) -> tuple[str, str]:
    if name not in namespace:
        return GREY, f"`{name}` has no value. Run its cell."
    try:
        value = form.read(namespace[name])
    except CourseError as error:
        return ORANGE, f"`{name}` {error}"
    if value is None:
        return GREY, f"`{name}` is still blank."
    return BLUE, f"`{name}` is read as {form.written(value)}."
