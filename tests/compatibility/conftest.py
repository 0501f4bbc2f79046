import shutil

import pytest

from tests.compatibility.surface import RELEASED


@pytest.fixture
def stored(tmp_path):
    """A copy of what release 1.0 stored, for the test to open and change."""
    return shutil.copytree(RELEASED, tmp_path / "stored")
