"""What the readers of other projects' checkpoints share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from course_lib.errors import CourseError

Settings = TypeVar("Settings")
Shapes = Mapping[str, tuple[int, ...]]


def read_settings(path: Path, kind: type[Settings]) -> Settings:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind, strict=False)
    except OSError as error:
        raise CourseError(f"Cannot read {path}: {error.strerror}.") from None
    except msgspec.ValidationError as error:
        raise CourseError(f"{path} does not describe this kind of model: {error}.") from None
    except (ValueError, RecursionError) as error:
        raise CourseError(f"{path} is not valid JSON: {error}.") from None


def require_shapes(path: Path, found: Shapes, expected: Shapes) -> None:
    """Name the first tensor on which a weights file and its settings disagree."""
    for name, shape in expected.items():
        if name not in found:
            raise CourseError(f"{path} lacks {name}, which its settings call for.")
        if found[name] != shape:
            raise CourseError(
                f"In {path}, {name} has the shape {found[name]}, but its settings call for {shape}."
            )
    for name in found:
        if name not in expected:
            raise CourseError(f"{path} holds {name}, which its settings have no place for.")
