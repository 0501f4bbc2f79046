"""Where the kernel cannot confine a worker, an audit hook stops accidents and simple tricks.

It is no defence against someone who sets out to get round it.
"""

import os
import sys
from pathlib import Path

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
CHANGES = {  # event: how many of its first arguments are paths
    "os.chmod": 1,
    "os.link": 2,
    "os.mkdir": 1,
    "os.remove": 1,
    "os.rename": 2,
    "os.rmdir": 1,
    "os.symlink": 2,
    "os.truncate": 1,
    "shutil.rmtree": 1,
}
REFUSED = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}


def install_audit_hook(scratch: str, libraries: list[Path], private: list[Path]) -> None:
    own = Path(scratch).resolve()
    # The nearest of these that lies above a file says whether it may be read.
    readable = dict.fromkeys(libraries, True) | dict.fromkeys(private, False) | {own: True}

    def examine(name: object, writing: bool) -> None:
        if not isinstance(name, str | bytes | os.PathLike) or name == os.devnull:
            return
        path = Path(os.fsdecode(name)).resolve()
        above = (readable[folder] for folder in (path, *path.parents) if folder in readable)
        if not (path.is_relative_to(own) if writing else next(above, True)):
            raise PermissionError(f"{path} is out of bounds while grading")

    def hook(event: str, arguments: tuple) -> None:
        if event == "open":
            examine(arguments[0], bool(arguments[2] & WRITING))
        elif event in CHANGES:
            for name in arguments[: CHANGES[event]]:
                examine(name, writing=True)
        elif event in REFUSED:
            raise PermissionError("there is no network while grading")

    sys.addaudithook(hook)
