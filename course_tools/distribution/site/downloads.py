"""Fetches the files in `downloads.txt` through pip and npm, as the user has configured them."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from course_kit.files import write_atomically
from course_lib.errors import CourseError

PINS = Path(__file__).with_name("downloads.txt")
# The Python inside the pinned Pyodide.
PLATFORM = ("--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14")


def cache_folder() -> Path:
    return user_cache_path("transformer-course") / "site"


def fetch(report: Callable[[str], None] = print, pins: Path = PINS) -> dict[str, Path]:
    """Each pinned file in the cache, by its package's name. Every one is checked each time."""
    cache = cache_folder()
    rows = (line.split() for line in pins.read_text("utf-8").splitlines() if line[:1].isalnum())
    checksums = {name: checksum for checksum, name in rows}

    def missing() -> list[str]:
        return [name for name in checksums if _checksum(cache / name) != checksums[name]]

    if wanted := missing():
        report(f"Downloading {len(wanted)} packages into {cache}")
        with tempfile.TemporaryDirectory() as scratch:
            failures = _download(wanted, Path(scratch))
            for path in filter(Path.exists, (Path(scratch, name) for name in wanted)):
                if _checksum(path) == checksums[path.name]:
                    write_atomically(cache / path.name, path.read_bytes())
                else:
                    failures.append(f"{path.name} came with the wrong checksum, and was not kept.")
        if lacking := missing():
            raise CourseError(
                f"The site needs these files, which could not be fetched: {', '.join(lacking)}.\n"
                + "".join(f"{failure}\n" for failure in failures)
                + f"Check the network and run this again, or copy them into {cache}."
            )
    return {_package(name)[0]: cache / name for name in checksums}


def _package(file: str) -> list[str]:
    """Its name and version."""
    is_wheel = file.endswith(".whl")
    return file.split("-")[:2] if is_wheel else file.removesuffix(".tgz").rsplit("-", 1)


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _download(files: list[str], folder: Path) -> list[str]:
    """Returns a line for each tool that failed."""
    pip = [sys.executable, "-m", "pip", "download", "--no-input", "--no-deps", "--retries", "2"]
    wheels = ["==".join(_package(file)) for file in files if file.endswith(".whl")]
    scripts = ["@".join(_package(file)) for file in files if file.endswith(".tgz")]
    npm = [shutil.which("npm") or "npm", "pack", "--ignore-scripts", "--fetch-retries", "0"]
    failures = []
    for tool, command, packages in [
        ("pip", [*pip, "--only-binary", ":all:", *PLATFORM], wheels),
        ("npm", npm, scripts),
    ]:
        if not packages:
            continue
        try:
            done = subprocess.run(
                [*command, *packages], cwd=folder, capture_output=True, errors="replace"
            )
        except FileNotFoundError:
            failures.append("npm is not installed. It comes with Node.js.")
            continue
        if done.returncode:
            lines = done.stderr.splitlines()
            errors = [line for line in lines if line.startswith(("ERROR", "npm err", "npm ERR"))]
            failures.append(f"{tool} said: {(errors or lines or ['nothing'])[0]}")
    return failures
