"""The sizes and choices that `course count` takes as text, from options or by asking."""

import re
import sys
from collections.abc import Callable
from typing import Any

from course_kit.configs import count_model
from course_lib.counting import Ledger
from course_lib.counting.architectures import heads_of_width
from course_lib.errors import CourseError
from course_lib.sizes import shown, whole

_YES, _NO = ("true", "yes", "y", "1", "all"), ("false", "no", "n", "0", "none")
_QUESTIONS = {
    "n_layers": "Layers",
    "d_model": "Width",
    "n_heads": "Heads",
    "vocab_size": "Vocabulary size",
    "context": "Context",
}


def parse_size(name: str, text: str) -> int:
    """A size as people type it: 65536, 65,536 or 65_536."""
    grouped = re.fullmatch(r"\d{1,3}(,\d{3})+", text.strip())
    try:
        number = float(text.replace(",", "") if grouped else text)
    except ValueError:
        raise CourseError(f"{name} must be a positive whole number, not {shown(text)}.") from None
    return whole(name, number)


def parse_choice(name: str, text: str) -> bool | str:
    word = text.strip().lower().replace("-", "_")
    if word in _YES or word in _NO:
        return word in _YES
    if name == "bias" and word == "norm_only":
        return word
    choices = "true, false or norm_only" if name == "bias" else "true or false"
    raise CourseError(f"{name} must be {choices}, not {shown(text)}.")


def ask(model: Ledger | None, given: dict[str, Any]) -> dict[str, Any]:
    """Ask for what is not given. For a model, return only the answers that change it."""
    print("Press Enter to keep the value in brackets.", file=sys.stderr)
    usual = (model or count_model("150M")).sizes._asdict()
    answers = dict(given)
    for name, question in _QUESTIONS.items():
        if name in given or not usual[name]:
            continue
        if name == "n_heads" and model is None:
            usual[name] = heads_of_width(64, answers["d_model"], None, None)
        answer = _answer(name, question, usual[name], parse_size)
        if model is None or answer != usual[name]:
            answers[name] = answer
    if model is None and "bias" not in given:
        answers["bias"] = _answer("bias", "Biases: yes, no or norm_only", "norm_only", parse_choice)
    if model is None and "tied" not in given:
        answers["tied"] = _answer("tied", "Tie the head to the embedding", "no", parse_choice)
    print(file=sys.stderr)
    return answers


def _answer(name: str, question: str, usual: object, parse: Callable[[str, str], Any]) -> Any:
    while True:
        # On stderr, so that the JSON is all that is on stdout.
        print(f"{question} ({name}) [{usual}]: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line and sys.stdin.isatty():
            raise CourseError("\nStopped before the last question.")
        try:
            return parse(name, line.strip() or str(usual))
        except CourseError as error:
            if not sys.stdin.isatty():  # a script's next line is meant for the next question
                raise
            print(error, file=sys.stderr)
