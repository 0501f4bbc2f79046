"""Describes what a release offers, as plain data that later releases are compared with."""

import contextlib
import inspect
import io
import json
import re
import sys
from pathlib import Path
from unittest import mock

from course_tools import cli

RELEASED = Path(__file__).parent / "released"


def pinned(name):
    return json.loads((RELEASED / f"{name}.json").read_bytes())


def parameters(function):
    """Each parameter as `[name, kind]`, followed by its default if it has one."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # a class that only inherits from a built-in one
        return []
    return [
        [p.name, p.kind.name, *([] if p.default is p.empty else [_default(p.default)])]
        for p in found
    ]


def _default(value):
    if inspect.isroutine(value):
        return value.__name__
    return re.sub(r" at 0x\w+", "", repr(value))


def flags(command):
    """The options that `course COMMAND --help` names."""
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["course", command, "--help"]),
        mock.patch("typer.rich_utils.MAX_WIDTH", 300),
        contextlib.redirect_stdout(printed),
        contextlib.suppress(SystemExit),
    ):
        cli.main()
    plain = re.sub(r"\x1b\[[\d;]*m", "", printed.getvalue())
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", plain)))
