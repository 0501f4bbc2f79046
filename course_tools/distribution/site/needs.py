"""Finds what a notebook needs that the browser lacks, by trying its imports without it."""

import ast
import json
import subprocess
import sys
from collections.abc import Mapping

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from course_lib.errors import CourseError

SKIPPED = "not-in-browser"  # the tag of a cell that the rest of its notebook can do without
DOWNLOADS = "needs-hub"
A_MODEL = "a published model"
_NAMES = {"torch": "PyTorch", "PIL": "Pillow", "huggingface_hub": A_MODEL, "safetensors": A_MODEL}
# These import their library only when they are called.
_LATE = {"figure": "matplotlib", "show_figure": "matplotlib"}

_TRY_IMPORTS = """
import json, sys
from importlib.machinery import PathFinder

statements, present = json.load(sys.stdin)

class OnlyPresent(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if "." in name or name in present or name in sys.stdlib_module_names:
            return super().find_spec(name, path, target)

import ipywidgets  # on a computer, IPython loads more than it does in the browser
sys.meta_path[sys.meta_path.index(PathFinder)] = OnlyPresent
lacking = {}
for statement in statements:
    try:
        exec(statement, {})
    except ImportError as error:
        lacking[statement] = error.name or statement
print(json.dumps(lacking))
"""


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def find_needs(notebooks: Mapping[str, NotebookNode], present: set[str]) -> dict[str, list[str]]:
    """What each notebook needs beside the modules that are `present`, in a reader's words."""
    cells = {
        path: [c for c in notebook.cells if c.cell_type == "code" and not has_tag(c, SKIPPED)]
        for path, notebook in notebooks.items()
    }
    imports = {path: [node for c in code for node in _imports(c)] for path, code in cells.items()}
    statements = sorted({ast.unparse(node) for nodes in imports.values() for node in nodes})
    done = subprocess.run(
        [sys.executable, "-P", "-c", _TRY_IMPORTS],
        input=json.dumps([statements, sorted(present)]),
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise CourseError(f"An import in one of the notebooks fails: {cause}")
    lacking = json.loads(done.stdout.splitlines()[-1])
    needs = {}
    for path, nodes in imports.items():
        found = {lacking.get(ast.unparse(node)) for node in nodes}
        found |= {_LATE.get(alias.name) for node in nodes for alias in node.names}
        found |= {A_MODEL for cell in cells[path] if has_tag(cell, DOWNLOADS)}
        needs[path] = sorted({_NAMES.get(name, name) for name in found if name})
    return needs


def _imports(cell: NotebookNode) -> list[ast.Import | ast.ImportFrom]:
    try:
        tree = ast.parse(TransformerManager().transform_cell(cell.source))
    except SyntaxError:  # a lesson may show one
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
