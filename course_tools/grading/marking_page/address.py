"""Where a grade folder's marking page is. It is kept, so that open pages outlive a restart."""

import secrets
import socket
from pathlib import Path

import msgspec

from course_kit.files import write_atomically
from course_kit.stored import read_stored

VERSION = 1


class Address(msgspec.Struct):
    version: int
    id: str  # names what a browser stores for this folder
    token: str
    port: int = 0

    @classmethod
    def kept_in(cls, path: Path) -> "Address":
        if path.exists():
            return read_stored(path, cls, VERSION, "Delete it, and a new address is made.")
        return cls(VERSION, secrets.token_hex(4), new_token())

    def keep(self, path: Path) -> None:
        path.touch(mode=0o600)
        write_atomically(path, msgspec.json.encode(self))  # which keeps that mode

    def url(self, host: str) -> str:
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        return f"http://{f'[{name}]' if ':' in name else name}:{self.port}/?token={self.token}"


def new_token() -> str:
    return secrets.token_hex(24)
