"""`course start`: make or update the workspace, and open JupyterLab on it."""

from pathlib import Path
from typing import Annotated

import typer

from course_lib.errors import CourseError
from course_tools.cli._typer import run
from course_tools.distribution.hub_server import serve_for_hub
from course_tools.distribution.lab import open_lab
from course_tools.distribution.workspace import Changes, default_workspace, update_workspace


def start(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="The workspace.", show_default="workspace"),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="JupyterLab's port.", show_default="a free one"),
    ] = None,
    browser: Annotated[
        bool, typer.Option(help="Open a browser, or only print the address.")
    ] = True,
    launch: Annotated[bool, typer.Option(help="Start JupyterLab, or only update.")] = True,
    hub: Annotated[
        bool, typer.Option("--hub", help="For JupyterHub to run: be the student's server.")
    ] = False,
    server_flags: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
) -> None:
    """Make or update your workspace and open JupyterLab. Your edits are never overwritten."""
    workspace = (folder or default_workspace()).expanduser()
    if server_flags and not hub:
        raise CourseError(
            f"Name one folder, in quotes if it has a space: {server_flags[0]!r} is extra."
        )

    def update() -> Changes:
        changes = update_workspace(workspace)
        print("\n".join(describe(changes, workspace.resolve())), flush=True)
        return changes

    if hub and launch:
        serve_for_hub(workspace, update, server_flags or [])
    update()
    if launch:
        open_lab(workspace, port, browser)


def describe(changes: Changes, workspace: Path) -> list[str]:
    if changes.created:
        return [f"Made your workspace in {workspace}, with {len(changes.added)} files."]
    lines = [f"Added {name}." for name in changes.added]
    lines += [f"Restored {name}, which was missing." for name in changes.restored]
    lines += [f"Updated {name}." for name in changes.updated]
    if changes.record_rebuilt:
        lines.insert(
            0, "The workspace's record of its files was missing or damaged, and is remade."
        )
    why = "differs from the course's" if changes.record_rebuilt else "has your changes"
    lines += [
        f"Kept {name}, which {why}; the new version is beside it as {copy}."
        for name, copy in changes.beside.items()
    ]
    return [*lines, f"Your workspace in {workspace} is up to date."]


def main(arguments: list[str]) -> None:
    run("start", start, arguments)
