"""Runs a notebook from top to bottom, as `course build` does."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from course_lib.errors import CourseError
from course_tools.authoring.outputs import machine_path, stored_outputs

CELL_SECONDS = 600
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def kernel_environment(settings_folder: Path) -> dict[str, str]:
    """The variables of a kernel whose outputs are stored, or compared with stored ones."""
    return {
        "COURSE_BUILD": "1",  # pictures and widgets add a PNG of themselves
        "PYTHONHASHSEED": "0",  # a printed set keeps its order
        "IPYTHONDIR": str(settings_folder),  # nobody's own start-up files
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }


def execute(notebook: NotebookNode, path: Path) -> None:
    """Fill in the outputs of the notebook that will be stored at `path`, with this interpreter."""
    running = 0

    def failure(what: str) -> CourseError:
        first_line = notebook.cells[running].source.strip().partition("\n")[0]
        where = f"{path.parent.name}/{path.name}, cell {running + 1} (`{first_line}`)"
        return CourseError(f"{where} {_COLOURS.sub('', what).strip()}")

    def begin(cell: NotebookNode, cell_index: int) -> None:
        nonlocal running
        running = cell_index

    # With no folders to search, the only kernel is that of this interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook, km=manager, timeout=CELL_SECONDS, record_timing=False, on_cell_start=begin
    )
    metadata = dict(notebook.metadata)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as settings:
        try:
            client.execute(
                cwd=str(path.parent),
                env=os.environ | kernel_environment(Path(settings)),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cleanup_kc=True,
            )
        except CellExecutionError as error:
            outputs = notebook.cells[running].outputs
            frames = [line for output in outputs for line in output.get("traceback", [])]
            raise failure("\n".join([f"raised {error.ename}: {error.evalue}", *frames])) from None
        except CellTimeoutError:
            raise failure(f"ran for more than {CELL_SECONDS} seconds.") from None
        except DeadKernelError:
            raise failure("ended the kernel.") from None
    notebook.metadata = metadata  # without the widgets' state and the version of Python

    for index, cell in enumerate(notebook.cells):
        if cell.cell_type != "code":
            continue
        begin(cell, index)
        cell.outputs = stored_outputs(cell.outputs)
        if text := "".join(out.text for out in cell.outputs if out.get("name") == "stderr"):
            raise failure(f"wrote to stderr:\n{text}")
        if found := machine_path(cell.outputs):
            raise failure(f"shows a path of this computer, {found}.")
