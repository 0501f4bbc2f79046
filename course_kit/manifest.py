"""Reads `notebooks/course.toml`, the one list of lessons and routes."""

import tomllib
from pathlib import Path
from typing import Annotated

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
        manifest = msgspec.convert(tomllib.loads(text), Manifest)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise CourseError(f"{MANIFEST} cannot be read: {error}.") from None
    numbers = [lesson.number for lesson in manifest.lessons]
    if numbers != sorted(set(numbers)):
        raise CourseError(f"{MANIFEST} must list each number once, in order: {', '.join(numbers)}.")
    for lesson in manifest.lessons:
        if unknown := set(lesson.routes) - set(manifest.routes):
            raise CourseError(f"In {MANIFEST}, {lesson.name} has no such route: {min(unknown)!r}.")
    return manifest
