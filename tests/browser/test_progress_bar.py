"""A progress bar is a widget too, and must not turn into an error when its kernel is gone."""

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from tests.browser.test_harness import KERNEL
from tests.notebooks.hub import MODEL, download_error, skip_except_in_ci

LOOP = """
from course_kit.drawing.progress import progress_bar
with progress_bar(4) as bar:
    bar.update({done})
"""
DOWNLOAD = f"""
import os, huggingface_hub.constants
from course_kit.hub import fetch
huggingface_hub.constants.HF_HUB_CACHE = os.path.abspath("empty-cache")
path = fetch({MODEL!r}, "tokenizer.json")
"""


def test_a_first_download_leaves_nothing_after_a_restart(lab):
    if error := download_error():
        skip_except_in_ci(f"the model hub cannot be reached ({error})")
    content = new_notebook(cells=[new_code_cell(DOWNLOAD)], metadata=KERNEL)
    nbformat.write(content, lab.files / "download.ipynb")
    with lab.notebook("download.ipynb") as notebook:
        notebook.run_all()
        assert notebook.problems() == []
        assert [*(lab.files / "empty-cache").rglob("tokenizer.json")]
        notebook.save()
        notebook.restart()
    with lab.notebook("download.ipynb") as notebook:
        assert notebook.problems() == []


def test_a_finished_bar_and_a_stopped_one_leave_nothing_after_a_restart(lab):
    cells = [new_code_cell(LOOP.format(done=done)) for done in (4, 1)]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), lab.files / "bars.ipynb")
    with lab.notebook("bars.ipynb") as notebook:
        notebook.run_all()
        assert notebook.root.locator(".progress:visible").count() == 1  # the one that stopped
        notebook.save()
        notebook.restart()
    with lab.notebook("bars.ipynb") as notebook:
        assert notebook.problems() == []
