"""Which of a student's other files a notebook uses: modules, data and pictures."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from urllib.parse import unquote

MOST_BYTES = 32 * 2**20  # of all the files beside one notebook
COPY_MARK = re.compile(r"(?:-\d+| ?\(\d+\))(?=\.\w+$)")  # what an LMS or a browser adds to a name
_IMPORTING = re.compile(r"^\W*(?:import|from|%?run|.*(?:run_line_magic|import_module))\b.*", re.M)

Candidate = tuple[int, Callable[[], bytes]]  # a file's size, and how to read it


def companions(text: str, candidates: Mapping[str, Candidate]) -> dict[str, tuple[str, bytes]]:
    """The candidates that the text names, or that a module among those does.

    Each comes with the path at which it is expected, and its content.
    """
    found: dict[str, tuple[str, bytes]] = {}
    waiting, room = [unquote(text)], MOST_BYTES
    while waiting and candidates:
        text = waiting.pop()
        imported = set(re.findall(r"\w+", " ".join(_IMPORTING.findall(text))))
        for path, (size, read) in candidates.items():
            named = [p for p in (path, COPY_MARK.sub("", path)) if _is_named(p, text, imported)]
            if (
                named
                and path not in found
                and size <= room
                and (named[0] == path or named[0] not in candidates)
            ):
                room -= size
                found[path] = named[0], read()
                if path.endswith(".py"):
                    waiting.append(found[path][1].decode(errors="replace"))
    return found


def _is_named(name: str, text: str, imported: set[str]) -> bool:
    path = PurePosixPath(name)
    if path.suffix == ".ipynb":
        return re.search(rf"%run\b.*{re.escape(path.name)}", text) is not None
    if (
        path.suffix == ".py"
        and (path.parent.name if path.stem == "__init__" else path.stem) in imported
    ):
        return True
    return bool(path.suffix) and re.search(rf"(?<![\w-]){re.escape(path.name)}\b", text) is not None
