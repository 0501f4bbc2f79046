"""Turns the command's options into a run that can start: its folder, recipe and text."""

import hashlib
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_kit.texts import default_text, read_with_encoding, tiny_shakespeare
from course_lib.errors import CourseError
from course_lib.training.corpus import Corpus
from course_lib.training.recipe import PRESETS, Recipe
from course_tools.runs.checkpoint import RECORD, Record, Source, read_record

CURVE = "loss.png"
RUNS = Path("runs")  # where runs go when no folder is named: runs/1, runs/2, ...


def _last_run_number() -> int:
    return max((int(path.name) for path in RUNS.glob("*") if path.name.isdecimal()), default=0)


def next_folder() -> Path:
    return RUNS / str(_last_run_number() + 1)


def latest_folder() -> Path:
    for number in range(_last_run_number(), 0, -1):
        if (RUNS / str(number) / RECORD).is_file():
            return RUNS / str(number)
    raise CourseError(f"There is no run under {RUNS}/: name a folder, or run `course train` first.")


def new_run(
    folder: Path,
    text: str | None,
    encoding: str | None,
    preset: str | None,
    changes: dict[str, Any],
    overwrite: bool,
) -> tuple[Record, Corpus]:
    recipe = replace(_preset(preset or "quick"), **_with_heads(changes, preset or "quick"))
    taken = [name for name in (RECORD, CURVE) if (folder / name).exists()]
    if taken and not overwrite:
        resume = "--resume to go on from it, " if RECORD in taken else ""
        raise CourseError(
            f"{folder} already has a {taken[0]}: add {resume}--overwrite to replace it, "
            "or choose another --out."
        )
    content, source = _load(text or "python", encoding)
    corpus = Corpus(content, recipe.context)
    record = Record(recipe=recipe, characters=corpus.tokenizer.characters, text=source)
    with suppress(CourseError):  # the replaced run's weights go when the new ones are safe
        record.tensors = read_record(folder).tensors
    _require_writable(folder)
    return record, corpus


def resumed_run(
    folder: Path,
    text: str | None,
    encoding: str | None,
    preset: str | None,
    changes: dict[str, Any],
) -> tuple[Record, Corpus]:
    """The saved run. Only its number of steps may change: anything else would be another run."""
    record = read_record(folder)
    saved = record.recipe
    if preset is None:
        asked = replace(saved, **changes)
    else:
        asked = replace(_preset(preset), **({"seed": saved.seed} | _with_heads(changes, preset)))
    for name, value in vars(asked).items():
        if name != "steps" and value != getattr(saved, name):
            raise CourseError(
                f"The run in {folder} has {name} {getattr(saved, name)}, "
                f"and resuming cannot change that to {value}."
            )
    record.recipe = replace(saved, steps=changes.get("steps", saved.steps))
    if record.recipe.steps < record.step:
        raise CourseError(
            f"The run in {folder} has taken {record.step} steps, "
            f"more than the {record.recipe.steps} asked for."
        )
    content, source = _load(text or record.text.name, encoding if text else record.text.encoding)
    if source.sha256 != record.text.sha256:
        raise CourseError(
            f"The text is not the one that the run in {folder} was trained on: "
            "give that one with --text, or start a new run."
        )
    record.text = source
    _require_writable(folder)
    return record, Corpus(content, saved.context)


def _preset(name: str) -> Recipe:
    if name.lower() not in PRESETS:
        raise CourseError(f"There is no preset {name!r}: choose {' or '.join(PRESETS)}.")
    return PRESETS[name.lower()]


def _with_heads(changes: dict[str, Any], preset: str) -> dict[str, Any]:
    """Given a width alone, choose as many heads as keep their width nearest the preset's."""
    if "d_model" not in changes or "n_heads" in changes:
        return changes
    d_model, d_head = changes["d_model"], _preset(preset).config(1).d_head
    widths = [width for width in range(2, 4 * d_head + 1, 2) if d_model % width == 0]
    width = min(widths, key=lambda width: abs(width - d_head), default=None)
    return changes | {"n_heads": max(1, d_model // width) if width else 1}


def _load(name: str, encoding: str | None) -> tuple[str, Source]:
    built_in = {"python": default_text, "shakespeare": tiny_shakespeare}
    if name in built_in and not Path(name).is_file():
        text, encoding = built_in[name](), None
    else:
        text, encoding = read_with_encoding(Path(name), encoding)
        name = str(Path(name).absolute())
    name = name.encode(errors="replace").decode()  # JSON cannot hold every file name
    return text, Source(name, encoding, hashlib.sha256(text.encode()).hexdigest())


def _require_writable(folder: Path) -> None:
    """Find out now, and not after the last step."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        why = "it is a file" if folder.is_file() else error.strerror
        raise CourseError(f"{folder} cannot be the run's folder: {why}.") from None
