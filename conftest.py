"""What every test shares: fixtures, seeded property tests, and how the work is split over cores."""

import gc
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

PACKAGES = ("course_lib", "course_kit", "course_tools")

pytest_plugins = ["tests.notebooks.nbval_plugin"]

# The tests start hundreds of Python processes, and each would compile the course again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Left alone, glibc hands each large tensor's memory back, which costs an eighth of a training step.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 << 20))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(256 << 20))

settings.register_profile(
    "course",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("course")


@pytest.fixture(scope="module", autouse=True)
def _settled_heap():
    """What earlier tests imported or cached stays, so a full collection need not visit it again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's reference data, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return folder


@pytest.fixture
def course_copy(tmp_path):
    """The course's code, content, docs and tests, for a test that adds to them."""
    root, copy = Path(__file__).resolve().parent, tmp_path / "copy"
    for name in (*PACKAGES, "notebooks", "exercises", "solutions", "docs", "tests"):
        shutil.copytree(root / name, copy / name)
    for name in ("README.md", "conftest.py", "pyproject.toml"):
        shutil.copy(root / name, copy)
    return copy


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(specs):
    """Give each worker, and the kernels that it starts, its share of the cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ.setdefault(f"{library}_NUM_THREADS", str(max(1, (cores or 1) // len(specs))))


def piece_of_work(nodeid):
    """Tests that share something costly stay together: a kernel, a browser or a sheet's keys."""
    if nodeid.startswith("tests/browser/"):  # in halves, or they would outlast all the rest
        return "odd lessons" if re.search(r"\[\d[13579]_", nodeid) else "browser"
    if nodeid.startswith("tests/site/"):  # they share one build of the site
        return "site"
    if nodeid.startswith("tests/exercises/") and (sheet := re.search(r"[\[-](\d\d)-\w", nodeid)):
        return f"sheet {sheet[1]}"
    return nodeid.split("::")[0]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Give a worker one `piece_of_work` at a time."""
    from xdist.scheduler import LoadScopeScheduling

    class ByPiece(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return piece_of_work(nodeid)

    if config.getoption("dist") not in ("load", "loadscope", "loadfile"):
        return None
    config.option.loadscopereorder = False  # it goes by the number of tests, not by their length
    return ByPiece(config, log)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out notebooks and slow tests")


def pytest_ignore_collect(collection_path, config):
    """`--quick` starts neither a kernel for the notebooks nor a browser."""
    is_long = collection_path.suffix == ".ipynb" or collection_path.name == "browser"
    return True if is_long and config.getoption("quick") else None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector the millions of lasting objects that the imports make."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
    # The browser tests are the longest pieces, so they start first.
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/browser/", "tests/site/")))
