import shutil

import pytest

from course_tools.authoring.build import build

LESSON = """# %% [markdown]
# # A tiny lesson on $\\sqrt{x}$, à la carte

# %%
import sys
from pathlib import Path

from tqdm.auto import tqdm

from course_kit.drawing import Explorer, bar_chart, slider

for step in tqdm(range(2)):
    print(step, Path.cwd().name, Path(sys.prefix).name, flush=True)

# %%
def draw(height):
    return bar_chart(["a", "b"], [height, 3], title="Two bars", alt="Bar a beside bar b.")


draw(1)

# %%
Explorer("Bars", ["Move it."], {"height": slider("height", 0, 9, 2)}, draw)

# %% tags=["raises-exception"]
Path("absent").read_text()

# %%
6 * 7

# %%
6 * 7
"""


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("tiny course")
    (root / "notebooks/src").mkdir(parents=True)
    (root / "notebooks/src/01_tiny.py").write_text(LESSON, encoding="utf-8")
    assert build(root, [], print) == []
    return root


@pytest.fixture
def course(built_once, tmp_path):
    """A course of one built lesson, `01_tiny`, for the test to change."""
    return shutil.copytree(built_once, tmp_path / "course")
