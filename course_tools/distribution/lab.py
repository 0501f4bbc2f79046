"""Opens JupyterLab on a workspace, leaving the user's own Jupyter configuration as it is."""

import errno
import json
import os
import socket
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

from course_lib.errors import CourseError
from course_tools.bootstrap import hand_over

LOOPBACK = "127.0.0.1"
WELCOME = "notebooks/00_welcome.ipynb"
SETTINGS_FOLDER = ".course-jupyter"  # in the workspace, and first on Jupyter's search paths
# By default torch's threads spin while they wait for each other. If another program is using a
# core, that makes training a small model several times slower than on one thread.
KERNEL_DEFAULTS = {"OMP_WAIT_POLICY": "PASSIVE"}


def open_lab(workspace: Path, port: int | None, browser: bool) -> NoReturn:
    """Become JupyterLab. With no port given, it takes the first free one from 8888."""
    options: dict[str, object] = {
        "ServerApp.ip": LOOPBACK,
        "ServerApp.allow_root": True,  # as in a container
        "ServerApp.log_level": "WARN",  # the address is still printed
        "ServerApp.open_browser": browser,
        "LabApp.log_level": "WARN",
        "LabApp.open_browser": browser,
        "LabApp.default_url": f"/lab/tree/{WELCOME}",
    }
    if port is not None:
        _require_free(port)
        options |= {"ServerApp.port": port, "ServerApp.port_retries": 0}
    flags = [*enter_workspace(workspace), *_flags(options)]
    print("Starting JupyterLab. Leave this window open; press Ctrl-C twice to stop.", flush=True)
    hand_over([sys.executable, "-P", "-m", "jupyterlab", *flags], KERNEL_DEFAULTS)


def enter_workspace(workspace: Path) -> list[str]:
    """Set this process up to become the workspace's server. Returns the flags that it needs."""
    workspace = workspace.resolve()
    settings = workspace / SETTINGS_FOLDER
    options: dict[str, object] = {
        "ServerApp.root_dir": workspace,
        "LabApp.workspaces_dir": settings / "layout",  # not the tabs of another project
        "LabApp.extension_manager": "readonly",
    }
    if os.name == "posix":  # JupyterLab may choose a login shell, which can drop `course` from PATH
        shell = [os.environ.get("SHELL") or "sh"]
        options["ServerApp.terminado_settings"] = {"shell_command": shell}
    _write_settings(settings)
    for name, first in [
        ("JUPYTER_PATH", settings),
        ("JUPYTER_CONFIG_PATH", settings),
        ("PATH", sysconfig.get_path("scripts")),  # for `course` and `pip`, in a terminal or a cell
    ]:
        os.environ[name] = os.pathsep.join(filter(None, [str(first), os.environ.get(name)]))
    os.chdir(workspace)  # where a terminal from the File menu starts
    os.environ["COURSE_WORKSPACE"] = str(workspace)
    return _flags(options)


def _flags(options: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def _require_free(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise CourseError(f"Port {port} {why}; choose another, or leave --port out.") from None


def _write_settings(folder: Path) -> None:
    files = {
        # Found before any `python3` kernel that the user has installed for another environment.
        "kernels/python3/kernel.json": {
            "argv": [
                sys.executable,
                "-Xfrozen_modules=off",
                *["-m", "ipykernel_launcher", "-f", "{connection_file}"],
            ],
            "display_name": "Python 3 (course)",
            "language": "python",
            "metadata": {"debugger": True},
        },
        # Jupytext prefers a newer `.py` file to the notebook beside it, dropping the edits there.
        "jupyter_server_config.json": {
            "ServerApp": {"jpserver_extensions": {"jupyterlab_jupytext": False}}
        },
        # The default from JupyterLab 4.7. On subshells, a widget's callback races with cells.
        "labconfig/default_setting_overrides.json": {
            "@jupyterlab/apputils-extension:kernels-settings": {"commsOverSubshells": "disabled"}
        },
        "labconfig/page_config.json": {
            "disabledExtensions": {
                "jupyterlab-jupytext": True,
                "@jupyterlab/apputils-extension:announcements": True,  # news and update pop-ups
            }
        },
    }
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(value, indent=2), "utf-8")
