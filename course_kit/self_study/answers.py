"""Reads solutions and marking guides from the built notebooks in `solutions/`.

What such a notebook has beyond its worksheet is a guide, or else part of a solution. A release may
leave out either kind, or the whole notebook.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from course_kit.checking.data.keys import Key, Sheet
from course_kit.content import content_root
from course_lib.errors import CourseError

GUIDE = "**Marking guide.**"
_HEADING = re.compile(r"^\*`(\w+)` · ", re.MULTILINE)


@dataclass
class Answer:
    """Each part is empty if this copy of the course does not have it."""

    code: str = ""
    explanation: str = ""  # markdown
    guide: str = ""  # markdown


def read_answer(key: Key) -> Answer:
    answer, given = Answer(), _given(key.sheet)
    exercise = previous = ""
    for cell in _read("solutions", key.sheet)["cells"]:
        source = _source(cell)
        if heading := _HEADING.search(source):
            exercise = heading[1]
        elif exercise != key.name:
            continue
        elif source == f'check("{key.name}", {key.name})':
            answer.code = answer.code or previous
        elif source.startswith(GUIDE):
            answer.guide = source.removeprefix(GUIDE).strip()
        elif answer.code and cell["cell_type"] == "markdown" and source not in given:
            answer.explanation += f"{source}\n\n"
        previous = source
    return answer


def solution_file(sheet: Sheet, guides: bool, solutions: bool) -> bytes | None:
    """The sheet's solution notebook with only the kinds asked for. None if it has none of them."""
    notebook, given = _read("solutions", sheet.name), _given(sheet.name)
    if not notebook["cells"]:
        raise CourseError(f"solutions/{sheet.name}.ipynb is missing; run `course build` first.")

    def is_kept(cell: dict[str, Any]) -> bool:
        source = _source(cell)
        if source.startswith(GUIDE):
            return guides
        is_question = cell["cell_type"] == "markdown" and (
            source in given or _HEADING.search(source)
        )
        return solutions or bool(is_question)

    notebook["cells"] = [*filter(is_kept, notebook["cells"])]
    if solutions or any(_source(cell).startswith(GUIDE) for cell in notebook["cells"]):
        return json.dumps(notebook, indent=1, ensure_ascii=False).encode()
    return None


def _given(sheet: str) -> set[str]:
    return set(map(_source, _read("exercises", sheet)["cells"]))


def _source(cell: dict[str, Any]) -> str:
    return "".join(cell["source"])


def _read(folder: str, sheet: str) -> dict[str, Any]:
    path = content_root() / folder / f"{sheet}.ipynb"
    try:
        return json.loads(path.read_bytes()) if path.exists() else {"cells": []}
    except (OSError, ValueError):
        raise CourseError(
            f"The course's file {path} is damaged; get a fresh copy of the course."
        ) from None
