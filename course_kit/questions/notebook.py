"""`practice`, as a student calls it."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from course_kit.checking.data.results import Result
from course_kit.checking.feedback.cards import GREY, as_html, as_text, card, prose
from course_kit.checking.notebook import ShownResult, present
from course_kit.editor import kernel_shell
from course_kit.questions.drill import Drill
from course_kit.questions.history import History
from course_kit.questions.registry import select, topics
from course_kit.questions.variants import Variant
from course_lib.errors import CourseError

if TYPE_CHECKING:
    from course_kit.questions.widget import PracticeWidget

HOW_TO_START = (
    'Choose a topic, as in `practice("counting")`. You can also give a lesson\'s number, as in '
    '`practice(8)`, or one question\'s name, or `"all"`.'
)


def practice(topic: str | int | None = None, *, seed: int | str | None = None) -> "Practice | None":
    """Ask a fresh question on a topic. With no topic, list the topics.

    Type into the boxes, or keep what this returns and call its `check` in another cell. A kind of
    question that you miss comes back with new numbers. A `seed` gives everyone the same questions.
    """
    try:
        families, problem = [] if topic is None else select(topic), ""
    except CourseError as error:
        families, problem = [], f"{error} "
    if not families:
        _list_topics(problem)
        return None
    started = Practice(Drill(families, seed), str(topic))
    started.show()
    return started


class Practice:
    """A drill, to be answered in its boxes or in code."""

    def __init__(self, drill: Drill, topic: str) -> None:
        self._drill, self._topic = drill, topic
        self._widget: PracticeWidget | None = None
        self._shown_in: int | None = None

    @property
    def question(self) -> Variant:
        return self._drill.question

    def check(self, *values: Any, **answers: Any) -> Result:
        """Check some or all of the parts: by name, as a dict, or as values in their order."""
        names = list(self.question.forms)
        if len(values) == 1 and isinstance(values[0], Mapping):
            answers = {**values[0], **answers}
        elif len(values) > len(names):
            cause = f"That is {len(values)} answers for {len(names)} parts. Write 12000 without a "
            return _shown(Result("practice", "failed", 0, len(names), f"{cause}comma."))
        else:
            answers = dict(zip(names, values, strict=False)) | answers
        result = self._drill.answer(answers)
        if self._widget:
            self._widget.copy_answers()
            self._widget.refresh()
        elif self._drill.history.problem:
            print(self._drill.history.problem)
        return _shown(result)

    def hint(self) -> None:
        text = f"Hint: {self.question.family.hint}"
        present(text, card('class="course-hints"', GREY, prose(text)))

    def show_answer(self) -> None:
        """Show the answers and the way to them. This kind of question will then come back."""
        self._drill.reveal()
        if self._widget:
            from IPython.display import Markdown, display

            self._widget.refresh()
            display(Markdown(self.question.worked))
        else:
            print(self.question.worked)

    def next(self) -> None:
        """Go on to another question."""
        self._drill.advance()
        self.show()

    def show(self) -> None:
        """Show the present question again."""
        if (shell := kernel_shell()) is None:
            title = f"{self.question.family.title}{' (again)' * self._drill.is_return}"
            call = ", ".join(f"{name}=..." for name in self.question.forms)
            lines = [title, self.question.markdown, f"Answer with .check({call})"]
            present("\n\n".join(filter(None, [*lines, self._drill.history.problem])), "")
            return
        from IPython.display import display

        from course_kit.questions.widget import PracticeWidget

        self._widget = self._widget or PracticeWidget(self._drill, self._topic)
        self._widget.refresh()
        display(self._widget)
        self._shown_in = shell.execution_count

    def _ipython_display_(self) -> None:
        """Ending the cell that has just shown it does not show it twice."""
        if (shell := kernel_shell()) and self._shown_in != shell.execution_count:
            self.show()

    def __repr__(self) -> str:
        return f"<practice: {self._topic}>"


def _shown(result: Result) -> Result:
    shown = ShownResult(**asdict(result))
    present(as_text(shown), as_html(shown))
    shown.__dict__["shown_in"] = getattr(kernel_shell(), "execution_count", 0)
    return shown


def _list_topics(lead: str) -> None:
    history = History()
    rows = [("topic", "lessons", "questions", "right first time")]
    for topic, families in topics().items():
        tallies = [history.of(family.name) for family in families]
        tried, missed = sum(t.tried for t in tallies), sum(t.missed for t in tallies)
        record = f"{sum(t.right for t in tallies)} of {tried}" * bool(tried)
        lessons = ", ".join(dict.fromkeys(family.lesson[:2] for family in families))
        names = ", ".join(family.name for family in families)
        rows.append((topic, lessons, names, record + f"; {missed} to revisit" * bool(missed)))
    lead = f"{lead}{HOW_TO_START} {history.problem}".strip()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    table = "".join(
        "<tr>"
        + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in row)
        + "</tr>"
        for tag, row in zip(["th"] + ["td"] * len(rows), rows, strict=False)
    )
    html = f'<p>{prose(lead)}</p><table style="margin:8px 0;table-layout:auto">{table}</table>'
    present("\n".join([lead, *lines]), html)
