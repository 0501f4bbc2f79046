"""Tells an author, in one sentence, what is wrong with a source or a key."""

import re
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from course_kit.checking.data.keys import Reading
from course_kit.checking.wording import in_code
from course_lib.errors import CourseError
from course_tools.authoring.exercise import CaseSpec, Exercise, Function, Module, Value


@contextmanager
def authors_errors(place: str) -> Iterator[None]:
    """Turn an exception into a sentence about `place`, or about the key's line that raised it."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [(Path(frame.filename), frame.lineno) for frame in frames]
        if isinstance(error, SyntaxError):
            lines.append((Path(error.filename or ""), error.lineno))
        in_keys = [
            f"{'/'.join(path.parts[start:])}, line {number}"
            for path, number in lines
            for start in (-4, -3)
            if path.parts[start : start + 2] == ("solutions", "keys")
        ]
        if isinstance(error, CourseError) and not in_keys:
            raise
        where = in_keys[-1] if in_keys else place
        raise CourseError(f"In {where}: {_cause(error).rstrip('.')}.") from None


def _cause(error: Exception) -> str:
    if isinstance(error, CourseError):
        return str(error)
    if isinstance(error, SyntaxError):
        if "unicode error" in error.msg:
            return "the file is not UTF-8; save it as that"
        return f"this is not valid Python ({error.msg})"
    if isinstance(error, ModuleNotFoundError) and (error.name or "").startswith("keys_"):
        return f"there is no {(error.name or '').partition('.')[2]}.py beside this key"
    if missing := re.match(r"([\w.]+?)(?:\.__init__)?\(\) missing .*?: (.+)", str(error)):
        return f"`{missing[1]}` also needs {missing[2].replace(chr(39), '`')}"
    return f"{type(error).__name__}: {error}"


def check_key(exercise: Exercise) -> None:
    """Refuse what can be seen to be wrong before any case is run."""
    name, hints = exercise.name, exercise.hints
    if isinstance(hints, str) or len(hints) != 3 or not all(isinstance(h, str) for h in hints):
        raise CourseError(f"{name} needs a list of three hints: a nudge, the idea and the steps.")
    for id, count in Counter(mistake.id for mistake in exercise.mistakes).items():
        if count > 1 and isinstance(exercise, Function):
            raise CourseError(f"{name} has more than one mistake called {id!r}.")
    for mistake in exercise.mistakes:
        if isinstance(exercise, Function) and mistake.made_by is None:
            raise CourseError(
                f"The mistake {mistake.id!r} of {name} needs edits to the solution, or a "
                "definition to decorate."
            )
        if isinstance(exercise, Function) and not (
            isinstance(mistake.made_by, dict) or callable(mistake.made_by)
        ):
            raise CourseError(
                f"The edits of the mistake {mistake.id!r} of {name} must be a dict: {{old: new}}."
            )
        if isinstance(exercise, Value) and mistake.part not in exercise.groups:
            raise CourseError(
                f"The mistake {mistake.id!r} of {name} needs `part=` to be one of its groups: "
                f"{in_code(list(exercise.groups))}."
            )


def check_cases(exercise: Function, cases: list[CaseSpec]) -> None:
    name, groups = exercise.name, in_code(list(exercise.groups))
    if not cases:
        raise CourseError(f"{name} has no cases; yield them from a function under `@KEY.cases`.")
    for case in cases:
        if not isinstance(case, CaseSpec):
            raise CourseError(f"The cases of {name} must each be made with `case(...)`.")
        if not isinstance(case.group, str) or case.group not in exercise.groups:
            raise CourseError(
                f"The case {case.name!r} of {name} needs its group as its second argument. "
                f"The groups are {groups}."
            )
        if isinstance(exercise, Module) and case.build is None:
            raise CourseError(f"The case {case.name!r} of {name} needs `.on(...)` to build it.")
        if case.read not in get_args(Reading):
            raise CourseError(
                f"The case {case.name!r} of {name} reads {case.read!r}. "
                f"The choices are {in_code(list(get_args(Reading)))}."
            )
    for group in exercise.groups.keys() - {case.group for case in cases}:
        raise CourseError(f"The group {group!r} of {name} has no case.")
