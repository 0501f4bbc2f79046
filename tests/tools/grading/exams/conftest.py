import shutil

import pytest

from tests.tools.grading.exams.hall import set_exam

NAMES = ("ada", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ivy", "jo")


@pytest.fixture(scope="session")
def first_exam(tmp_path_factory):
    root = tmp_path_factory.mktemp("exam")
    set_exam(root, "\n".join(["student", *NAMES]), seed="the same papers in every test run")
    return root


@pytest.fixture
def exam(first_exam, tmp_path):
    shutil.copytree(first_exam, tmp_path, dirs_exist_ok=True)
    return tmp_path / "exam"
