"""Says what is wrong with an output whose cause is not known, in words a beginner can act on."""

import hashlib
import re
from typing import Any

import numpy as np

from course_kit.checking.data.compare import as_array, holds_arrays, same
from course_kit.checking.data.keys import Key
from course_kit.checking.data.observations import Failure
from course_kit.checking.data.plain import Opaque, is_blank
from course_kit.checking.data.results import Example
from course_kit.checking.judging.trial import Trial
from course_kit.checking.wording import gap, in_code, listed, shown, shown_call

ADVICE = {
    "is not defined": "Is the name spelt right, and have you run the cell that defines it?",
    "broadcast": "Shapes are lined up from the right, and each pair of sizes must be equal or 1.",
    "matmul": "In `a @ b` the last axis of `a` must equal the second to last of `b`.",
    "cannot be multiplied": "In `a @ b` the last axis of `a` must equal the second to last of `b`.",
    "reshape": "A reshape must keep the number of entries. Multiply out the old and the new shape.",
    "values to unpack": "The two sides of that `=` have different numbers of items.",
    "axes don't match array": "NumPy's `transpose` takes all the axes; `swapaxes` takes two.",
    "out of bounds": "An index is past the end of its axis.",
    "'NoneType'": "Something there is None: an argument left out, or a function with no `return`.",
    "recursion depth": "The function keeps calling itself. Did you mean another one?",
}

SHAPE_ERRORS = ("ValueError", "IndexError", "AxisError", "RuntimeError")

_RETRACE = "Try a small example like it in a cell of your own, and print each step."
ABOUT_POWERS = " If you wrote a power with `^`, Python's is `**`."


def smallest_failure(trials: list[Trial]) -> Trial:
    wrong = [trial for trial in trials if not trial.right]
    failing = wrong or [trial for trial in trials if not trial.passed]
    return min(failing, key=lambda t: (_remoteness(t), len(repr(t.case.call)) // 64))


def _remoteness(trial: Trial) -> int:
    """How far a failure is from its cause: a module of another layout explains all the rest."""
    if trial.outcome.failure and trial.outcome.failure.kind == "Misfit":
        return -1
    return int(trial.case.read in ("gradients", "dtype"))


def example_of(key: Key, trial: Trial) -> Example:
    got, want = trial.got, trial.want
    if isinstance(got, dict) and isinstance(want, dict) and trial.case.read != "output":
        name = next((k for k in want if not same(got.get(k), want[k], trial.tolerance)), None)
        got, want = ({name: got.get(name)}, {name: want[name]}) if name else (got, want)
    inputs = [shown_call(trial.case.build, []), shown_call(trial.case.call, key.probe.parameters)]
    failure = trial.outcome.failure
    return Example(
        case=trial.case.name,
        inputs="\n".join(filter(None, inputs)),
        yours=f"raised {failure.kind}" if failure else shown(got),
        expected=shown(want),
        printed=trial.outcome.printed,
    )


def symptom(trial: Trial, operands: dict[str, tuple[int, ...]], advise: bool) -> str:
    """What happened on this case. With `advise`, also how to look for the cause."""
    start = f'On "{trial.case.name}"'
    if trial.outcome.failure:
        return _exception(start, trial.outcome.failure, operands, advise)
    if trial.case.read == "parameters":
        return f"Your module has {shown(trial.got)} trainable parameters, not {shown(trial.want)}."
    if trial.case.read == "start" and isinstance(trial.got, dict):
        for name, size in trial.want.items():
            if name in trial.got and not same(trial.got[name], size, trial.tolerance):
                return (
                    f"In a new model, the entries of `{name}` have a root mean square of "
                    f"{trial.got[name]:.2g}, and it should be {'about ' if size else ''}{size:.2g}."
                )
    if trial.case.read == "dtype":
        return f"{start} your array's type is {str(trial.got)[:40]}, and should be {trial.want}."
    if trial.case.read == "varies":
        return f"{start} two calls {'should differ' if trial.want else 'should be equal'}."
    if trial.case.read == "gradients" and isinstance(trial.got, dict):
        lost = [k for k, v in trial.want.items() if v is not None and trial.got.get(k) is None]
        if lost:
            return f"No gradient that an optimiser could use reaches {in_code(lost[:3])}."
        return f"{start} the gradients differ from the expected ones."
    if off := count_gap(trial):
        advise = advise and abs(trial.got - trial.want) > 10
        return (
            f"{start} your count is {off}." + " Which of that case's sizes divide the gap?" * advise
        )
    said = f"{start} {difference(trial.got, trial.want, trial.tolerance, 'your result')}"
    return said if advise else said.removesuffix(f" {_RETRACE}")


def _exception(
    start: str, failure: Failure, operands: dict[str, tuple[int, ...]], advise: bool
) -> str:
    if failure.kind == "Misfit":
        return failure.message
    where = f" on line {failure.number}" * bool(failure.number) + f", `{failure.line}`" * bool(
        failure.line
    )
    if failure.kind == "SystemExit":
        return f"{start} your code tried to end Python{where}. Use `return` to leave a function."
    if failure.kind == "NotImplementedError":
        return f"{start} your code reached a `raise NotImplementedError`. Is a part unwritten?"
    said = f": {failure.message.strip().splitlines()[0][:240]}" if failure.message.strip() else ""
    advice = next((text for words, text in ADVICE.items() if words in failure.message), "")
    if "`a @ b`" in advice and not re.search(r"@|mm\(|matmul|dot\(", failure.line):
        advice = "Inside a call on that line, two shapes do not fit in a matrix product."
    if operands and failure.kind in SHAPE_ERRORS:
        shapes = listed([f"`{text}` has shape {shape}" for text, shape in operands.items()])
        if (
            "matmul" in failure.message or "einstein" in failure.message
        ):  # NumPy's own words for it help nobody
            said = ""
        said = f"{said.rstrip('. ')}. There, {shapes}"
    raised = f"{start} your code raised {failure.kind}{where}{said.rstrip('. ')}."
    return f"{raised} {advice * advise}".strip()


def difference(got: Any, want: Any, tolerance: float, it: str) -> str:
    """The rest of a sentence that says how `got`, called `it`, falls short of `want`."""
    if got is None:
        return f"{it} is None. Does it `return` a value on this input? Printing is not returning."
    if isinstance(got, str) and not isinstance(want, str):
        return f"{it} is a string, where {_kind(want)} is expected. Return the value, not its text."
    if isinstance(want, tuple | list) and holds_arrays(want):
        if not isinstance(got, tuple | list) or len(got) != len(want):
            return f"{it} is {_kind(got)}, and the statement asks for {len(want)} results."
        for number, (item, wanted) in enumerate(zip(got, want, strict=True)):
            if not same(item, wanted, tolerance):
                return difference(item, wanted, tolerance, f"item [{number}] of {it}")
    if isinstance(want, np.ndarray | int | float):
        a, b = as_array(got), as_array(want)
        if a is None or b is None or (isinstance(got, tuple) and holds_arrays(got)):
            return f"{it} is {_kind(got)}, where {_kind(want)} is expected."
        return _array_difference(a, b, tolerance, it)
    are_sequences = isinstance(got, list | tuple) and isinstance(want, list | tuple)
    if _kind(got).split()[1:2] != _kind(want).split()[1:2] and not are_sequences:
        return f"{it} is {_kind(got)}, where {_kind(want)} is expected."
    return f"{it} differs from the expected one. {_RETRACE}"


def _array_difference(got: np.ndarray, want: np.ndarray, tolerance: float, it: str) -> str:
    if got.shape != want.shape:
        return (
            f"{it} has shape {got.shape}, and should have shape {want.shape}. Print the shape "
            "after each line to see where they part."
        )
    if (got.dtype == bool) != (want.dtype == bool):
        return f"{it} should hold {'booleans (dtype bool)' if want.dtype == bool else 'numbers'}."
    if np.isnan(got).any():
        return (
            f"{it} contains NaN, which comes from 0/0, inf/inf, inf - inf, 0 * inf, or the root "
            "or log of a negative number. Print each step to find the first one."
        )
    if np.isinf(got).any() and not np.isinf(want).any():
        return (
            f"{it} contains infinity: look for an `exp` that overflows, log(0) or a division by 0."
        )
    if place := _wrong_place(got, want, tolerance):
        return f"{it} is wrong only in {place}."
    right_shape = "has the right shape and other values" if want.ndim else "is another number"
    return f"{it} {right_shape}. {_RETRACE}"


def _wrong_place(got: np.ndarray, want: np.ndarray, tolerance: float) -> str:
    """The part of a table that holds all its wrong entries, if one plainly does."""
    if want.ndim < 2 or want.size < 6:
        return ""
    a, b = got.astype(float), want.astype(float)
    wrong = np.abs(a - b) > tolerance * (np.abs(b) + 0.1 * np.abs(b).max())
    wrong = wrong.reshape(-1, *want.shape[-2:]).any(axis=0)
    if wrong.shape[0] == wrong.shape[1] > 2 and (wrong == np.eye(len(wrong))).all():
        return "the diagonal"
    for word, bad in (("row", wrong.any(axis=1)), ("column", wrong.any(axis=0))):
        places, half = np.flatnonzero(bad).tolist(), len(bad) // 2
        if len(places) == 1 and len(bad) > 2:
            return f"{word} {places[0]}"
        patterns = {
            f"the even {word}s": range(0, len(bad), 2),
            f"the odd {word}s": range(1, len(bad), 2),
            f"the first half of the {word}s": range(half),
            f"the second half of the {word}s": range(half, len(bad)),
        }
        if len(bad) > 3 and (fits := [k for k, v in patterns.items() if places == list(v)]):
            return fits[0]
    return ""


def _kind(thing: Any) -> str:
    if isinstance(thing, Opaque):
        return thing.description
    if isinstance(thing, np.ndarray):
        return f"an array of shape {thing.shape}"
    if isinstance(thing, list | tuple):
        return f"a {type(thing).__name__} of {len(thing)} item{'s' * (len(thing) != 1)}"
    return "a number" if isinstance(thing, int | float) else f"a {type(thing).__name__}"


def value_symptom(trial: Trial, options: list[str]) -> str:
    """The rest of a sentence on a wrong value, which does not give the right one away."""
    got, want = trial.got, trial.want
    if is_blank(trial.outcome.value):
        return "is still blank."
    if options and isinstance(want, str | set):
        if not isinstance(got, str | set) or not ({got} if isinstance(got, str) else got) <= {
            *options
        }:
            return f"should be chosen from {listed([repr(option) for option in options])}."
        return "should be just one option." if type(got) is not type(want) else "is not right."
    if isinstance(got, str) and not isinstance(want, str):
        return "is a string. Write it without quotes, commas or units."
    if isinstance(got, tuple) and isinstance(want, int | float):
        return "is a tuple, because of its commas. Write 1_000_000 or 1000000, and 0.5 for a half."
    a, b = as_array(got), as_array(want)
    if b is None:
        return "is not right."
    if a is None or a.shape != b.shape:
        size = f"have shape {b.shape}" if b.ndim > 1 else f"be a list or tuple of {b.size} numbers"
        return f"should {size if b.ndim else 'be a single number'}."
    if not np.isfinite(a).all():
        return "has NaN or infinity in it. Look for a division by zero or an overflow."
    if b.ndim:
        return "has the right length and other values. Work it again, one entry at a time."
    if type(want) is not int and abs(got - want) < 10 * trial.tolerance:
        return f"is close, and must be within {trial.tolerance:g}. Round only at the end."
    if type(want) is int and 0 < 100 * got < want:
        return f"is far too low.{ABOUT_POWERS}"
    return f"is too {'low' if got < want else 'high'}. Write each step on a line of its own."


def count_gap(trial: Trial) -> str:
    """For a count, the words "short by 27,648"."""
    counts = type(trial.want) is int and type(trial.got) in (int, float)
    return gap(trial.got, trial.want) if counts and abs(trial.got) < 1e60 else ""


def signature(outputs: list[Any]) -> str:
    """Equal for answers that are wrong in the same way, rounding aside."""

    def rough(thing: Any) -> Any:
        if isinstance(thing, np.ndarray):
            with np.errstate(all="ignore"):
                return thing.shape, (thing.astype(float).round(2) + 0.0).ravel()[:200].tolist()
        if isinstance(thing, list | tuple | dict):
            return [rough(item) for item in (thing.items() if isinstance(thing, dict) else thing)]
        return f"{thing:.4g}" if isinstance(thing, float) else getattr(thing, "kind", thing)

    return hashlib.sha256(repr(rough(outputs)).encode()).hexdigest()[:12]
