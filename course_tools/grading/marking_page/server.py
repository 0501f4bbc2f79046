"""Serves a grade folder's marking page until it is stopped."""

import logging
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from waitress.server import create_server

from course_lib.errors import CourseError
from course_tools.grading.folder import GradeFolder
from course_tools.grading.marking_page.address import Address, new_token
from course_tools.grading.marking_page.app import create_app
from course_tools.grading.marking_page.desk import Desk
from course_tools.grading.marking_page.publisher import Publisher
from course_tools.grading.marks.log import open_log

LARGEST_REQUEST = 16 << 20


def serve(
    path: Path, host: str, port: int | None, renew_token: bool, ready: Callable[[str], None]
) -> str:
    """`ready` is given the address. Returns what kept the last marks from the upload, if any."""
    folder = GradeFolder(path)
    if not (folder.state / "class.json").is_file():
        raise CourseError(f"Nothing has been graded into {path} yet; run `course grade` first.")
    with folder.being_marked():
        address = Address.kept_in(kept := folder.state / "marking.json")
        listener = _listen(host, address.port if port is None else port)
        address.port = listener.getsockname()[1]
        address.token = new_token() if renew_token else address.token
        publisher = Publisher(path)
        publisher.publish()  # this upgrades an older folder, and takes in the spreadsheets
        with listener, open_log(path / "marks.sqlite") as log:
            if not log.views:
                raise CourseError(publisher.problem)
            app = create_app(Desk(folder, log, publisher), address, host)
            address.keep(kept)
            logging.getLogger("waitress.queue").setLevel(logging.ERROR)
            server = create_server(
                app, sockets=[listener], threads=8, max_request_body_size=LARGEST_REQUEST
            )
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())
            publisher.start()
            ready(address.url(host))
            server.run()  # until Ctrl+C
            server.close()
        publisher.close()
    return publisher.problem


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise CourseError(
            f"Cannot listen on port {port} of {host}: {cause}. Choose with --port and --host."
        ) from None
