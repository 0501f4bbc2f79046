"""`show_guide`, `restore_starter` and `show_solution`, as a student calls them."""

import ast
import sys

from course_kit.checking.assess import assess
from course_kit.checking.data.keys import Key
from course_kit.checking.notebook import NOT_GIVEN, find_key, last_hint_asked, present
from course_kit.checking.probing.observe import observe
from course_kit.editor import kernel_shell
from course_kit.self_study import cards
from course_kit.self_study.answers import read_answer
from course_kit.self_study.cards import Shown, notice
from course_kit.self_study.differences import compare_code, compare_values
from course_kit.self_study.guides import split_guide, what_is_missing

_WITHHELD = (
    "This copy of the course has no {} for `{}`. An instructor chooses whether to include it."
)


def show_guide(name: str, answer: object = NOT_GIVEN) -> None:
    """Show a written exercise's marking guide as a checklist, once you have made an attempt.

    With no `answer`, the variable of that name is used.
    """
    key = find_key(name, 'show_guide("why_scale")')
    present(*(notice(key) if isinstance(key, str) else _guide(key, _theirs(name, answer))))


def show_solution(name: str, answer: object = NOT_GIVEN) -> None:
    """Show an exercise's solution and how yours differs from it, after `hint(name, 3)`.

    With no `answer`, the variable of that name is used.
    """
    key = find_key(name, 'show_solution("softmax")')
    present(*(notice(key) if isinstance(key, str) else _solution(key, _theirs(name, answer))))


def restore_starter(name: str) -> None:
    """Put an exercise's starter in a new cell below. Outside a notebook, print it."""
    key = find_key(name, 'restore_starter("softmax")')
    present(*(notice(key) if isinstance(key, str) else _starter(key)))


def _theirs(name: str, answer: object) -> object:
    """The answer that was given, or else the variable in the code that called our caller."""
    return sys._getframe(2).f_globals.get(name) if answer is NOT_GIVEN else answer


def _guide(key: Key, answer: object) -> Shown:
    if key.probe.kind != "written":
        return notice(f'Only written answers have a marking guide. Run `check("{key.name}")`.')
    guide = read_answer(key).guide
    if not guide:
        return notice(_WITHHELD.format("marking guide", key.name))
    result = assess(key, observe(key.probe, answer, {}))
    missing = result.message if result.status == "failed" else what_is_missing(key, result.text)
    if missing:
        return notice(f"The guide opens after a real attempt. {missing}")
    return cards.guide_card(key, result.text, split_guide(guide))


def _solution(key: Key, answer: object) -> Shown:
    name, right = key.name, read_answer(key)
    if not right.code:
        return notice(_WITHHELD.format("solution", name))
    if name not in last_hint_asked:
        return notice(
            f'The solution opens after the third hint. Run `hint("{name}", 3)` and try once more. '
            "If you are still stuck, ask again."
        )
    if key.probe.kind == "value":
        return cards.solution_card(name, right, compare_values(key, answer))
    if key.probe.kind != "written":
        return cards.solution_card(name, right, compare_code(key, answer, right.code))
    match ast.parse(right.code).body:
        case [ast.Assign(value=ast.Constant(str(model)))]:
            model = model.strip()
        case _:
            model = right.code
    yours = assess(key, observe(key.probe, answer, {})).text
    return cards.model_answer_card(name, yours, model, right.explanation)


def _starter(key: Key) -> Shown:
    shell, starter = kernel_shell(), key.probe.starter
    if shell is None:
        return cards.starter_card(f"The starter of `{key.name}`:", starter)
    # A cell can add only one cell, so an earlier call's starter goes into it too.
    waiting = shell.payload_manager.read_payload()
    earlier = [payload["text"] for payload in waiting if payload["source"] == "set_next_input"]
    shell.set_next_input("\n\n\n".join([*earlier, starter]), replace=False)
    remark = (
        f"The starter of `{key.name}` is in a new cell below, and your own cell is unchanged. "
        "`check` tries whichever of the two you ran last. Delete this call, or it adds a cell "
        "each time that it runs. If your editor added no cell, copy the starter from here."
    )
    return cards.starter_card(remark, starter)
