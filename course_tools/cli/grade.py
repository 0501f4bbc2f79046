"""`course grade`: grades a folder or zip of submissions."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from course_lib.errors import CourseError
from course_tools.cli._typer import printable, run
from course_tools.grading.batch import Options, Summary, grade_class
from course_tools.grading.deadlines.terms import DeadlineOptions
from course_tools.grading.intake.archives import FileLimits
from course_tools.grading.reports.overview import survey
from course_tools.grading.wording import counted, number
from course_tools.sandbox.confinement.confine import unconfined
from course_tools.sandbox.limits import Limits

ANSWER, FILES = Limits(), FileLimits()


def _limit(of: str, default: float) -> Any:
    panel = "Limits, which the grade folder keeps"
    return typer.Option(help=of, show_default=f"{default:g}", rich_help_panel=panel)


def _deadline(of: str, metavar: str) -> Any:
    panel = "Deadlines, which the grade folder keeps; 'none' undoes each"
    return typer.Option(help=of, metavar=metavar, rich_help_panel=panel)


def grade(
    out: Annotated[Path, typer.Option(help="The grade folder; use the same one to grade again.")],
    path: Annotated[
        Path | None,
        typer.Argument(help="A folder or zip of submissions. Leave out to only read marks.csv."),
    ] = None,
    worksheet: Annotated[
        list[str] | None,
        typer.Option(
            help="One that is due, such as 03; may be repeated. By default, and with 'any', "
            "those that most of the class handed in."
        ),
    ] = None,
    exam: Annotated[
        Path | None,
        typer.Option(help="The folder that `course exam` wrote. The grade folder keeps a copy."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Notebooks at a time; by default, one a core.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=2**63 - 1, help="For the cases; by default a fresh one, then kept."
        ),
    ] = None,
    gradebook: Annotated[
        Path | None,
        typer.Option(
            help="Your LMS's gradebook, to check names against and fill in as upload.csv. "
            "The folder keeps it; 'none' undoes that."
        ),
    ] = None,
    column: Annotated[str | None, typer.Option(help="The gradebook's column to fill.")] = None,
    scale: Annotated[
        bool | None,
        typer.Option(help="Scale to the gradebook's points possible.", show_default="scale"),
    ] = None,
    points_possible: Annotated[
        float | None, typer.Option(min=0.01, help="Where the gradebook does not say.")
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(help="How files are named, such as {student}_{attempt}_{file}; or 'none'."),
    ] = None,
    groups: Annotated[
        Path | None, typer.Option(help="A sheet of students and their groups; or 'none'.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="EXERCISE", help="Take this out for everybody. 'none' undoes it."),
    ] = None,
    use: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="Of several versions, count this one; see report.html."),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Grade by worksheets that have changed since.")
    ] = False,
    semicolons: Annotated[
        bool, typer.Option("--semicolons", help="For an Excel that writes decimal commas.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(help="Of the marks and the gradebook, if they are not UTF-8.")
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(help="Drop this student of an earlier download.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run unchanged work again too.")] = False,
    due: Annotated[
        str | None, _deadline("Such as '2026-03-01 23:59'. A date alone means its end.", "TIME")
    ] = None,
    late_percent: Annotated[
        str | None, _deadline("The share of the score that each started day costs.", "NUMBER")
    ] = None,
    extensions: Annotated[
        Path | None, _deadline("A sheet with the columns student and due.", "FILE")
    ] = None,
    grace: Annotated[str | None, _deadline("Time that is not counted.", "MINUTES")] = None,
    time_zone: Annotated[
        str | None, _deadline("Such as Europe/Berlin; by default this computer's.", "ZONE")
    ] = None,
    late_days: Annotated[
        Path | None,
        _deadline("A sheet of student and days, where the download has no times.", "FILE"),
    ] = None,
    max_seconds: Annotated[
        float | None, _limit("For one statement or answer.", ANSWER.seconds)
    ] = None,
    max_memory_mb: Annotated[int | None, _limit("For one notebook.", ANSWER.memory_mb)] = None,
    max_processes: Annotated[
        int | None, _limit("That a notebook may start.", ANSWER.processes)
    ] = None,
    max_output_mb: Annotated[
        int | None, _limit("That an answer returns or writes.", ANSWER.output_mb)
    ] = None,
    max_file_mb: Annotated[
        float | None, _limit("One file, with its outputs.", FILES.file_mb)
    ] = None,
    max_code_mb: Annotated[float | None, _limit("The code in one file.", FILES.code_mb)] = None,
    max_zip_mb: Annotated[
        float | None, _limit("One student's files, unpacked.", FILES.zip_mb)
    ] = None,
    max_zip_entries: Annotated[
        int | None, _limit("How many files they may be.", FILES.zip_entries)
    ] = None,
    max_zip_depth: Annotated[int | None, _limit("Zips inside zips.", FILES.zip_depth)] = None,
) -> None:
    """Grade a class from an LMS, Gradescope, GitHub Classroom, nbgrader or a plain folder."""
    limits = {
        "seconds": max_seconds,
        "memory_mb": max_memory_mb,
        "processes": max_processes,
        "output_mb": max_output_mb,
        "file_mb": max_file_mb,
        "code_mb": max_code_mb,
        "zip_mb": max_zip_mb,
        "zip_entries": max_zip_entries,
        "zip_depth": max_zip_depth,
    }
    options = Options(
        jobs=jobs or _cores(),
        seed=seed,
        worksheets=worksheet or (),
        limits={name: value for name, value in limits.items() if value is not None},
        gradebook=gradebook,
        column=column,
        scale=scale,
        semicolons=semicolons,
        forget=forget or (),
        fresh=fresh,
        encoding=encoding,
        points_possible=points_possible,
        pattern=pattern,
        groups=groups,
        drop=drop or (),
        use=use or (),
        update=update,
        exam=exam,
        deadline=DeadlineOptions(due, late_percent, grace, time_zone, extensions, late_days),
    )
    if gaps := unconfined():
        print(gaps, file=sys.stderr)
    try:
        finished = grade_class(path, out, options)
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(130) from None
    for line in _summary(finished, out):
        print(printable(line))
    if finished.problems:
        advice = "Correct this, and grade again."
        raise CourseError("\n".join(["", *map(printable, finished.problems), advice]))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _summary(finished: Summary, out: Path) -> list[str]:
    results = finished.results
    overview = survey(results)
    lines = [f"Scored {overview.scored:,} of {counted(len(results.students), 'student')}"]
    if overview.scored:
        lines[0] += f": median {number(overview.median)} of {number(overview.out_of)}"
    lines = [*filter(None, [finished.found]), f"{lines[0]}."]
    sizes = {
        sheet.name: sum(sheet.name in student.files for student in results.students)
        for sheet in results.worksheets
    }
    lines += [f"  {name}: {counted(size, 'notebook')}" for name, size in sizes.items()]
    if reused := sum(sizes.values()) - finished.newly_graded:
        lines.append(f"  {reused:,} unchanged since the last run, and not run again")
    if overview.mistakes:
        lines += ["", "Most common mistakes:"]
        lines += [
            f"{len(group.students):>6,}  {group.result.name}: {group.way}"
            for group in overview.mistakes[:3]
        ]
    if overview.flagged:
        lines += ["", f"Need a look ({len(overview.flagged):,}):"]
        lines += [f"  {student.student}: {student.status}" for student in overview.flagged[:10]]
        lines += ["  ... and the rest in the report"] * (len(overview.flagged) > 10)
    for paragraph in (finished.copying, finished.notices, finished.upload):
        lines += ["", *paragraph] if paragraph else []
    written = {
        "report.html": "start here",
        "grades.csv": "a row for each student",
        "feedback": "a page for each student",
        "feedback.zip": "the same, for the LMS",
        "written.html": f"{counted(overview.unmarked, 'written answer')} to mark"
        + f", with `course mark {out}`" * bool(overview.unmarked),
        "marks.csv": "for your points, comments and overrides",
    } | ({"upload.csv": "for the LMS"} if finished.upload else {})
    width = len(str(out / "written.html")) + 2
    return [*lines, "", *(f"{out / name!s:<{width}}{what}" for name, what in written.items())]


def main(arguments: list[str]) -> None:
    # jupytext imports jsonschema, which takes two seconds to build this optional checker of web
    # addresses: as long as grading a hundred notebooks, and for nothing that is used here.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    run("grade", grade, arguments)
