"""Runs a function as a command, its signature giving the options, and prints safely."""

from collections.abc import Callable
from typing import Annotated

import typer

# `--worksheet 01 02`, as `release` and `site` take it. Typer passes the later numbers separately.
HandedOut = Annotated[
    list[str] | None,
    typer.Option(metavar="NN ...", help="The worksheets to hand out.", show_default="all"),
]
More = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]


def run(name: str, command: Callable[..., None], arguments: list[str]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings={"help_option_names": ["-h", "--help"]})(command)
    app(arguments, prog_name=f"course {name}")


def printable(line: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else "?" for c in line)
