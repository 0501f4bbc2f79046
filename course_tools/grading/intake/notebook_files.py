"""The code cells of a handed-in file: a notebook however it was saved, or a script of it."""

import ast
import json
import re
from pathlib import PurePosixPath

import msgspec

from course_kit.files import decode, document_kind
from course_lib.errors import CourseError


class Ungradable(CourseError):
    """A file with no worksheet to grade. `status` says why in a few words.

    A `damaged` one was probably meant as a worksheet, so it needs a look even beside a good one.
    """

    def __init__(self, status: str, sentence: str, *, damaged: bool = False) -> None:
        super().__init__(sentence)
        self.status = status
        self.damaged = damaged


class _Cell(msgspec.Struct):
    cell_type: str = "code"
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # nbformat 3


class _Notebook(msgspec.Struct):
    cells: list[_Cell] | None = None
    worksheets: "list[_Notebook]" = []  # nbformat 3


# nbconvert's `# In[3]:`, and the `# %%` of jupytext, VS Code and Spyder.
_MARKER = re.compile(r"^# ?(?:In ?\[[ \d*]*\]:?[ \t]*|%%((?:[ \t].*)?))$", re.MULTILINE)
_COLAB_MAGIC = re.compile(
    r"^# Commented out IPython magic to ensure Python compatibility\.\n(# %%.*\n(?:#.*\n?)*)",
    re.MULTILINE,
)


def read_cells(data: bytes, name: str) -> list[str]:
    """The source of each code cell. The content decides what a file is, and not its name."""
    name = PurePosixPath(name.replace("\\", "/")).name
    if kind := document_kind(data):
        raise _other_kind(name, kind)
    suffixes = PurePosixPath(name.lower()).suffixes
    sentence = f"{name} is neither a notebook nor a Python script."
    neither = Ungradable("not a notebook", sentence, damaged=".ipynb" in suffixes)
    try:  # an unfinished upload may end in the middle of a character
        text = decode(data, name, errors="replace")[0].strip("\0")
    except CourseError:
        raise neither from None
    start = text.lstrip()[:200]
    if not start:
        raise Ungradable("empty file", f"{name} is empty.", damaged=True)
    if start.startswith("{"):
        return _code_cells(_parse(text, name), name)
    if re.match(r"<[!?a-zA-Z]", start):
        raise _other_kind(name, "an HTML page")
    if start.startswith("\\documentclass"):
        raise _other_kind(name, "a LaTeX export")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    looks_like_code = re.search(r"^(def \w+\(|class \w+[(:]|import \w|from \S+ import)", text, re.M)
    if "\0" in text or ".md" in suffixes or not (".py" in suffixes or looks_like_code):
        raise neither
    return _script_cells(text)


def _other_kind(name: str, kind: str) -> Ungradable:
    return Ungradable(
        f"{kind}, not a notebook", f"{name} is {kind}; only the .ipynb file itself can be graded."
    )


def _parse(text: str, name: str) -> _Notebook:
    """Python's own parser takes the NaNs, raw tabs and half emoji that real notebooks hold."""
    try:
        return msgspec.convert(json.loads(text, strict=False), _Notebook)
    except json.JSONDecodeError as error:
        if re.search(r"^<<<<<<< ", text, re.MULTILINE):
            cause = "holds an unresolved merge conflict"
        elif error.msg.startswith("Unterminated") or not text[error.pos + 6 :].strip():
            raise Ungradable(
                "truncated notebook",
                f"{name} is truncated: its JSON breaks off, as after an unfinished upload.",
                damaged=True,
            ) from None
        else:
            cause = f"is not valid JSON at line {error.lineno}"
    except (ValueError, msgspec.ValidationError, RecursionError):
        cause = "is JSON, but not laid out as a notebook"
    raise Ungradable("damaged notebook", f"{name} {cause}.", damaged=True)


def _code_cells(notebook: _Notebook, name: str) -> list[str]:
    if notebook.cells is None and not notebook.worksheets:
        raise Ungradable(
            "not a notebook", f"{name} is JSON, but has no cells.", damaged=".ipynb" in name
        )
    sources = [
        "".join(cell.source or cell.input or "")
        for part in (notebook, *notebook.worksheets)
        for cell in part.cells or []
        if cell.cell_type == "code"
    ]
    return [
        source.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
        for source in sources
    ]


def _script_cells(text: str) -> list[str]:
    first, *rest = _MARKER.split(text)
    parts = [first] + [
        source
        for title, source in zip(rest[::2], rest[1::2], strict=True)
        if not re.search(r"\[(markdown|md|raw)\]", title or "")
    ]
    cells = []
    for part in parts:
        # Colab comments out the whole of a cell that starts with a magic such as %%time.
        for index, piece in enumerate(_COLAB_MAGIC.split(part)):
            cells.append(re.sub(r"(?m)^# ?", "", piece) if index % 2 else _restore_magic(piece))
    return [cell.strip("\n") for cell in cells if cell.strip()]


def _restore_magic(source: str) -> str:
    """nbconvert turns such a cell into one call with the code as a string; turn it back."""
    if source.lstrip().startswith("get_ipython().run_cell_magic("):
        call = source.strip().partition("\n")[0].removeprefix("get_ipython().run_cell_magic")
        try:
            magic, line, body = ast.literal_eval(call)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return source
        after = source.strip().partition("\n")[2]
        return f"%%{magic} {line}".rstrip() + f"\n{body}\n{after}".encode(errors="replace").decode()
    return source
