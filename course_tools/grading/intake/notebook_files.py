"""The cells of a handed-in file: a notebook however it was saved, or a script of it."""

import ast
import base64
import json
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from course_kit.files import decode, document_kind, picture_type
from course_lib.errors import CourseError


class Ungradable(CourseError):
    """A file with no worksheet to grade. `status` says why in a few words.

    A `damaged` one was probably meant as a worksheet, so it needs a look even beside a good one.
    """

    def __init__(self, status: str, sentence: str, *, damaged: bool = False) -> None:
        super().__init__(sentence)
        self.status = status
        self.damaged = damaged


class Cell(NamedTuple):
    is_code: bool
    source: str
    pictures: tuple[bytes, ...] = ()  # those that were pasted into it


class Notebook(NamedTuple):
    cells: list[Cell]
    saved: dict[str, float]  # by exercise: the largest share of its points on a saved card

    @property
    def code(self) -> list[str]:
        return [cell.source for cell in self.cells if cell.is_code]


class _Cell(msgspec.Struct):
    cell_type: str = "code"
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # nbformat 3
    attachments: Any = None
    outputs: Any = None


class _Notebook(msgspec.Struct):
    cells: list[_Cell] | None = None
    worksheets: "list[_Notebook]" = []  # nbformat 3


# nbconvert's `# In[3]:`, and the `# %%` of jupytext, VS Code and Spyder.
_MARKER = re.compile(r"^# ?(?:In ?\[[ \d*]*\]:?[ \t]*|%%((?:[ \t].*)?))$", re.MULTILINE)
_COLAB_MAGIC = re.compile(
    r"^# Commented out IPython magic to ensure Python compatibility\.\n(# %%.*\n(?:#.*\n?)*)",
    re.MULTILINE,
)
_CARD = re.compile(
    r"^(\w+): (\d{1,4}(?:\.\d+)?) of ([1-9]\d{0,3}(?:\.\d+)?|0\.\d*[1-9]) point", re.M
)
_INLINE_PICTURE = re.compile(r"data:image/\w+;base64,([\w+/=]+)")  # as Colab pastes one
_PICTURE_LINK = re.compile(r"!\[[^\]\n]*\]\((?:attachment:[^)\n]*)?\)")


def read_cells(data: bytes, name: str) -> list[str]:
    """The source of each code cell."""
    return read_notebook(data, name).code


def read_notebook(data: bytes, name: str) -> Notebook:
    """The content decides what a file is, and not its name."""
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
        return _cells(_parse(text, name), name)
    if re.match(r"<[!?a-zA-Z]", start):
        raise _other_kind(name, "an HTML page")
    if start.startswith("\\documentclass"):
        raise _other_kind(name, "a LaTeX export")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    looks_like_code = re.search(r"^(def \w+\(|class \w+[(:]|import \w|from \S+ import)", text, re.M)
    if "\0" in text or ".md" in suffixes or not (".py" in suffixes or looks_like_code):
        raise neither
    return Notebook(_script_cells(text), {})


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


def _cells(notebook: _Notebook, name: str) -> Notebook:
    if notebook.cells is None and not notebook.worksheets:
        raise Ungradable(
            "not a notebook", f"{name} is JSON, but has no cells.", damaged=".ipynb" in name
        )
    found = Notebook([], {})
    for cell in (cell for part in (notebook, *notebook.worksheets) for cell in part.cells or []):
        source = "".join(cell.source or cell.input or "")
        source = source.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
        if cell.cell_type == "code":
            shown = _saved(cell.outputs, "image/") if "Image" in source else []
            found.cells.append(Cell(True, source, _pictures(shown)))
            said = _saved(cell.outputs, "text/plain") if "check" in source else []
            for exercise, points, most in _CARD.findall("\n".join(said)):
                share = min(1, float(points) / float(most))
                found.saved[exercise] = max(share, found.saved.get(exercise, 0))
        else:
            attached = cell.attachments.values() if isinstance(cell.attachments, dict) else ()
            pasted = _saved([{"data": each} for each in attached], "image/")
            pictures = _pictures(pasted + _INLINE_PICTURE.findall(source))
            source = _INLINE_PICTURE.sub("", source)
            found.cells.append(
                Cell(False, _PICTURE_LINK.sub("", source) if pictures else source, pictures)
            )
    return found


def _saved(outputs: Any, kind: str) -> list[str]:
    """The saved outputs of this media type. Damaged ones cost the notebook nothing."""
    found = []
    with suppress(AttributeError, TypeError):
        for output in outputs:
            data = output.get("data") or {"text/plain": output.get("text", "")}
            found += ["".join(text) for name, text in data.items() if name.startswith(kind)]
    return found


def _pictures(encoded: list[str]) -> tuple[bytes, ...]:
    found = []
    for text in encoded:
        with suppress(ValueError):
            found.append(base64.b64decode(text))
    return tuple(filter(picture_type, found))


def _script_cells(text: str) -> list[Cell]:
    first, *rest = _MARKER.split(text)
    cells = []
    for title, part in [("", first), *zip(rest[::2], rest[1::2], strict=True)]:
        if re.search(r"\[(markdown|md|raw)\]", title or ""):
            cells.append((False, re.sub(r"(?m)^# ?", "", part)))
            continue
        # Colab comments out the whole of a cell that starts with a magic such as %%time.
        for index, piece in enumerate(_COLAB_MAGIC.split(part)):
            source = re.sub(r"(?m)^# ?", "", piece) if index % 2 else _restore_magic(piece)
            cells.append((True, source))
    return [Cell(is_code, source.strip("\n")) for is_code, source in cells if source.strip()]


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
