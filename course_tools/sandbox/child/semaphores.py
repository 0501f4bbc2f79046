"""Lets `multiprocessing` work in a confined worker.

Its locks are files in /dev/shm, which all programs share and a worker may not touch. These live
in memory that only the worker and its own forks can see.
"""

import _multiprocessing
import ctypes
import mmap
import os

_REAL = _multiprocessing.SemLock
_PAGES: list[mmap.mmap] = []  # kept for as long as the worker lives
CORES = 2  # what `Pool()` takes, so that a large machine does not pass the limit on processes


def _unnamed(kind: int, value: int, most: int, name: str, unlink: bool) -> object:
    _PAGES.append(page := mmap.mmap(-1, mmap.PAGESIZE))
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
    return _REAL._rebuild(address, kind, most, None)


def install() -> None:
    import multiprocessing

    vars(_unnamed)["SEM_VALUE_MAX"] = _REAL.SEM_VALUE_MAX
    vars(_multiprocessing)["SemLock"] = _unnamed
    vars(os).update(cpu_count=lambda: CORES, process_cpu_count=lambda: CORES)
    multiprocessing.set_start_method("fork", force=True)
