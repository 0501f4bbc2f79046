"""Runs a copy of the course that is not the checkout."""

import os
import subprocess
import sys


def run_course(copy, *arguments, cwd):
    return run_python(copy, "-m", "course_tools", *arguments, cwd=cwd)


def run_python(copy, *arguments, cwd):
    """With `copy` ahead of the checkout on the path."""
    environment = {name: value for name, value in os.environ.items() if name != "COURSE_WORKSPACE"}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=environment | {"PYTHONPATH": str(copy), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
