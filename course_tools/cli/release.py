"""`course release`: a student copy, and a Gradescope autograder."""

from pathlib import Path
from typing import Annotated

import typer

from course_lib.errors import CourseError
from course_tools.catalogue import graded_sheets
from course_tools.cli._typer import HandedOut, More, run
from course_tools.distribution.autograder import CONTAINER_MB
from course_tools.distribution.colab import read_repository
from course_tools.distribution.release import AUTOGRADER, STUDENT_COPY, write_release


def release(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")],
    worksheet: HandedOut = None,
    more: More = None,
    autograde: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NN,...",
            help="The worksheets that the autograder grades.",
            show_default="those handed out",
        ),
    ] = None,
    container_mb: Annotated[
        int, typer.Option(min=CONTAINER_MB, help="The memory that you gave Gradescope's container.")
    ] = CONTAINER_MB,
    with_guides: Annotated[
        bool, typer.Option("--with-guides", help="Give students these worksheets' marking guides.")
    ] = False,
    with_solutions: Annotated[
        bool, typer.Option("--with-solutions", help="Give students these worksheets' solutions.")
    ] = False,
    repository: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Where you will publish the student copy; makes it run in Colab."
        ),
    ] = None,
) -> None:
    """Write a student copy of the course, without solutions by default, and an autograder."""
    if more and (autograde or not worksheet):  # typer cannot say which option they followed
        raise CourseError(f"It is not clear what {more[0]!r} belongs to; write --worksheet 01,02.")
    out = out.expanduser()
    handed_out = graded_sheets([*(worksheet or []), *(more or [])])
    autograded = graded_sheets(autograde) if autograde else handed_out
    write_release(
        out,
        handed_out,
        autograded,
        container_mb,
        guides=with_guides,
        solutions=with_solutions,
        repository=repository,
    )
    print(f"For students: {out / STUDENT_COPY}")
    print("  has every lesson, and", ", ".join(sheet.name for sheet in handed_out))
    guides, solutions = ("with" if flag else "without" for flag in (with_guides, with_solutions))
    print(f"  {guides} their marking guides, and {solutions} their solutions")
    print(f"  {_for_colab(repository)}")
    print(f"For Gradescope only, as it holds the solutions: {out / AUTOGRADER}")
    print("  grades", ", ".join(sheet.name for sheet in autograded))


def _for_colab(repository: str | None) -> str:
    if repository is None:
        return "without Colab's badge and cell, which need --repository"
    place = read_repository(repository)
    where = f"in the folder {place.folder}" if place.folder else "at the top"
    branch = f"the branch {place.branch}" if place.branch else "the default branch"
    said = f"runs in Colab once its files are public {where} of {branch} of {place.address}"
    if place.github:
        return said
    return f"{said}\n  has no badges: Colab opens only GitHub's notebooks, so students upload these"


def main(arguments: list[str]) -> None:
    run("release", release, arguments)
