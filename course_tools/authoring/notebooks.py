"""Turns sources into the notebooks that are stored: lessons, worksheets and solutions."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_kit.files import write_atomically
from course_kit.manifest import read_manifest
from course_tools.authoring.execution import execute
from course_tools.authoring.listings import LESSON_LIST, lesson_list
from course_tools.authoring.sheets import load_source, read_source
from course_tools.catalogue import Files

NEEDS_HUB = "needs-hub"
"""The tag of a cell that downloads a model. Without the model, tests of its notebook skip."""

_METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"file_extension": ".py", "name": "python", "pygments_lexer": "ipython3"},
}
_SOURCE_LAYOUT = {"cell_marker", "lines_to_end_of_cell_marker", "lines_to_next_cell"}


@dataclass(frozen=True)
class Draft:
    """A notebook that has not been run, and where it belongs."""

    path: Path
    notebook: NotebookNode

    def build(self) -> None:
        """Run it and store it. If it fails, what was stored stays."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        notebook = nbformat.from_dict(self.notebook)  # a copy
        execute(notebook, self.path)
        write_atomically(self.path, f"{nbformat.writes(notebook)}\n".encode())


def lesson_draft(root: Path, name: str) -> Draft:
    """The lesson whose source is `notebooks/src/<name>.py`."""
    files = Files(name, root)
    cells = read_source(files.lesson_source)
    for cell in cells:
        if LESSON_LIST in cell.source:
            cell.source = cell.source.replace(LESSON_LIST, lesson_list(read_manifest(root)))
    return Draft(files.lesson, _assemble(cells))


def sheet_drafts(root: Path, name: str) -> list[Draft]:
    """The worksheet and the solution from `solutions/src/<name>.py`. A warm-up has no worksheet."""
    files, source = Files(name, root), load_source(name)
    solution = Draft(files.solution, _assemble(source.solution_cells()))
    if not source.graded:
        return [solution]
    worksheet = _assemble(source.worksheet_cells())
    worksheet.metadata["course"] = {"format": 1, "worksheet": name}
    return [Draft(files.worksheet, worksheet), solution]


def _assemble(cells: Iterable[NotebookNode]) -> NotebookNode:
    """A cell's id comes from its text, so an edit elsewhere leaves it alone."""
    notebook = nbformat.v4.new_notebook(metadata=nbformat.from_dict(_METADATA))
    seen: Counter[str] = Counter()
    for original in cells:
        if not original.source.strip():
            continue
        cell = nbformat.from_dict(original)
        digest = hashlib.sha256(cell.source.encode()).hexdigest()[:8]
        seen[digest] += 1
        cell.id = digest if seen[digest] == 1 else f"{digest}-{seen[digest]}"
        for key in _SOURCE_LAYOUT:
            cell.metadata.pop(key, None)
        notebook.cells.append(cell)
    return notebook
