"""A lesson or a worksheet as the browser edition opens it."""

import hashlib

import nbformat
from nbformat import NotebookNode

from course_tools.distribution.site.needs import SKIPPED, has_tag

_KERNEL = {"display_name": "Python (Pyodide)", "language": "python", "name": "python"}
# As the kernel reports it, old version and all. Anything else would be replaced as the kernel
# starts, so that a notebook would be saved, and conflict with another tab, though nobody typed.
_LANGUAGE = {
    "codemirror_mode": {"name": "python", "version": 3},
    "file_extension": ".py",
    "mimetype": "text/x-python",
    "name": "python",
    "nbconvert_exporter": "python",
    "pygments_lexer": "ipython3",
    "version": "3.8",
}
_NOTE = "**This cell is skipped here, because it needs the installed course.**"


def for_browser(notebook: NotebookNode) -> NotebookNode:
    copy = nbformat.from_dict(notebook)
    if "course" in copy.metadata:  # in a worksheet, the grader would take a note for the student's
        copy.cells = [cell for cell in copy.cells if not has_tag(cell, SKIPPED)]
    copy.cells = [_skipped(cell) if has_tag(cell, SKIPPED) else cell for cell in copy.cells]
    copy.metadata.kernelspec = nbformat.from_dict(_KERNEL)
    copy.metadata.language_info = nbformat.from_dict(_LANGUAGE)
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
