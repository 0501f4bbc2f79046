"""`pytest --nbval` fails on what plain nbval lets through, and runs only what it should."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tests.notebooks import hub


@pytest.mark.slow
def test_changed_plot_data_changed_text_and_torch_each_fail(course):
    path = course / "notebooks/01_tiny.ipynb"
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.kernelspec.name = "no-such-kernel"
    notebook.cells[2].source = notebook.cells[2].source.replace("draw(1)", "draw(1.01)")
    notebook.cells[6].source = "sys.modules['torch'] = sys\n6 * 9"
    nbformat.write(notebook, path)
    for elsewhere in ("workspace/notebooks", "notebooks/src", "solutions/keys", "tests"):
        (course / elsewhere).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, course / elsewhere)

    options = "--nbval -rA --assert=plain -p nbval.plugin -p tests.notebooks.nbval_plugin"
    checkout = str(Path(__file__).parents[3])
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options.split()],
        cwd=course,
        env=os.environ | {"PYTHONPATH": checkout, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    results = re.findall(r"^(PASSED|FAILED) \S+::(\w+ \w+)", done.stdout, re.MULTILINE)
    assert results == [
        *(("PASSED", f"Cell {number}") for number in (0, 2, 3, 4)),
        *(("FAILED", name) for name in ("Cell 1", "Cell 5", "No torch")),
    ], done.stdout + done.stderr
    assert "A picture shows other data" in done.stdout


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("true", pytest.fail)])
def test_without_the_weights_a_notebook_that_needs_them_skips_except_in_ci(
    monkeypatch, ci, outcome
):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(hub, "download_error", lambda: "ConnectError")
    hub.require_weights(new_notebook(cells=[new_code_cell()]))
    tagged = new_notebook(cells=[new_code_cell(metadata={"tags": ["needs-hub"]})])
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="distilgpt2") as ended:
        hub.require_weights(tagged)
    assert ended.type is outcome.Exception
