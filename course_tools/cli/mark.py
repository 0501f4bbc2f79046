"""`course mark`: serves a grade folder's marking page."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from course_lib.errors import CourseError
from course_tools.cli._typer import run
from course_tools.grading.marking_page.guard import LOOPBACK
from course_tools.grading.marking_page.server import serve


def mark(
    folder: Annotated[Path, typer.Argument(help="A grade folder, as `course grade` wrote it.")],
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="By default, the folder's last one, or any free one."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 lets other machines in.")
    ] = LOOPBACK[0],
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Shut out those who have the old address.")
    ] = False,
) -> None:
    """Mark written answers and settle flags in the browser, alone or with other markers."""

    def ready(url: str) -> None:
        print(f"The marking page is at {url}")
        if host not in LOOPBACK:
            print("It is open to the network, without encryption; an SSH tunnel is safer.")
        print("Whoever has that address can read and change every mark. Ctrl+C stops.", flush=True)
        if browser:  # a text browser would not return
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    if problem := serve(folder, host, port, new_token, ready):
        raise CourseError(f"Every mark is saved, but the grades are not final.\n{problem}")
    print(f"Every mark is saved, and the grades and feedback in {folder} are up to date.")


def main(arguments: list[str]) -> None:
    run("mark", mark, arguments)
