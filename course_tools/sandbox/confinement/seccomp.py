"""A system-call filter for what Landlock leaves open: sockets, files' modes, other processes."""

import ctypes
import errno
import os
import platform
import struct
import sys
from contextlib import suppress
from functools import cache

from course_tools.sandbox.confinement.landlock import libc, system_call

ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # column, audit number

# Each call's number on x86-64 and on 64-bit Arm, where None means that there is no such call.
# fmt: off
DENIED = {
    # The network, and local services.
    "socket": (41, 198), "connect": (42, 203), "bind": (49, 200), "io_uring_setup": (425, 425),
    # Leaving the process group, by which a worker and its children are killed.
    "setsid": (112, 157), "setpgid": (109, 154), "unshare": (272, 97), "setns": (308, 268),
    # Other processes.
    "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438), "pidfd_send_signal": (424, 424), "tkill": (200, 130),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240), "perf_event_open": (298, 241),
    "setpriority": (141, 140), "ioprio_set": (251, 30), "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119), "sched_setattr": (314, 274), "bpf": (321, 280),
    # Changes to files that need no access to their contents.
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "removexattr": (197, 14),
    "lremovexattr": (198, 15), "fremovexattr": (199, 16), "truncate": (76, 45),
    "open_by_handle_at": (304, 265), "fallocate": (285, 47),
    # Stores that outlive a process, or escape its limit on memory.
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195), "semget": (64, 190),
    "semctl": (66, 191), "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188),
    "msgctl": (71, 187), "mq_open": (240, 180), "mq_unlink": (241, 181), "add_key": (248, 217),
    "request_key": (249, 218), "keyctl": (250, 219), "memfd_create": (319, 279),
}
OTHERS = {
    "clone": (56, 220), "clone3": (435, 435), "fork": (57, None), "vfork": (58, None),
    "kill": (62, 129), "tgkill": (234, 131), "prlimit64": (302, 261), "prctl": (157, 167),
    "sched_setaffinity": (203, 122), "socketpair": (53, 199), "fcntl": (72, 25), "ioctl": (16, 29),
    "seccomp": (317, 277), "open": (2, None), "openat": (257, 56), "openat2": (437, 437),
}
# fmt: on
FIRST_UNKNOWN = 463  # later calls are refused as an older kernel would, and so is the x32 ABI

LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
ALLOW, ASK, REFUSE, ABSENT = 0x7FFF0000, 0x7FC00000, 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS
CLONE_THREAD, SOCK_DGRAM_OR_RAW, PR_SET_PDEATHSIG, PR_GET_SECCOMP = 0x10000, 2, 1, 21
O_ACCMODE, O_TRUNC = 3, 0o1000
SET_OWNER = (8, 15)  # fcntl's ways to have signals sent to another process
SET_OWNER_OR_FLAGS = (0x8901, 0x8902, 0x40086602, 0x401C5820)  # ioctl's, and `chattr`
NEW_LISTENER, RECEIVE, REPLY, CONTINUE = 8, 0xC0502100, 0xC0182101, 1

Instruction = tuple[int, int, int, int]  # operation, steps to skip if true and if false, operand


@cache
def is_available() -> bool:
    return (
        sys.platform == "linux"
        and platform.machine() in ARCHITECTURES
        and sys.maxsize > 1 << 32
        and libc().prctl(PR_GET_SECCOMP, 0, 0, 0, 0) >= 0
    )


@cache
def can_ask() -> bool:
    """Whether a call can be held until another process lets it go on, as from Linux 5.5."""
    major, minor = platform.release().split(".")[:2]
    return major.isdigit() and minor.isdigit() and (int(major), int(minor)) >= (5, 5)


def number_of(name: str) -> int | None:
    return (DENIED.get(name) or OTHERS[name])[ARCHITECTURES[platform.machine()][0]]


@cache
def program(new_process: int, may_signal: int | None) -> bytes:
    """The filter. `may_signal` is the one process that signals may go to, or None for any."""
    rules = {name: [_give(REFUSE)] for name in DENIED}
    rules |= {
        "clone3": [_give(ABSENT)],  # its flags cannot be read here; libc falls back on `clone`
        "clone": _by_argument(0, IF_ANY_BIT, [CLONE_THREAD], ALLOW, new_process),
        "open": _only_writers_truncate(1),
        "openat": _only_writers_truncate(2),
        "openat2": [_give(ABSENT)],  # its flags cannot be read here either
        "fork": [_give(new_process)],
        "vfork": [_give(new_process)],
        "prlimit64": _by_argument(0, IF_EQUAL, [0], ALLOW, REFUSE),
        "sched_setaffinity": _by_argument(0, IF_EQUAL, [0], ALLOW, REFUSE),
        "prctl": _by_argument(0, IF_EQUAL, [PR_SET_PDEATHSIG], REFUSE, ALLOW),
        "socketpair": _by_argument(1, IF_ANY_BIT, [SOCK_DGRAM_OR_RAW], REFUSE, ALLOW),
        "fcntl": _by_argument(1, IF_EQUAL, [*SET_OWNER], REFUSE, ALLOW),
        "ioctl": _by_argument(1, IF_EQUAL, [*SET_OWNER_OR_FLAGS], REFUSE, ALLOW),
    }
    if may_signal is not None:
        rules["kill"] = rules["tgkill"] = _by_argument(0, IF_EQUAL, [0, may_signal], ALLOW, REFUSE)
    code = [
        (LOAD, 0, 0, 4),
        (IF_EQUAL, 1, 0, ARCHITECTURES[platform.machine()][1]),
        _give(ABSENT),
        (LOAD, 0, 0, 0),
        (IF_AT_LEAST, 0, 1, FIRST_UNKNOWN),
        _give(ABSENT),
    ]
    numbered = {number: rule for name, rule in rules.items() if (number := number_of(name))}
    code += _search(sorted(numbered.items()))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)


def enforce(gated: bool, may_signal: int | None) -> list[int]:
    """Install the filter. If `gated`, give the descriptor on which new processes wait, if any."""
    if gated and can_ask():
        with suppress(OSError):  # some containers hold the one listener that there can be
            return [_install(program(ASK, may_signal), NEW_LISTENER)]
    _install(program(ALLOW, may_signal), 0)
    return []


def admit(listener: int) -> None:
    """Let one waiting call go on."""
    request = ctypes.create_string_buffer(80)
    if libc().ioctl(listener, ctypes.c_ulong(RECEIVE), request) == 0:
        reply = request.raw[:8] + struct.pack("qiI", 0, 0, CONTINUE)
        libc().ioctl(listener, ctypes.c_ulong(REPLY), reply)


def _install(code: bytes, flags: int) -> int:
    address = ctypes.cast(ctypes.c_char_p(code), ctypes.c_void_p).value
    number = number_of("seccomp")
    if number is None:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    return system_call(number, 1, flags, struct.pack("HP", len(code) // 8, address))


def _search(rules: list[tuple[int, list[Instruction]]]) -> list[Instruction]:
    """A binary search: the kernel tries a new filter on every call's number before it starts."""
    if len(rules) > 6:
        middle = len(rules) // 2
        lower = _search(rules[:middle])
        return [(IF_AT_LEAST, len(lower), 0, rules[middle][0]), *lower, *_search(rules[middle:])]
    tests = [step for number, rule in rules for step in [(IF_EQUAL, 0, len(rule), number), *rule]]
    return [*tests, _give(ALLOW)]


def _give(verdict: int) -> Instruction:
    return (RETURN, 0, 0, verdict)


def _by_argument(
    index: int, test: int, values: list[int], then: int, otherwise: int
) -> list[Instruction]:
    tests = [(test, len(values) - done, 0, value) for done, value in enumerate(values)]
    return [(LOAD, 0, 0, 16 + 8 * index), *tests, _give(otherwise), _give(then)]


def _only_writers_truncate(index: int) -> list[Instruction]:
    """Before its version 3, Landlock lets O_TRUNC empty a file that is not opened for writing."""
    load, *tests = _by_argument(index, IF_EQUAL, [O_TRUNC, O_TRUNC | O_ACCMODE], REFUSE, ALLOW)
    return [load, (AND, 0, 0, O_TRUNC | O_ACCMODE), *tests]
