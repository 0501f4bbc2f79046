"""Reads `notebooks/course.toml`, the one list of lessons and routes."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from course_kit.content import content_root
from course_lib.errors import CourseError

MANIFEST = "notebooks/course.toml"
NAME = r"^[0-9]{2}_[a-z][a-z0-9_]*$"


class Lesson(msgspec.Struct, forbid_unknown_fields=True):
    """The top of the manifest says what each field is for."""

    name: Annotated[str, msgspec.Meta(pattern=NAME)]
    title: str
    label: str
    question: str
    teaches: str
    week: int
    part: str = ""
    routes: list[str] = []
    worksheet: bool = True
    reference: bool = False

    @property
    def number(self) -> str:
        return self.name[:2]


class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    routes: list[str]
    lessons: list[Lesson]

    def route(self, name: str) -> list[Lesson]:
        return [lesson for lesson in self.lessons if name in lesson.routes]


def read_manifest(root: Path | None = None) -> Manifest:
    try:
        text = ((root or content_root()) / MANIFEST).read_text(encoding="utf-8-sig")
        data = tomllib.loads(text)
        manifest = msgspec.convert(data, Manifest)
    except UnicodeDecodeError:
        raise CourseError(f"{MANIFEST} is not UTF-8; save it as that.") from None
    except (OSError, ValueError, msgspec.ValidationError) as error:
        cause = re.sub(r"\$\.lessons\[(\d+)\]", lambda it: _name(data, int(it[1])), str(error))
        raise CourseError(f"{MANIFEST} cannot be read: {cause}.") from None
    numbers = [lesson.number for lesson in manifest.lessons]
    if numbers != sorted(set(numbers)):
        raise CourseError(f"{MANIFEST} must list each number once, in order: {', '.join(numbers)}.")
    for lesson in manifest.lessons:
        if unknown := set(lesson.routes) - set(manifest.routes):
            raise CourseError(f"In {MANIFEST}, {lesson.name} has no such route: {min(unknown)!r}.")
    return manifest


def _name(data: dict[str, Any], index: int) -> str:
    entry = data["lessons"][index]
    return str(entry.get("name", "a lesson") if isinstance(entry, dict) else entry)
