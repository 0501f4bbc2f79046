"""Makes plain `pytest --nbval` right for this course.

A notebook runs as `course build` ran it, and its outputs are reduced as they were for storing.
What is left is compared strictly, and so are the numbers behind each picture.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

from course_tools.authoring.execution import kernel_environment
from course_tools.authoring.outputs import stored_outputs
from tests.notebooks.hub import require_weights

FOLDERS = ("notebooks", "exercises", "solutions")
FIRST_WITH_TORCH = "06"
NO_TORCH = "import sys; assert 'torch' not in sys.modules, 'this notebook must run without torch'"


class Cell(IPyNbCell):
    def compare_outputs(self, test, ref, skip_compare=None):
        from course_kit.drawing.fingerprint import same_data

        test = stored_outputs(test)
        if not super().compare_outputs(test, ref, skip_compare):
            return False
        drawn, stored = ([out.metadata for out in outs if "data" in out] for outs in (test, ref))
        self.comparison_traceback = ["A picture shows other data than the stored one."]
        return all(map(same_data, drawn, stored))


class Notebook(IPyNbFile):
    def collect(self):
        self.skip_compare += ("image/svg+xml",)
        for item in super().collect():
            yield Cell.from_parent(
                self, name=item.name, cell_num=item.cell_num, cell=item.cell, options=item.options
            )
        if self.path.name < FIRST_WITH_TORCH:  # asked of the kernel, to catch an indirect import
            cell, options = new_code_cell(NO_TORCH), defaultdict(bool)
            yield Cell.from_parent(self, name="No torch", cell_num=-1, cell=cell, options=options)

    def setup(self):
        require_weights(self.nb)
        settings = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addfinalizer(settings.cleanup)
        with pytest.MonkeyPatch.context() as patch:
            for name, value in kernel_environment(Path(settings.name)).items():
                patch.setenv(name, value)
            super().setup()


def pytest_configure(config):
    if not config.option.nbval_kernel_name:
        config.option.nbval_current_env = True


def pytest_ignore_collect(collection_path, config):
    """Pass over sources, keys, and any notebook of a workspace or among the tests' own files."""
    built = [config.rootpath / folder for folder in FOLDERS]
    if collection_path.suffix == ".ipynb" and collection_path.is_relative_to(config.rootpath):
        return collection_path.parent not in built or None
    return (collection_path.parent in built and collection_path.is_dir()) or None


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    collectors = yield
    return [
        Notebook.from_parent(parent, path=file_path) if isinstance(found, IPyNbFile) else found
        for found in collectors
    ]
