"""A lesson or a worksheet as the browser edition opens it."""

import hashlib

import nbformat
from nbformat import NotebookNode

from course_tools.distribution.site.needs import SKIPPED, has_tag

_KERNEL = {"display_name": "Python (Pyodide)", "language": "python", "name": "python"}
_NOTE = "**This cell is skipped here, because it needs the installed course.**"


def for_browser(notebook: NotebookNode) -> NotebookNode:
    copy = nbformat.from_dict(notebook)
    if "course" in copy.metadata:  # in a worksheet, the grader would take a note for the student's
        copy.cells = [cell for cell in copy.cells if not has_tag(cell, SKIPPED)]
    copy.cells = [_skipped(cell) if has_tag(cell, SKIPPED) else cell for cell in copy.cells]
    copy.metadata.kernelspec = nbformat.from_dict(_KERNEL)
    copy.metadata.course_edition = {"version": 1, "digest": edition(copy)}
    return copy


def edition(notebook: NotebookNode) -> str:
    """A digest of the cells' text. Saved copies hold it, and `page.js` computes it too."""
    text = "\0".join(cell.source for cell in notebook.cells if cell.source)
    return hashlib.sha256(text.encode()).hexdigest()


def _skipped(cell: NotebookNode) -> NotebookNode:
    """Text in place of the cell, with its stored output, which the lesson may go on to discuss."""
    results = []
    for output in cell.outputs:
        if output.output_type == "stream":
            results.append(f"```text\n{output.text.rstrip()}\n```")
        elif html := output.get("data", {}).get("text/html"):
            results.append(html)
    parts = [_NOTE, f"```python\n{cell.source}\n```"]
    if results:
        parts += ["**When the course was built, it gave this:**", *results]
    return nbformat.v4.new_markdown_cell("\n\n".join(parts), id=cell.id, metadata=cell.metadata)
