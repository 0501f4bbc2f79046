"""Builds the whole site from a student copy, so that it cannot hold what that copy does not."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import nbformat

from course_kit.checking.data.keys import Sheet
from course_kit.content import content_root
from course_kit.files import write_atomically
from course_kit.manifest import read_manifest
from course_lib.errors import CourseError
from course_tools.distribution.colab import read_repository
from course_tools.distribution.release import PACKAGES, student_copy
from course_tools.distribution.site import runtime
from course_tools.distribution.site.book import ARCHIVE, write_book
from course_tools.distribution.site.downloads import fetch
from course_tools.distribution.site.lite import kernel_wheels, write_lite
from course_tools.distribution.site.needs import find_needs
from course_tools.distribution.site.tools import require_tools, write_files
from course_tools.distribution.workspace import read_record, student_files

RECORD = ".course-site.json"
VERSION = 1


class Record(msgspec.Struct):
    """The files that a build wrote, which are the only ones that the next may remove."""

    version: int
    files: list[str]


def write_site(
    out: Path,
    sheets: list[Sheet],
    repository: str | None = None,
    report: Callable[[str], None] = print,
) -> dict[str, list[str]]:
    """Write the site into `out`. Returns what each notebook needs that a browser lacks."""
    if repository is not None:
        read_repository(repository)
    earlier = _earlier_files(out)
    require_tools()
    copy = student_copy(sheets)
    material = {name: copy[name] for name in student_files(content_root()) if name in copy}
    notebooks = _notebooks(material)
    downloads = fetch(report)

    wheels = [path for path in downloads.values() if path.suffix == ".whl"]
    libraries = runtime.libraries([*wheels, *kernel_wheels()])
    needs = find_needs(notebooks, runtime.module_names(libraries))
    runnable = {path: notebook for path, notebook in notebooks.items() if not needs[path]}
    data = {name: content for name, content in material.items() if name not in notebooks}
    with tempfile.TemporaryDirectory(prefix="course-site-") as folder:
        site, scratch = Path(folder, "site"), Path(folder).resolve()
        report("Building the book")
        book = write_book(
            site, scratch / "book", notebooks, data, needs, downloads["mathjax"], repository
        )
        for warning in book:
            report(warning)
        report("Building the browser edition")
        course = runtime.course_files(copy, set(runnable))
        python = runtime.runtime_files(downloads["pyodide"], libraries, course)
        write_lite(site, scratch / "lite", runnable, data, python)
        write_files(site, {ARCHIVE: _zipped(copy), ".nojekyll": b""})
        _publish(site, out, earlier)
    return needs


def _notebooks(material: Mapping[str, bytes]) -> dict[str, nbformat.NotebookNode]:
    """The lessons, each followed by its worksheet if that is handed out."""
    notebooks = {}
    for lesson in read_manifest().lessons:
        paths = [f"{folder}/{lesson.name}.ipynb" for folder in ("notebooks", "exercises")]
        if paths[0] not in material:
            raise CourseError(f"{paths[0]} is missing; run `course build` first.")
        for path in filter(material.__contains__, paths):
            try:
                notebooks[path] = nbformat.reads(material[path].decode("utf-8-sig"), 4)
            except (ValueError, nbformat.ValidationError):
                raise CourseError(f"{path} is damaged; run `course build` first.") from None
    return notebooks


def _zipped(copy: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in copy.items():
            archive.writestr(f"{Path(ARCHIVE).stem}/{name}", data)
    return buffer.getvalue()


def _earlier_files(out: Path) -> set[str]:
    """What the last build wrote in `out`. Refuses a folder where a site would do harm."""
    own = [content_root() / name for name in (*PACKAGES, "notebooks", "exercises", "solutions")]
    if any(out.resolve().is_relative_to(folder) for folder in own):
        raise CourseError(f"{out} is among the course's own files; name another folder.")
    if out.exists() and not out.is_dir():
        raise CourseError(f"{out} is a file; name a folder for the site.")
    if record := read_record(out / RECORD, Record, VERSION):
        return {name for name in record.files if out.resolve() in (out / name).resolve().parents}
    if any(not path.name.startswith(".") and path.name != "CNAME" for path in out.glob("*")):
        raise CourseError(f"{out} has other files in it and is not a site; name a new folder.")
    return set()


def _publish(site: Path, out: Path, earlier: set[str]) -> None:
    def record(files: set[str]) -> None:
        write_atomically(out / RECORD, msgspec.json.encode(Record(VERSION, sorted(files))))

    names = {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}
    record(earlier | names)  # first, so that an interrupted build can be redone
    for name in names:
        write_atomically(out / name, (site / name).read_bytes())
    for name in earlier - names:
        (out / name).unlink(missing_ok=True)
        with suppress(OSError):  # unless it still holds something
            (out / name).parent.rmdir()
    record(names)
