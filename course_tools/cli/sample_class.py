"""`course sample-class`: makes up a class to try grading on."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from course_lib.errors import CourseError
from course_tools.catalogue import graded_sheets
from course_tools.cli._typer import run
from course_tools.grading.sample_class import write_sample_class
from course_tools.grading.wording import counted


def sample_class(
    out: Annotated[Path, typer.Option(help="A new folder for the download and the gradebook.")],
    students: Annotated[int, typer.Option(min=1, help="How many hand something in.")] = 60,
    worksheet: Annotated[str, typer.Option(help="The worksheet that they did.")] = "01",
    layout: Annotated[
        Literal["canvas", "moodle", "blackboard", "nbgrader", "plain"],
        typer.Option(help="How the files are named."),
    ] = "canvas",
    seed: Annotated[int, typer.Option(help="Another seed gives other answers.")] = 0,
) -> None:
    """Make up a class: right answers, known mistakes, other slips, and late and broken files."""
    sheet, *others = (sheet.name for sheet in graded_sheets([worksheet]))
    if others:
        raise CourseError(f"A made-up class does one worksheet: choose {sheet} or {others[0]}.")
    download = write_sample_class(out, sheet, students, layout, seed)
    options = ["--out", str(out / "graded"), "--gradebook", str(out / "gradebook.csv")]
    print(f"Made up {counted(students, 'student')} for {sheet}. Grade them with:\n")
    print(f"  course grade {shlex.join([str(download), *options])}")


def main(arguments: list[str]) -> None:
    run("sample-class", sample_class, arguments)
