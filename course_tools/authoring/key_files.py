"""Runs a sheet's key files, and collects the exercises that they define."""

import runpy
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from course_kit.manifest import read_manifest
from course_lib.errors import CourseError
from course_tools.authoring.exercise import Exercise
from course_tools.authoring.slips import authors_errors, check_key
from course_tools.catalogue import Files


def read_keys(files: Files) -> tuple[dict[str, Exercise], bool]:
    """The sheet's exercises by name, and whether the sheet is graded."""
    if files.keys.is_dir():
        warm_ups = [each.name for each in read_manifest(files.root).lessons if not each.worksheet]
        exercises, graded = _read_folder(files), files.name not in warm_ups
    elif files.one_file_key.is_file():
        defined = _run(files.one_file_key, f"keys_{files.name}")
        exercises, graded = _exercises_in(defined), defined.get("GRADED", True)
    else:
        raise CourseError(f"This copy of the course has no solutions/keys/{files.name}.")
    for exercise in exercises:
        with authors_errors(f"the key of {exercise.name}"):
            check_key(exercise)
    return {exercise.name: exercise for exercise in exercises}, graded


def _read_folder(files: Files) -> list[Exercise]:
    """The folder is made a package, so that its keys can use `from ._shared import ...`."""
    package = sys.modules[f"keys_{files.name}"] = ModuleType(f"keys_{files.name}")
    package.__path__ = [str(files.keys)]
    exercises = []
    for path in sorted(files.keys.glob("[!_.]*.py")):
        found = _exercises_in(_run(path, f"{package.__name__}.{path.stem}"))
        if [exercise.name for exercise in found] != [path.stem]:
            raise CourseError(
                f"solutions/keys/{files.name}/{path.name} must hold the key of one exercise, "
                "and be named after it."
            )
        exercises += found
    return exercises


def _run(path: Path, module: str) -> dict[str, Any]:
    with authors_errors(path.name):
        return runpy.run_path(str(path), run_name=module)


def _exercises_in(defined: dict[str, Any]) -> list[Exercise]:
    return [value for value in defined.values() if isinstance(value, Exercise)]
