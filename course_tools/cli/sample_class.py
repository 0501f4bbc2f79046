"""`course sample-class`: makes up a class to try grading on."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from course_tools.catalogue import graded_sheets
from course_tools.cli._typer import run
from course_tools.grading.sample_class import write_sample_term
from course_tools.grading.wording import counted


def sample_class(
    out: Annotated[Path, typer.Option(help="A new folder for the download and the gradebook.")],
    students: Annotated[int, typer.Option(min=1, help="How many hand something in.")] = 60,
    worksheet: Annotated[
        list[str] | None,
        typer.Option(
            help="The worksheet that they did; several, such as 01,02,03, make a term.",
            show_default="01",
        ),
    ] = None,
    layout: Annotated[
        Literal["canvas", "moodle", "blackboard", "nbgrader", "plain"],
        typer.Option(help="How the files are named."),
    ] = "canvas",
    seed: Annotated[int, typer.Option(help="Another seed gives other answers.")] = 0,
) -> None:
    """Make up a class: right answers, known mistakes, other slips, and late and broken files."""
    sheets = [sheet.name for sheet in graded_sheets(worksheet or ["01"])]
    weeks = write_sample_term(out, sheets, students, layout, seed)
    print(f"Made up {counted(students, 'student')} for {', '.join(sheets)}. Grade them with:\n")
    folders = (
        [out / f"week{n}" for n in range(1, len(weeks) + 1)] if weeks[1:] else [out / "graded"]
    )
    for week, folder in zip(weeks, folders, strict=True):
        words = ["grade", week.download, "--out", folder, "--gradebook", week.gradebook]
        _show(*words, *["--column", week.column] * (len(weeks) > 1 and layout != "moodle"))
    if len(weeks) > 1:
        words = ["term", *folders, "--out", out / "term", "--gradebook", out / "gradebook.csv"]
        _show(*words, *["--column", "Final grade"] * (layout != "moodle"))
        print(f"\nThe first was due at {weeks[0].due:%Y-%m-%d %H:%M}, and the others a week apart.")


def _show(*words: object) -> None:
    print(f"  course {shlex.join(map(str, words))}")


def main(arguments: list[str]) -> None:
    run("sample-class", sample_class, arguments)
