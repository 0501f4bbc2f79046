"""The browser edition has another Python and NumPy, with 32-bit integers."""

import inspect

import pytest

from tests.kit.questions.fingerprints import fingerprint, stored


@pytest.mark.slow
def test_a_seed_gives_the_same_question_there(student):
    code = f"""import hashlib, json
from course_kit.questions import families
{inspect.getsource(fingerprint)}
known = {stored()}
print("differ:", [name for name, each in families().items() if fingerprint(each) != known[name]])"""
    notebook = student.run("notebooks/01_attention_basics.ipynb")
    cell = notebook.find_code("import")
    notebook.type_into(cell, code)
    notebook.run_cell(cell)
    said = notebook.cell(cell).locator(".jp-OutputArea").inner_text()
    assert "differ: []" in said, said
