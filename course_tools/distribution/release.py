"""A release: the course for students, by default without solutions, and an autograder."""

import tomllib
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec
import nbformat

import course_lib
from course_kit.checking.data.keys import Sheet
from course_kit.checking.store import load_sheets
from course_kit.content import content_root
from course_kit.files import write_atomically
from course_kit.manifest import MANIFEST, read_manifest
from course_kit.self_study.answers import solution_file
from course_lib.errors import CourseError
from course_tools.distribution.autograder import CONTAINER_MB, autograder_zip
from course_tools.distribution.colab import colab_link, for_colab, read_repository
from course_tools.distribution.workspace import files_under, read_record, student_files

STUDENT_COPY = "student"
AUTOGRADER = "autograder.zip"
RECORD = ".course-release.json"
VERSION = 1
PACKAGES = ("course_lib", "course_kit", "course_tools")
INSTRUCTORS_COMMANDS = ("build", "exam", "grade", "mark", "new", "release", "sample-class")

_REFUSAL = '''\
"""Stands in for a command that only the instructor's copy can run."""

from course_lib.errors import CourseError


def main(arguments: list[str]) -> None:
    raise CourseError("This is a student copy, without the keys that `{command}` needs.")
'''

_README = """\
# Transformers, a course in notebooks

You need Python 3.11 or newer. In this folder:

```
python course.py          # sets up on first use, then opens the welcome lesson
python course.py check    # grades the worksheets that you have saved
```

Your own copies of the lessons and worksheets are in `workspace/`. Work there. The last cell of each
worksheet checks the saved file and downloads it for you to hand in. When you are given a newer copy
of the course, put its files over these and run `python course.py` again: your edits are kept.
[docs/installing.md](docs/installing.md) has other ways to install.

## Worksheets in this copy

{worksheets}
"""

_COLAB = """
## In Colab

Open a notebook, choose File ▸ Save a copy in Drive, and run its first code cell, which installs the
course. Come back here for the next one: links between notebooks do not work in Colab.

| lesson | worksheet |
| --- | --- |
"""


class Record(msgspec.Struct):
    """The files that a release wrote, which are the only ones that the next may remove."""

    version: int
    files: list[str]


def write_release(
    out: Path,
    handed_out: list[Sheet],
    autograded: list[Sheet],
    container_mb: int = CONTAINER_MB,
    *,
    guides: bool = False,
    solutions: bool = False,
    repository: str | None = None,
) -> None:
    """Write the student copy and the autograder into `out`, replacing an earlier release there.

    With the `repository` where the student copy will be published, it also runs in Colab.
    """
    content = content_root()
    earlier = _earlier_files(out, content)
    copy = student_copy(handed_out) | _answers(handed_out, guides, solutions)
    if repository is not None:
        copy |= _colab_files(copy, repository)
    files = {f"{STUDENT_COPY}/{name}": data for name, data in copy.items()}
    private = _read(content, files_under(content, "solutions"))
    files[AUTOGRADER] = autograder_zip(_course(autograded) | private, autograded, container_mb)

    _write_record(out, {*earlier, *files})  # first, so that an interrupted release can be redone
    for name in set(earlier) - files.keys():
        (out / name).unlink(missing_ok=True)
        with suppress(OSError):  # unless it still holds something
            (out / name).parent.rmdir()
    for name, data in files.items():
        write_atomically(out / name, data)
    _write_record(out, set(files))


def student_copy(sheets: list[Sheet]) -> dict[str, bytes]:
    """Each file of the student copy, by its path."""
    refusals = {
        f"course_tools/cli/{command.replace('-', '_')}.py": _REFUSAL.format(
            command=command
        ).encode()
        for command in INSTRUCTORS_COMMANDS
    }
    return _course(sheets) | refusals


def _colab_files(copy: dict[str, bytes], repository: str) -> dict[str, bytes]:
    """The lessons and worksheets with their badge and cell, and a README that links to them."""
    files = {}
    for name in student_files(content_root()):
        if name in copy and name.endswith(".ipynb"):
            notebook = for_colab(nbformat.reads(copy[name].decode(), 4), repository, name)
            files[name] = f"{nbformat.writes(notebook)}\n".encode()
    if not read_repository(repository).github:
        return files

    def link(text: str, name: str) -> str:
        return f"[{text}]({colab_link(repository, name)})" if name in files else ""

    rows = [
        f"| {link(f'{lesson.number}. {lesson.title}', f'notebooks/{lesson.name}.ipynb')} "
        f"| {link(f'Worksheet {lesson.number}', f'exercises/{lesson.name}.ipynb')} |\n"
        for lesson in read_manifest().lessons
    ]
    return files | {"README.md": copy["README.md"] + "".join([_COLAB, *rows]).encode()}


def _answers(sheets: list[Sheet], guides: bool, solutions: bool) -> dict[str, bytes]:
    """The solution notebooks of these sheets and the warm-ups, cut down to what was asked for."""
    warm_ups = [sheet for sheet in load_sheets() if not sheet.graded]
    return {
        f"solutions/{sheet.name}.ipynb": data
        for sheet in [*sheets, *warm_ups]
        if (guides or solutions) and (data := solution_file(sheet, guides, solutions))
    }


def _course(sheets: list[Sheet]) -> dict[str, bytes]:
    """What a copy needs to set up and run: the code, every lesson, these worksheets and checks."""
    content, code = content_root(), Path(course_lib.__file__).resolve().parent.parent
    settings = tomllib.loads((content / "pyproject.toml").read_text("utf-8-sig"))
    project_files = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["hooks"]["custom"][
        "files"
    ]

    given = {sheet.name for sheet in sheets}
    withheld = {sheet.name for sheet in load_sheets() if sheet.graded} - given
    material = [
        name
        for name in [*student_files(content), *files_under(content, "exercises/checks")]
        if name.startswith("notebooks/")
        or not any(part.split(".")[0] in withheld for part in name.split("/"))
    ]
    for name in sorted(given):
        if f"exercises/{name}.ipynb" not in material:
            raise CourseError(f"exercises/{name}.ipynb is missing; run `course build` first.")
    listing = "\n".join(f"- `{sheet.name}`: {sheet.title}" for sheet in sheets)
    return {
        **_read(code, files_under(code, *PACKAGES)),
        **_read(content, [*project_files, MANIFEST, *material]),
        "README.md": _README.format(worksheets=listing).encode(),
    }


def _read(root: Path, names: list[str]) -> dict[str, bytes]:
    return {name: (root / name).read_bytes() for name in names}


def _earlier_files(out: Path, content: Path) -> list[str]:
    """What the last release wrote in `out`. Refuses a folder where a release would do harm."""
    own = [content / name for name in (*PACKAGES, "notebooks", "exercises", "solutions")]
    if any(out.resolve().is_relative_to(folder) for folder in own):
        raise CourseError(f"{out} is among the course's own files; name another folder.")
    if out.exists() and not out.is_dir():
        raise CourseError(f"{out} is a file; name a folder for the release.")
    record = read_record(out / RECORD, Record, VERSION)
    if record is None:
        for path in filter(Path.exists, [out / STUDENT_COPY, out / AUTOGRADER]):
            raise CourseError(
                f"{path} is not on record as a release's; move it, or name another --out."
            )
        return []
    return [
        name
        for name in record.files
        if name.startswith(f"{STUDENT_COPY}/") and ".." not in PurePosixPath(name).parts
    ]


def _write_record(out: Path, files: set[str]) -> None:
    write_atomically(out / RECORD, msgspec.json.encode(Record(VERSION, sorted(files))))
