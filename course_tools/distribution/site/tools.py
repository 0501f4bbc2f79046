"""Runs the programs of the `site` extra, which students do not have."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from course_kit.content import content_root
from course_lib.errors import CourseError


def require_tools() -> None:
    settings = tomllib.loads((content_root() / "pyproject.toml").read_text("utf-8-sig"))
    extra = settings["project"]["optional-dependencies"]["site"]
    if lacking := [requirement for requirement in extra if not _is_met(requirement)]:
        packages = " ".join(f'"{requirement}"' for requirement in lacking)
        raise CourseError(
            "Building the site needs the tools of the course's `site` extra. Install them with\n"
            f'  "{sys.executable}" -m pip install {packages}'
        )


def _is_met(requirement: str) -> bool:
    """An exact pin must hold, since that version of JupyterLite goes with the pinned Pyodide."""
    try:
        installed = version(re.split(r"[^\w.-]", requirement)[0])
    except PackageNotFoundError:
        return False
    return requirement.partition("==")[2] in ("", installed)


def run_tool(module: str, arguments: list[str], folder: Path) -> str:
    """Returns its warnings."""
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-P", "-m", module, *arguments],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        ending = "\n".join((done.stdout + done.stderr).strip().splitlines()[-20:])
        raise CourseError(f"The site was not built, because {module} failed:\n{ending}")
    return done.stderr


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
