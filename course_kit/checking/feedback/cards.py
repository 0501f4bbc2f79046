"""Results as plain text and as HTML.

The cards set no text colour and tint their background with transparency, so they read in any theme.
"""

import re
import textwrap
from html import escape
from urllib.parse import quote

from course_kit.checking.data.results import Example, Result
from course_kit.checking.wording import points

BLUE, GREEN, ORANGE, GREY = "0,114,178", "0,158,115", "213,94,0", "128,128,128"
LOOKS = {
    "passed": ("✓", GREEN),
    "failed": ("✗", ORANGE),
    "ready_made": ("✗", ORANGE),
    "not_attempted": ("○", GREY),
    "written": ("✎", BLUE),
    "unknown": ("?", GREY),
}
_PRE = "margin:0;padding:0;background-color:transparent;font-size:12px;white-space:pre-wrap"


def headline(result: Result) -> str:
    if result.status == "unknown":
        return f"{result.name}: no such exercise."
    if result.status == "written":
        return f"{result.name}: up to {result.max_score:g} points."
    return f"{result.name}: {points(result.score, result.max_score)}."


def as_text(result: Result) -> str:
    reread = f' See "{result.section}".' if _should_reread(result) else ""
    lines = [f"{headline(result)} {result.message}{reread}"]
    if line := _line(result):
        lines.append(f"  {line}")
    for heading, example in _examples(result)[: not result.leads_with_name]:
        lines.append(f"  {heading}:")
        for title, text in _columns(example):
            lines += [f"  {title}:", textwrap.indent(text, "    ")]
    return "\n".join(lines)


def as_html(result: Result, link: bool = True) -> str:
    sign, colour = LOOKS[result.status]
    body = f"<b>{sign} {escape(headline(result))}</b> {prose(result.lead)}"
    if _should_reread(result):
        section = f"“{escape(result.section)}”"
        if link:
            address = quote(result.link, safe="/#?,:()'")
            style = "color:inherit;text-decoration:underline"
            section = f'<a href="{escape(address)}" style="{style}">{section}</a>'
        body += f" See {section} in lesson {escape(result.sheet[:2])}."
    if line := _line(result):
        body += f'<pre style="{_PRE};margin:4px 0 4px 16px">{escape(line)}</pre>'
    is_folded = result.status != "failed" or result.leads_with_name
    folds = [
        fold(escape(heading), _side_by_side(example), is_open=not (number or is_folded))
        for number, (heading, example) in enumerate(_examples(result))
    ]
    if result.also:
        items = "".join(f"<li>{prose(text)}</li>" for text in result.also)
        more = "1 more thing" if len(result.also) == 1 else f"{len(result.also)} more things"
        bullets = f'<ul style="margin:0;padding-left:16px">{items}</ul>'
        folds.insert(bool(result.step_values), fold(f"After that: {more} to fix", bullets))
    body += "".join(folds)
    if len(result.cases) > 1:
        body += _cases(result)
    data = f'data-status="{result.status}" data-mistake="{escape(result.mistake or "")}"'
    return card(f'class="course-result" {data}', colour, body)


def prose(text: str) -> str:
    """Escaped text, with `code` set as code. Jupyter must not take a `$` in it for mathematics."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)).replace("$", "<span>$</span>")


def _should_reread(result: Result) -> bool:
    return result.status == "failed" and bool(result.section)


def card(attributes: str, colour: str, body: str) -> str:
    style = (
        f"border-left:4px solid rgb({colour});background-color:rgba({colour},0.1);"
        "padding:8px 12px;margin:2px 0;line-height:1.5;max-width:760px;overflow-wrap:anywhere"
    )
    return f'<div {attributes} style="{style}">{body}</div>'


def fold(summary: str, body: str, is_open: bool = False) -> str:
    return (
        f'<details{" open" if is_open else ""} style="margin:3px 0">'
        f'<summary style="cursor:pointer">{summary}</summary>'
        f'<div style="margin:4px 0 6px 16px">{body}</div></details>'
    )


def _columns(example: Example) -> list[tuple[str, str]]:
    columns = [
        ("Input", example.inputs),
        ("Yours", example.yours),
        ("Expected", example.expected),
        ("You printed", example.printed.rstrip()),
    ]
    return [(title, text) for title, text in columns if text]


def _line(result: Result) -> str:
    """The student's line, unless the message quotes it."""
    is_new = result.code and f"`{result.code}`" not in result.message
    return f"line {result.line}:  {result.code}" if is_new else ""


def _examples(result: Result) -> list[tuple[str, Example]]:
    examples = [("Compare", result.step_values), ("A case that fails:", result.example)]
    return [(f"{start} {example.case}", example) for start, example in examples if example]


def _side_by_side(example: Example) -> str:
    return "".join(
        '<div style="display:inline-block;vertical-align:top;margin:0 24px 6px 0;'
        f'{"" if title in ("Yours", "Expected") else "width:95%"}">'
        f'<b>{title}</b><pre style="{_PRE}">{escape(text)}</pre></div>'
        for title, text in _columns(example)
    )


def _cases(result: Result) -> str:
    rows = []
    for group, most in result.groups.items():
        cases = [case for case in result.cases if case.group == group]
        earned = most if all(case.passed for case in cases) else 0
        rows.append(f"<div><b>{escape(group)}: {points(earned, most)}</b></div>")
        rows += [
            f'<div style="margin-left:12px">{"✓" if case.passed else "✗"} {escape(case.name)}</div>'
            for case in cases
            if case.name != group
        ]
    passed = sum(case.passed for case in result.cases)
    return fold(f"{passed} of {len(result.cases)} cases pass", "".join(rows))
