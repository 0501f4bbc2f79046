import shutil

import pytest

from tests.tools.grading.classroom import FILES, grade, lay_out


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("first")
    grade(lay_out(root / "in", FILES), root / "out")
    return root / "out"


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "out")
