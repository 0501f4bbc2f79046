"""A guide, a starter and a solution, each as plain text and as HTML that reads in any theme."""

from html import escape
from itertools import groupby, zip_longest
from textwrap import indent

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from course_kit.checking.data.keys import Key
from course_kit.checking.feedback.cards import BLUE, GREY, ORANGE, card, prose
from course_kit.self_study.answers import Answer
from course_kit.self_study.differences import SOLUTION, YOURS, Comparison, Line
from course_kit.self_study.guides import Item

Shown = tuple[str, str]  # as text, and as HTML

# Formulas pass through as LaTeX, which Jupyter typesets. HTML stays text.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .use(
        dollarmath_plugin,
        allow_digits=True,
        double_inline=True,
        renderer=lambda latex, how: escape(f"$${latex}$$" if how["display_mode"] else f"${latex}$"),
    )
)
_CODE = "margin:0;padding:2px 6px;background-color:transparent;white-space:pre-wrap"
# The total starts empty, so that no wrong one is shown where scripts do not run.
_ADD_UP = (
    "this.querySelector('.course-total').textContent = 'Ticked: ' + "
    "+[...this.querySelectorAll(':checked')].reduce((sum, box) => sum + +box.value, 0).toFixed(2)"
    " + ' of {most:g} points.'"
)


def notice(text: str) -> Shown:
    return text, card('class="course-notice"', GREY, prose(text))


def starter_card(remark: str, code: str) -> Shown:
    return f"{remark}\n\n{code}", card('class="course-starter"', GREY, prose(remark) + _code(code))


def guide_card(key: Key, yours: str, parts: list[Item | str]) -> Shown:
    title = f"Marking guide for {key.name}, out of {_points(key.points)}."
    lines, rows = [], ""
    for part in parts:
        if isinstance(part, Item):
            lines.append(f"[ ] ({_points(part.points)}) {part.text}".replace("\n", "\n    "))
            rows += (
                '<label style="display:flex;align-items:baseline;margin:6px 0;cursor:pointer">'
                f'<input type="checkbox" value="{part.points:g}" style="margin:0 8px 0 0">'
                f"<span><b>{_points(part.points)}.</b> {_MARKDOWN.renderInline(part.text)}</span>"
                "</label>"
            )
        else:
            lines.append(part)
            rows += _MARKDOWN.render(part)
    if any(isinstance(part, Item) for part in parts):
        rows = (
            f'<div onchange="{_ADD_UP.format(most=key.points)}">{rows}'
            '<b class="course-total" aria-live="polite"></b></div>'
        )
        advice = "Tick what your answer says, in any words. Ticks are not saved or graded."
    else:
        advice = "Read your answer against it."
    body = _beside({"Your answer": _words(yours), "The guide": rows})
    return (
        "\n".join([title, "Your answer:", indent(yours, "    "), "The guide:", *lines]),
        card('class="course-guide"', BLUE, f"<b>{escape(title)}</b> {advice}{body}"),
    )


def model_answer_card(name: str, yours: str, model: str, explanation: str) -> Shown:
    texts = {"Your answer": yours or "Nothing yet.", "One good answer": model}
    text = "\n".join(f"{title}:\n{indent(words, '    ')}" for title, words in texts.items())
    html = _beside({title: _words(words) for title, words in texts.items()})
    return _solution_card(name, f"{text}\n{explanation}", html + _MARKDOWN.render(explanation))


def solution_card(name: str, answer: Answer, comparison: Comparison) -> Shown:
    text = f"{indent(answer.code, '    ')}\n\n{answer.explanation}{comparison.remark}"
    html = _code(answer.code) + _MARKDOWN.render(answer.explanation)
    html += f"<div><b>Compared with yours.</b> {prose(comparison.remark)}</div>"
    if comparison.lines:
        legend = f"Lines marked `{YOURS}` are only in yours, and `{SOLUTION}` only in the solution."
        text += "\n".join(["", legend, *(f"{line.sign} {line.text}" for line in comparison.lines)])
        rows = "".join(map(_line, comparison.lines))
        html += f'{prose(legend)}<div class="course-diff" style="margin-top:6px">{rows}</div>'
    return _solution_card(name, text, html)


def _solution_card(name: str, text: str, html: str) -> Shown:
    title = f"A solution of {name}."
    return f"{title}\n{text}", card(
        'class="course-solution"', GREY, f"<b>{escape(title)}</b>{html}"
    )


def _line(line: Line) -> str:
    """The sign says whose line it is, and what differs within it is bold and underlined."""
    html = ""
    characters = zip_longest(line.text, line.marks[: len(line.text)], fillvalue=" ")
    for differs, run in groupby(characters, lambda pair: pair[1] != " "):
        text = escape("".join(character for character, _ in run))
        html += f"<b><u>{text}</u></b>" if differs else text
    tint = {YOURS: f"{ORANGE},0.22", SOLUTION: f"{BLUE},0.22"}.get(line.sign, "0,0,0,0")
    style = f"{_CODE};background-color:rgba({tint});padding-left:11ch;text-indent:-10ch"
    return f'<pre style="{style}">{line.sign} {html}</pre>'


def _code(code: str) -> str:
    return f'<pre style="{_CODE};margin:8px 0">{escape(code)}</pre>'


def _words(text: str) -> str:
    """A written answer. Its lines were broken to fit a cell, so only its paragraphs are kept."""
    return "".join(
        f'<p dir="auto" style="margin:6px 0">{escape(part)}</p>' for part in text.split("\n\n")
    )


def _beside(columns: dict[str, str]) -> str:
    style = "display:inline-block;vertical-align:top;width:46%;min-width:240px;margin:8px 3% 0 0"
    sides = (f'<div style="{style}"><b>{title}</b>{body}</div>' for title, body in columns.items())
    return f"<div>{''.join(sides)}</div>"


def _points(amount: float) -> str:
    return f"{amount:g} point{'' if amount == 1 else 's'}"
