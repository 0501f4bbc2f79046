"""`course exam`: writes each student a paper with their own numbers."""

from pathlib import Path
from typing import Annotated

import typer

from course_tools.cli._typer import printable, run
from course_tools.grading.exams.writing import Options, Summary, write_exam
from course_tools.grading.wording import counted, listed


def exam(
    roster: Annotated[
        Path, typer.Option(help="Your LMS's gradebook, or a sheet with the column student.")
    ],
    out: Annotated[Path, typer.Option(help="The exam's folder; use it again when someone joins.")],
    questions: Annotated[
        list[str] | None,
        typer.Option(
            "--questions",
            "--topic",
            help="Topics, lessons' numbers or questions' names, with commas or repeated.",
            show_default="ten from part one",
        ),
    ] = None,
    private: Annotated[
        list[Path] | None,
        typer.Option(help="A Python file of your own questions; may be repeated."),
    ] = None,
    title: Annotated[str | None, typer.Option(show_default="Exam")] = None,
    seed: Annotated[
        str | None, typer.Option(help="A long secret. By default one is made, and kept in --out.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Of the roster, if it is not UTF-8.")] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Take corrected answers, where no paper changes.")
    ] = False,
) -> None:
    """Write an exam in which each student has other numbers, as notebooks and pages to print."""
    options = Options(questions or (), private or (), seed, title, encoding, update)
    for line in _summary(write_exam(roster, out, options), out):
        print(printable(line))


def _summary(summary: Summary, out: Path) -> list[str]:
    made, added = summary.exam, summary.added
    lines = [
        f"{made.title}: {counted(len(made.papers), 'paper')}, each with "
        f"{counted(made.points, 'point')} for about {counted(made.minutes, 'minute')}.",
        *(
            f"  {each.name}: {each.title}, {counted(each.worth, 'point')}"
            for each in made.questions
        ),
    ]
    if len(added) < len(made.papers):
        lines += ["", f"New papers: {listed(added) or 'none'}. The others are as they were."]
    lines += ["", *summary.notices] if summary.notices else []
    written = {
        "papers": "a notebook to hand to each student",
        "printable": "the same as a page to print",
        "all-papers.html": "all those pages in one",
        "worked": "each notebook with its answers; keep it from students",
        "all-worked.html": "the same, to mark by hand; keep it from students",
        "answers.csv": "for typing in the answers on printed pages",
        "exam.json": "the seed and the answers; keep it secret, and back it up",
    }
    width = len(str(out / "all-papers.html")) + 2
    lines += ["", *(f"{out / name!s:<{width}}{what}" for name, what in written.items())]
    return [*lines, "", f"To grade: course grade DOWNLOAD --exam {out} --out FOLDER"]


def main(arguments: list[str]) -> None:
    run("exam", exam, arguments)
