"""Reads the public checks: `NN_topic.json` for a sheet, `NN_topic/NAME.json` for each key."""

from pathlib import Path
from typing import TypeVar

import msgspec

from course_kit.checking.data.keys import Key, Sheet
from course_kit.content import content_root
from course_lib.errors import CourseError

Stored = TypeVar("Stored", Key, Sheet)


def checks_folder() -> Path:
    return content_root() / "exercises" / "checks"


def key_files() -> dict[str, Path]:
    """Every exercise's name, with the file that holds its key."""
    return {path.stem: path for path in sorted(checks_folder().glob("*/*.json"))}


def load_sheets() -> list[Sheet]:
    """The sheets of this copy of the course, in order, the ungraded warm-up included."""
    return [read(path, Sheet) for path in sorted(checks_folder().glob("*.json"))]


def load_keys(sheet: Sheet) -> list[Key]:
    return [read(checks_folder() / sheet.name / f"{name}.json", Key) for name in sheet.exercises]


def read(path: Path, kind: type[Stored]) -> Stored:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise CourseError(
            f"The course's file {path} is missing or damaged; get a fresh copy of the course."
        ) from error
