"""The Python that runs in the browser: Pyodide, one archive of libraries, and one of the course."""

import gzip
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

STATIC = Path(__file__).with_name("static")
COURSE = {"course_lib", "course_kit"}
# The grader that the progress board and `hand_in` use.
_GRADER = re.compile(
    r"course_tools/(__init__|catalogue|distribution/(__init__|workspace)"
    r"|grading/(__init__|own_work|intake/.*)|sandbox/(?!confinement/|coordinator/).*)\.(py|json)"
)
# No student's code loads these parts of a library.
_UNUSED = re.compile(r"/tests/|^numpy/(f2py|_core/(include|lib))/|\.(pyi|pxd|a)$|_tests\.cpython")
_FOR_THE_BROWSER = {
    "transformer_course-0.dist-info/METADATA": "Name: transformer-course\nVersion: 0\n",
    "transformer_course-0.dist-info/entry_points.txt": (
        "[transformer_course]\nprogress = course_tools.grading.own_work:progress\n"
    ),
    # A page cannot start a worker process, or look at one.
    "course_tools/sandbox/coordinator/pool.py": (
        "from course_tools.sandbox.in_kernel import grade_work\n"
    ),
    "psutil.py": "",
}


def libraries(wheels: Iterable[Path]) -> dict[str, bytes]:
    """The files of these wheels, as they lie once installed."""
    files: dict[str, bytes] = {}
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
            files |= {name: archive.read(name) for name in names if not _UNUSED.search(name)}
    return files


def module_names(files: Iterable[str]) -> set[str]:
    return {re.split(r"[/.]", name)[0] for name in files} | COURSE


def course_files(copy: Mapping[str, bytes], runnable: set[str]) -> dict[str, bytes]:
    """The part of a student copy that the `runnable` notebooks use, laid out as in a wheel."""
    sheets = {Path(path).stem for path in runnable if path.startswith("exercises/")}
    graded = {Path(path).stem for path in copy if re.fullmatch(r"exercises/\w+\.ipynb", path)}
    files = {name: text.encode() for name, text in _FOR_THE_BROWSER.items()}
    files["course_startup.py"] = (STATIC / "startup.py").read_bytes()
    for name, data in copy.items():
        checked = re.match(r"exercises/checks/(\w+)", name)
        if name.partition("/")[0] in COURSE or _GRADER.fullmatch(name):
            files[name] = data
        elif name in runnable:  # the grader tells notebooks apart by their code
            notebook = json.loads(data)
            notebook["cells"] = [cell | {"outputs": []} for cell in notebook["cells"]]
            files[f"course_content/{name}"] = json.dumps(notebook).encode()
        elif name.endswith("/course.toml") or (checked and checked[1] not in graded - sheets):
            files[f"course_content/{name}"] = data
    return files


def runtime_files(
    pyodide: Path, installed: Mapping[str, bytes], course: Mapping[str, bytes]
) -> dict[str, bytes]:
    """The files of the folder that `python.mjs` starts Python from."""
    core = unpack(pyodide, r"pyodide(\.asm)?\.(mjs|wasm)|python_stdlib\.zip|pyodide-lock\.json")
    lock = json.loads(core["pyodide-lock.json"]) | {"packages": {}}  # nothing else can be fetched
    wasm = core.pop("pyodide.asm.wasm")
    return core | {
        "pyodide-lock.json": json.dumps(lock).encode(),
        "python.mjs": (STATIC / "python.mjs").read_bytes(),
        "pyodide.bin": gzip.compress(wasm, mtime=0),
        "libraries.bin": _archive(installed),
        "course.bin": _archive(course),
    }


def unpack(package: Path, pattern: str) -> dict[str, bytes]:
    """The files of an npm package whose paths match."""
    with tarfile.open(package) as archive:
        return {
            name: file.read()
            for member in archive
            if re.fullmatch(pattern, name := member.name.removeprefix("package/"))
            and (file := archive.extractfile(member))
        }


def _archive(files: Mapping[str, bytes]) -> bytes:
    """A zip that is compressed as a whole, which is smaller, and which the browser inflates."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name])
    return gzip.compress(buffer.getvalue(), mtime=0)
