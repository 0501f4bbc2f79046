"""`course site`: the course as a static web site, with the browser edition inside it."""

from pathlib import Path
from typing import Annotated

import typer

from course_lib.errors import CourseError
from course_tools.catalogue import graded_sheets
from course_tools.cli._typer import HandedOut, More, run
from course_tools.distribution.colab import read_repository
from course_tools.distribution.site.build import write_site


def site(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")],
    worksheet: HandedOut = None,
    more: More = None,
    repository: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Where `course release --repository` is published, for Colab."
        ),
    ] = None,
) -> None:
    """Write the course as a web site that any plain web server can serve. It has no solutions."""
    if more and not worksheet:
        raise CourseError(f"It is not clear what {more[0]!r} belongs to; write --worksheet 01,02.")
    out = out.expanduser()
    needs = write_site(out, graded_sheets([*(worksheet or []), *(more or [])]), repository)
    print(f"The site is in {out}")
    for kind, folder in [("lessons", "notebooks/"), ("worksheets", "exercises/")]:
        numbers = {Path(path).name[:2]: needs[path] for path in needs if path.startswith(folder)}
        here = " ".join(number for number, lacking in numbers.items() if not lacking)
        others = " ".join(number for number, lacking in numbers.items() if lacking)
        print(f"  {kind} that run in the browser: {here or 'none'}")
        print(f"  {kind} that need the install: {others or 'none'}")
    if not (repository and read_repository(repository).github):
        print("  It has no links to Colab, which need --repository with an address on GitHub.")
    print(f'To look at it, run: python -m http.server --bind 127.0.0.1 --directory "{out}"')


def main(arguments: list[str]) -> None:
    run("site", site, arguments)
