"""`course check`: feedback on one's own saved worksheets, or progress over the workspace."""

import json
import shutil
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from course_kit.checking.feedback.cards import as_text
from course_lib.errors import CourseError
from course_tools.cli._typer import run
from course_tools.distribution.workspace import default_workspace
from course_tools.grading.own_work import Checked, as_data, check_files, check_workspace
from course_tools.sandbox.limits import Limits

DEFAULT = Limits()
MARKS = {"passed": "#", "written": "w", "not_attempted": "."}


def check(
    notebooks: Annotated[
        list[Path] | None,
        typer.Argument(help="Saved worksheets, or a workspace.", show_default=False),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    seconds: Annotated[float, typer.Option(help="Time limit for one answer.")] = DEFAULT.seconds,
    memory_mb: Annotated[int, typer.Option(help="Memory limit.")] = DEFAULT.memory_mb,
) -> None:
    """Grade your saved worksheets as the instructor will; with no argument, show your progress."""
    limits = Limits(seconds=seconds, memory_mb=memory_mb)
    paths = notebooks or []
    overview = not paths or (len(paths) == 1 and paths[0].is_dir())
    if overview:
        found = check_workspace(paths[0] if paths else default_workspace(), limits)
    else:
        found = check_files(paths, limits)
    if as_json:
        print(json.dumps(as_data(found)))
    elif overview:
        print(_progress(found))
    elif reports := [_feedback(checked) for checked in found if not checked.problem]:
        print("\n\n\n".join(reports))
    if not overview and (problems := [checked for checked in found if checked.problem]):
        raise CourseError("\n".join(_problem(checked) for checked in problems))


def main(arguments: list[str]) -> None:
    run("check", check, arguments)


def _problem(checked: Checked) -> str:
    named = checked.path.name in checked.problem
    return checked.problem if named else f"{checked.path}: {checked.problem}"


def _points(found: list[Checked]) -> str:
    score = sum(checked.score for checked in found)
    return f"{round(score, 2):g} of {round(sum(checked.max_score for checked in found), 2):g}"


def _feedback(checked: Checked) -> str:
    assert checked.sheet
    parts = [f"{checked.sheet.title} ({checked.path})"]
    for result in checked.results:
        parts.append(_wrap(f"{as_text(result)}\n{checked.notes.get(result.name, '')}".strip()))
    if checked.beside:
        parts.append(f"This notebook uses {', '.join(checked.beside)}: hand that in with it.")
    written = any(key.probe.kind == "written" for key in checked.keys)
    aside = ", not counting written answers, which an instructor marks" if written else ""
    return "\n\n".join([*parts, f"Total: {_points([checked])} points{aside}."])


def _wrap(text: str) -> str:
    """Fit prose to the terminal, and leave indented arrays and code as they are."""
    width = shutil.get_terminal_size((0, 0)).columns
    if not width:
        return text
    return "\n".join(
        line if line.startswith(" ") else textwrap.fill(line, min(width, 100))
        for line in text.split("\n")
    )


def _progress(found: list[Checked]) -> str:
    rows = [("Worksheet", "Exercises", "Points")]
    for checked in found:
        marks = " ".join(MARKS.get(result.status, "x") for result in checked.results)
        rows.append((checked.path.stem, marks or "not graded", _points([checked])))
    rows.append(("Total", "", _points(found)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"{a:<{widths[0]}}  {b:<{widths[1]}}  {c:>{widths[2]}}" for a, b, c in rows]
    lines += ["", "# right   x not yet right   . not attempted   w written, for an instructor"]
    lines += [_problem(checked) for checked in found if checked.problem]
    unfinished = [
        (checked.path, result)
        for checked in found
        for result in checked.results
        if result.status not in ("passed", "written")
    ]
    if unfinished:
        path, result = unfinished[0]
        shown = f'"{path}"' if " " in str(path) else path
        lines.append(f"Next: {result.name}. For feedback, run: course check {shown}")
    return "\n".join(lines)
