"""An interrupt inside `torch.no_grad()`'s own code must not switch gradients off for good."""

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

CUT_SHORT = "import torch\ntorch.no_grad().__enter__()\nraise KeyboardInterrupt"
SHOW = "print(torch.is_grad_enabled())"


@pytest.mark.slow
def test_gradients_are_as_they_were_before_the_interrupted_cell():
    switched_off = "torch.set_grad_enabled(False)"
    sources = ["import course_kit", CUT_SHORT, SHOW, switched_off, SHOW, CUT_SHORT, SHOW]
    notebook = new_notebook(cells=[new_code_cell(source) for source in sources])
    NotebookClient(notebook, allow_errors=True).execute()
    shown = [cell.outputs[0].text.strip() for cell in notebook.cells if cell.source == SHOW]
    assert shown == ["True", "False", "False"]
