"""`course build`: rebuild notebooks and checks from their sources."""

from typing import Annotated

import typer

from course_kit.content import content_root
from course_lib.errors import CourseError
from course_tools.authoring.build import build, stale
from course_tools.cli._typer import run


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="A number or a topic picks that lesson with its worksheet, solution and checks; "
            "the path of a source picks only what is built from it. Default: everything.",
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Build nothing; fail if anything is stale or left over.")
    ] = False,
) -> None:
    """Rebuild notebooks and checks from their sources."""
    if check:
        if problems := stale(content_root(), names or []):
            raise CourseError("\n".join([*problems, "`course build` rebuilds what is stale."]))
        print("Everything is up to date.")
    elif failures := build(content_root(), names or [], lambda it: print(it, flush=True)):
        raise CourseError("\n\n".join(failures))


def main(arguments: list[str]) -> None:
    run("build", command, arguments)
