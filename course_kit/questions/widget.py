"""A drill's question, with a box for each answer."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from typing import Any

import ipywidgets as widgets
from msgspec.structs import replace

from course_kit.checking.feedback.cards import BLUE, GREY, as_html, card, prose
from course_kit.drawing import WIDTH, Canvas, Picture, fingerprint, palette
from course_kit.drawing.picture import MARGIN, Bundle, building
from course_kit.drawing.still import live_view, show_widget, still_of
from course_kit.questions.drill import Drill
from course_kit.questions.forms import Form, read_answers

MARKS = {
    "right": "✓ right",
    "follows": "→ follows from an earlier wrong answer",
    "wrong": "✗ not right",
    "unreadable": "? could not be read",
}
RETURNED = "You missed this kind of question last time."
ADVICE = "A box takes arithmetic too, such as `3/8` or `4 * 512^2`. Enter checks your answers."
STYLE = """<style>
.course-practice .jp-OutputPrompt {display: none}
.course-practice .jp-OutputArea-output {padding: 0}
.course-practice .jp-RenderedMarkdown > :last-child {margin-bottom: 4px}
.course-practice .course-hints {margin-bottom: 10px !important}
.course-practice .widget-output {margin-top: 8px; flex: none}
</style>"""


class PracticeWidget(widgets.VBox):
    def __init__(self, drill: Drill, topic: str) -> None:
        self.drill, self.topic = drill, topic
        self.boxes: dict[str, widgets.Text] = {}
        self._drawn: object = None
        self._entered: asyncio.TimerHandle | None = None
        self._is_hinted = False
        self._marks: dict[str, widgets.HTML] = {}
        self.header, self._parts = widgets.HTML(), widgets.VBox()
        self.statement, self.feedback, self.help = (widgets.Output() for _ in range(3))
        actions = {
            "Check": self.check,
            "Hint": self.hint,
            "Show the answer": self.show_answer,
            "Next question": self.next,
        }
        self.buttons = {label: _button(label, action) for label, action in actions.items()}
        row = widgets.Box(
            list(self.buttons.values()), layout={"flex_flow": "row wrap", "margin": "10px 0 0 0"}
        )
        super().__init__(
            [self.header, self.statement, self._parts, row, self.feedback, self.help],
            layout={
                "max_width": f"{WIDTH + 2 * MARGIN + 18}px",
                "padding": "8px 12px",
                "border": f"1px solid {palette.GREY}",
            },
        )
        self.add_class("course-practice")
        self.refresh()

    def check(self) -> None:
        self.drill.answer({name: box.value for name, box in self.boxes.items()})
        self.refresh()

    def hint(self) -> None:
        self._is_hinted = True
        self.refresh()

    def show_answer(self) -> None:
        self.drill.reveal()
        self.refresh()

    def next(self) -> None:
        self.drill.advance()
        self.refresh()
        self._focus_on_blank()

    def refresh(self) -> None:
        """Show the drill as it now is. Code may have changed it as well."""
        drill, question = self.drill, self.drill.question
        if self._drawn is not question:
            self._draw_question()
        for name, mark in self._marks.items():
            mark.value = MARKS.get(drill.marks.get(name, ""), "")
        notes = [RETURNED * drill.is_return, drill.history.problem]
        self.header.value = (
            f'{STYLE}<div style="line-height:1.45"><b style="font-size:15px">'
            f"{escape(question.family.title)}</b>"
            + "".join(card('class="course-notice"', GREY, prose(n)) for n in notes if n)
            + "</div>"
        )
        said = as_html(replace(drill.result, cases=[])) if drill.result else prose(ADVICE)
        _fill(self.feedback, {"text/html": f'<div role="status">{said}</div>'})
        hint = card('class="course-hints"', BLUE, f"<b>Hint.</b> {prose(question.family.hint)}")
        _fill(
            self.help,
            *[{"text/html": hint}] * self._is_hinted,
            *[{"text/markdown": question.worked}] * drill.is_revealed,
        )
        is_over = drill.is_revealed or [*drill.marks.values()] == ["right"] * len(self.boxes)
        self.buttons["Check"].button_style = "" if is_over else "primary"
        self.buttons["Next question"].button_style = "primary" if is_over else ""

    def copy_answers(self) -> None:
        """Put answers that were given in code into the boxes."""
        read = read_answers(self.drill.question.forms, self.drill.answers).values
        for name, answer in (self.drill.answers | read).items():
            value = answer.tolist() if hasattr(answer, "tolist") else answer
            self.boxes[name].value = "" if value is None or value is ... else str(value)

    def _draw_question(self) -> None:
        question = self._drawn = self.drill.question
        self._is_hinted = False
        _fill(self.statement, {"text/markdown": question.statement})
        self.boxes, self._marks, rows = {}, {}, []
        for name, prompt in question.prompts.items():
            text = widgets.Output()
            _fill(text, {"text/markdown": prompt})
            box = self.boxes[name] = widgets.Text(
                description=name,
                placeholder=_example(question.forms[name]),
                continuous_update=False,
                style={"description_width": "110px"},
                layout={"width": "440px", "max_width": "98%"},
            )
            box.on_msg(partial(self._on_enter, name))
            box.observe(partial(self._on_text, name), names="value")
            self._marks[name] = widgets.HTML(layout={"margin": "2px 8px"})
            rows += [text, widgets.Box([box, self._marks[name]], layout={"flex_flow": "row wrap"})]
        self._parts.children = rows

    def _on_enter(self, name: str, _box: object, content: Mapping, _buffers: object) -> None:
        """The browser reports Enter first, and then the text, but only if that has changed."""
        if content.get("event") == "submit" and not self._entered:
            self._entered = asyncio.get_running_loop().call_later(0.5, self._enter, name)

    def _on_text(self, name: str, _change: object) -> None:
        """Leaving a box checks nothing."""
        if self._entered:
            self._enter(name)
        elif name in self._marks:
            self._marks[name].value = ""  # it was about another answer

    def _enter(self, name: str) -> None:
        if self._entered:
            self._entered.cancel()
        self._entered = None
        self.check()
        if self.drill.marks.get(name) in ("right", "follows"):
            self._focus_on_blank()

    def _focus_on_blank(self) -> None:
        blank = [box for box in self.boxes.values() if not box.value.strip()]
        if blank and hasattr(blank[0], "focus"):  # not in ipywidgets 7
            blank[0].focus()

    def __repr__(self) -> str:
        return f"<practice: {self.topic}>"

    def still(self) -> Picture:
        """For readers who have no kernel. It holds no question, since each run draws another."""
        titles = "; ".join(family.title for family in self.drill.families[:6])
        text = (
            "A fresh question appears here, with a box for each answer, a hint and a worked "
            f"solution. Among the questions: {titles}."
        )
        canvas = Canvas(WIDTH)
        canvas.height = canvas.paragraph(16, 0, text, WIDTH - 24)
        canvas.rect(0, 0, 4, canvas.height, palette.SKY)
        return still_of(f"Practice: {self.topic}", [], [], canvas.picture(alt=text))

    def _ipython_display_(self) -> None:
        show_widget(self, self.still().html)

    def _repr_mimebundle_(self, **_: Any) -> Bundle:
        data, metadata = self.still().stand_in() if building() else ({}, {})
        data |= live_view(self) | {"text/plain": repr(self)}
        return data, metadata | {fingerprint.KEY: fingerprint.fingerprint(())}


def _fill(output: widgets.Output, *bundles: dict[str, str]) -> None:
    """An `Output` lets Jupyter set the Markdown and mathematics, and follow a link to a lesson."""
    output.outputs = tuple(
        {"output_type": "display_data", "data": data, "metadata": {}} for data in bundles
    )


def _button(label: str, action: Callable[[], None]) -> widgets.Button:
    button = widgets.Button(description=label, layout={"width": "auto"})
    button.on_click(lambda _: action())
    return button


def _example(form: Form) -> str:
    if form.shape == ():
        return ""
    if form.shape and len(form.shape) == 2:
        return "row by row, as in 1, 2; 3, 4"
    return "with commas, as in 1, 2, 3"
