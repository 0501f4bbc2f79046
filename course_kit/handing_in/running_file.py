"""Which file is the notebook that this kernel runs.

Only the Jupyter server knows. The name that a kernel is given at its start is not updated when the
notebook is renamed, and by then that name may belong to another file.
"""

import json
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from course_kit.browser import IN_BROWSER, open_notebook

PATIENCE = 10  # seconds


def running_file() -> Path | None:
    """None where no Jupyter server started this kernel, or where it does not say."""
    if IN_BROWSER:
        return open_notebook()
    import psutil
    from ipykernel.connect import get_connection_file

    with suppress(OSError, RuntimeError, ValueError, KeyError, psutil.Error):
        connection = Path(get_connection_file())
        kernel_id = connection.stem.removeprefix("kernel-")
        for parent in psutil.Process().parents():  # no other server is asked
            if (description := connection.with_name(f"jpserver-{parent.pid}.json")).exists():
                return _ask(json.loads(description.read_bytes()), kernel_id)
    return None


def _ask(server: dict[str, str], kernel_id: str) -> Path | None:
    headers = {"Authorization": f"token {server['token']}"}
    request = Request(f"{server['url']}api/sessions", headers=headers)
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        sessions = json.load(response)
    paths = {
        session["path"]
        for session in sessions
        if session["type"] == "notebook" and session["kernel"]["id"] == kernel_id
    }
    if len(paths) != 1:  # notebooks can share a kernel
        return None
    path = Path(server["root_dir"], paths.pop())
    return path if path.is_file() else None  # VS Code makes up a name for a remote server
