"""The notebooks as they are stored, read without running them."""

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from course_kit.content import content_root
from course_kit.drawing import fingerprint
from course_tools.authoring.build import stale
from course_tools.authoring.outputs import PNG, machine_path, stored_outputs
from tests.notebooks.links import broken_links
from tests.notebooks.nbval_plugin import FOLDERS

ROOT = content_root()
NOTEBOOKS = [path for folder in FOLDERS for path in sorted((ROOT / folder).glob("*.ipynb"))]
each_notebook = pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def test_nothing_is_stale_unrun_or_left_over():
    assert stale(ROOT) == []


@each_notebook
def test_it_holds_only_what_shows_on_any_machine(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not {"widgets", "jupytext"} & set(notebook.metadata)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert outputs, "it is stored without outputs"
    assert machine_path(outputs) is None
    for output in outputs:
        assert stored_outputs([output]) == [output]
        assert output.get("name") != "stderr"
        if {PNG, "image/svg+xml"} & set(output.get("data", {})):
            advice = "draw it with course_kit.drawing, or pass it through show_figure"
            assert output.metadata.get(PNG, {}).get("alt"), f"a picture has no alt text: {advice}"
            assert fingerprint.KEY in output.metadata, f"a picture's data is not kept: {advice}"


@each_notebook
def test_its_links_resolve(path):
    in_a_workspace = [ROOT / "notebooks", ROOT / "exercises"]
    assert broken_links(path, [ROOT] if path.parent.name == "solutions" else in_a_workspace) == []


def test_a_broken_link_would_be_found(tmp_path):
    sound = [
        "b.ipynb",
        "b.ipynb#Why-divide-by-d?",
        "b.ipynb#Why-divide-by-d%3F",
        "#Top",
        "https://a",
    ]
    broken = ["c.ipynb", "b.ipynb#why-divide-by-d", "#Bottom", ".."]
    links = " ".join(f"[text]({link})" for link in sound + broken)
    for name, text in {"a": f"# Top\n{links} `x[0](1)`", "b": "## Why divide by `d`?"}.items():
        nbformat.write(new_notebook(cells=[new_markdown_cell(text)]), tmp_path / f"{name}.ipynb")
    assert broken_links(tmp_path / "a.ipynb", [tmp_path]) == broken
