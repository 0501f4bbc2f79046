import shutil
from contextlib import ExitStack

import pytest

from tests.browser import chromium
from tests.notebooks.hub import skip_except_in_ci
from tests.tools.grading.classroom import FULL, RIGHT, WEAK, grade, lay_out, written
from tests.tools.grading.marking_page.serving import ANSWERS, COLUMN, answering


@pytest.fixture(scope="session")
def small_class(tmp_path_factory):
    """Five with written answers, of which two are equal, and three who are flagged."""
    root = tmp_path_factory.mktemp("marking")
    files = {f"{name}_{id}_1{id}_hw.ipynb": answering(text) for name, id, text in ANSWERS}
    files |= {
        "fay_6_16_hw.pdf": b"%PDF-1.7",
        "gus_7_17_a.ipynb": RIGHT,
        "gus_7_18_b.ipynb": WEAK,
        "hal_8_19_hw.ipynb": answering("", after=["def softmax(x, axis=-1): return x"]),
    }
    book = f"Student,ID,Section,{COLUMN} (7)\nPoints Possible,,,{FULL + 3}\n"
    book += "".join(dict.fromkeys("{},{},A,\n".format(*name.split("_")) for name in files))
    gradebook = written(root / "book.csv", book)
    grade(lay_out(root / "in", files), root / "out", gradebook=gradebook, column=COLUMN)
    return root / "out"


@pytest.fixture
def out(small_class, tmp_path):
    return shutil.copytree(small_class, tmp_path / "out")


@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            started = stack.enter_context(chromium.browser())
        except chromium.NoBrowserError as error:
            skip_except_in_ci(str(error))
        yield started
