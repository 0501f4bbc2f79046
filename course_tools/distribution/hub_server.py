"""A student's server on JupyterHub, which brings their workspace up to date as it starts.

It runs as the student, under any spawner, so the hub itself never writes in anyone's folder.
What it prints goes to the hub's log, so whatever the student must know is opened as a note.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from course_kit.files import write_atomically
from course_lib.errors import CourseError
from course_tools.bootstrap import hand_over, say
from course_tools.distribution.lab import KERNEL_DEFAULTS, WELCOME, enter_workspace
from course_tools.distribution.workspace import Changes

NOTE = "course-update.txt"

_NEW_VERSIONS = """\
The course has a new version of each file below. You had changed yours, so it was kept as it is.

{files}

Copy your work into the new version if you need its changes. The new version stays there,
but this note is removed when your server next starts.
"""
_NOT_UPDATED = """\
Your lessons and worksheets were not brought up to date.

{cause}

Your files are in the panel on the left. When that is fixed, choose File > Hub Control Panel,
stop your server, and start it again. This note then goes away.
"""


def serve_for_hub(workspace: Path, update: Callable[[], Changes], flags: list[str]) -> NoReturn:
    """Call `update`, then become the server. `flags` go to Jupyter."""
    if "JUPYTERHUB_SERVICE_URL" not in os.environ:
        raise CourseError("--hub is for JupyterHub to run; leave it out to open JupyterLab here.")
    if find_spec("jupyterhub") is None:
        raise CourseError(
            f"{sys.executable} lacks the package jupyterhub; install the hub's version."
        )
    workspace, home = workspace.resolve(), Path.home()
    for folder in (workspace, home):
        with suppress(OSError):
            (folder / NOTE).unlink()
    try:
        with suppress(FileExistsError):
            workspace.mkdir(mode=0o700, parents=True)  # on some systems, others can read a home
        beside = update().beside
        own = enter_workspace(workspace)
        files = "\n\n".join(f"yours: {name}\nnew:   {copy}" for name, copy in beside.items())
        page = _show(_NEW_VERSIONS.format(files=files), workspace) if beside else WELCOME
    except (CourseError, OSError) as error:
        # The server is a student's only way to their files, and to fixing a full disk.
        say(f"The workspace was not updated: {error}")
        own = [f"--ServerApp.root_dir={home}"]
        page = _show(_NOT_UPDATED.format(cause=error), home)
    own.append(f"--ServerApp.default_url=/lab/tree/{page}")  # a hub does not read LabApp's
    hand_over([sys.executable, "-P", "-m", "jupyterhub.singleuser", *own, *flags], KERNEL_DEFAULTS)


def _show(note: str, folder: Path) -> str:
    """The file to open, or nothing if there is no room to write it."""
    try:
        write_atomically(folder / NOTE, note.encode(errors="replace"))
    except OSError:
        return ""
    return NOTE
