"""What of a cell's outputs is stored: only what shows without a kernel, on any machine."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_kit.content import content_root

PNG = "image/png"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"

_OVERWRITTEN = re.compile(r"^.*\r(?=[^\n])", re.MULTILINE)
_PERSONAL_FOLDERS = [r"/(?:home|Users|tmp|var/folders)/", r"[A-Za-z]:\\+Users\\"]


def stored_outputs(outputs: Iterable[NotebookNode]) -> list[NotebookNode]:
    """The outputs as a built notebook holds them.

    A PNG is the one picture that shows in an untrusted notebook, so it replaces whatever it stands
    in for. A widget without one, such as a progress bar, would only say that its model is missing.
    """
    stored: list[NotebookNode] = []
    for original in outputs:
        output = nbformat.from_dict(original)  # a copy
        if output.output_type == "stream":
            # Where a stream is cut into pieces depends on timing.
            if stored and stored[-1].get("name") == output.name:
                output.text = stored.pop().text + output.text
            output.text = _OVERWRITTEN.sub("", output.text).replace("\r\n", "\n")
        elif output.output_type == "error":  # of a cell that is meant to raise
            output.traceback = [f"{output.ename}: {output.evalue}"]  # its frames hold paths
        elif PNG in output.data:
            for kind in set(output.data) - {PNG, "text/plain"}:
                del output.data[kind]
                output.metadata.pop(kind, None)
        elif WIDGET_VIEW in output.data:
            continue
        stored.append(output)
    return stored


def machine_path(outputs: Iterable[NotebookNode]) -> str | None:
    """The first path in the outputs that belongs to one computer, if there is any."""
    folders = [content_root(), Path(sys.prefix), Path.home()]
    starts = [re.escape(str(folder)) + r"\b" for folder in folders if len(folder.parts) > 1]
    pattern = re.compile(rf"(?<![\w.<])(?:{'|'.join(starts + _PERSONAL_FOLDERS)})[^\s'\"<]*")
    for text in _texts(outputs):
        if found := pattern.search(text):
            return found.group()
    return None


def _texts(outputs: Iterable[NotebookNode]) -> Iterator[str]:
    for output in outputs:
        yield output.get("text", "")
        yield from output.get("traceback", [])
        yield from (text for kind, text in output.get("data", {}).items() if kind[:5] == "text/")
