"""Linux's Landlock, with which a process permanently gives up access to files and signals."""

import ctypes
import os
import stat
import struct
import sys
from functools import cache

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # the same on every architecture

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
REMOVE_DIR, REMOVE_FILE, MAKE_DIR, MAKE_FILE = 1 << 4, 1 << 5, 1 << 7, 1 << 8
REFER, TRUNCATE, IOCTL = 1 << 13, 1 << 14, 1 << 15
READ = EXECUTE | READ_FILE | READ_DIR
WRITE = READ | WRITE_FILE | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_FILE | REFER | TRUNCATE
FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL

TRUNCATE_ABI, NETWORK_ABI, SIGNALS_ABI = 3, 4, 6  # the versions that added them


@cache
def libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def system_call(number: int, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    result = libc().syscall(ctypes.c_long(number), *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@cache
def abi() -> int:
    """The kernel's version of Landlock, or 0."""
    try:
        return system_call(CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


class Ruleset:
    """Denies all that this kernel can deny, except what is then allowed."""

    def __init__(self) -> None:
        self.known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi(), 16)) - 1
        network = 0b11 if abi() >= NETWORK_ABI else 0  # binding and connecting over TCP
        scopes = 0b11 if abi() >= SIGNALS_ABI else 0  # abstract sockets and signals
        attributes = struct.pack("QQQ", self.known, network, scopes)
        self.descriptor = system_call(CREATE_RULESET, attributes, len(attributes), 0)

    def allow(self, path: str, access: int) -> None:
        """Allow `access` to a file, or to all that lies under a folder, if it exists."""
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            return
        try:
            if not stat.S_ISDIR(os.fstat(target).st_mode):
                access &= FOR_FILES
            rule = struct.pack("=Qi", access & self.known, target)
            system_call(ADD_RULE, self.descriptor, 1, rule, 0)
        finally:
            os.close(target)

    def enforce(self) -> None:
        system_call(RESTRICT_SELF, self.descriptor, 0)
        os.close(self.descriptor)
