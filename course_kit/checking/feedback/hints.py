"""The hints, and the further help that they point to. They read the same in every copy."""

from html import escape

from course_kit.checking.data.keys import Key
from course_kit.checking.feedback.cards import GREY, card, fold, prose

STEPS = ("a nudge", "the idea", "the steps")


def how_to_call(function: str, name: str) -> str:
    return f'from course_kit import {function}; {function}("{name}")'


def hint_as_text(key: Key, number: int) -> str:
    lines = [f"Hint {number} of 3 for {key.name}: {key.hints[number - 1]}"]
    if number < 3:
        return f'{lines[0]}\nFor the next one: hint("{key.name}", {number + 1})'
    return "\n".join(lines + [f"{offer} {call}" for offer, call in _offers(key, number)])


def hints_as_html(key: Key, number: int) -> str:
    """Hint 1 stays folded, because every worksheet asks for it before the student has tried."""
    folds = [
        fold(f"Hint {n} for {escape(key.name)}: {step}", prose(text), is_open=n == number > 1)
        for n, (step, text) in enumerate(zip(STEPS, key.hints, strict=True), 1)
    ]
    offers = "".join(
        f'<div style="margin-bottom:6px">{prose(offer)}<br><code>{escape(call)}</code></div>'
        for offer, call in _offers(key, number)
    )
    guide = "the marking guide, " if key.probe.kind == "written" else ""
    more = fold(f"More help: {guide}a fresh start, or the solution", offers, is_open=number == 3)
    return card('class="course-hints"', GREY, "".join(folds) + more)


def _offers(key: Key, number: int) -> list[tuple[str, str]]:
    first = "" if number == 3 else f'ask for the last hint with `hint("{key.name}", 3)`, then '
    offers = {
        "show_guide": "To mark your own answer, if your copy has the marking guides, run:",
        "restore_starter": "To get the starter again and keep your work, run this in a new cell:",
        "show_solution": f"To see the solution, if your copy has it, {first}run:",
    }
    return [
        (offer, how_to_call(function, key.name))
        for function, offer in offers.items()
        if function != "show_guide" or key.probe.kind == "written"
    ]
