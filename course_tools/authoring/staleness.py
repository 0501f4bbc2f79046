"""Finds built files that no longer follow from their sources, without running a notebook."""

from itertools import zip_longest
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_tools.authoring.notebooks import Draft
from course_tools.catalogue import Files, lesson_names, sheet_names


def stale_notebook(draft: Draft) -> list[str]:
    """A sentence on how the stored notebook differs from its draft, or none."""
    name = f"{draft.path.parent.name}/{draft.path.name}"
    if not draft.path.exists():
        return [f"{name} has not been built."]
    try:
        stored = nbformat.read(draft.path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        return [f"{name} is not a notebook."]
    pairs = zip_longest(map(_written, stored.cells), map(_written, draft.notebook.cells))
    for number, (found, expected) in enumerate(pairs, start=1):
        if found != expected:
            return [f"{name} differs from its source at cell {number}."]
    if stored.metadata != draft.notebook.metadata:
        return [f"{name} has other metadata than a build gives it."]
    counts = [cell.execution_count for cell in stored.cells if cell.cell_type == "code"]
    if counts != list(range(1, len(counts) + 1)):
        return [f"{name} is not stored as run once from top to bottom."]
    return []


def left_over(root: Path) -> list[str]:
    """A sentence for each built file that has no source, and each key that is no longer read."""
    sheets = [Files(name, root) for name in sheet_names(root)]
    expected = {Files(name, root).lesson for name in lesson_names(root)}
    expected |= {path for files in sheets for path in (files.worksheet, files.solution)}
    folders = ("notebooks", "exercises", "solutions")
    orphans = {path for folder in folders for path in root.glob(f"{folder}/*.ipynb")} - expected
    names = {files.name for files in sheets}
    orphans |= {path for path in root.glob("exercises/checks/[0-9]*") if path.stem not in names}
    return [
        f"{path.relative_to(root).as_posix()} has no source; delete it." for path in sorted(orphans)
    ] + [
        f"solutions/keys/{files.one_file_key.name} is not read, because the folder "
        f"solutions/keys/{files.name} exists; move any changes there and delete it."
        for files in sheets
        if files.keys.is_dir() and files.one_file_key.exists()
    ]


def _written(cell: NotebookNode) -> tuple[object, ...]:
    return cell.cell_type, cell.source, cell.metadata
