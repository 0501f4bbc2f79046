"""Restricts a worker's access to files, the network and signals. See docs/isolation.md."""

import os
import signal
import struct
import sys
from contextlib import suppress
from pathlib import Path

from course_tools.sandbox.confinement import landlock, seccomp
from course_tools.sandbox.confinement.audit_hook import install_audit_hook
from course_tools.sandbox.confinement.readable import carve, library_roots, private_roots
from course_tools.sandbox.messages import Setting

MB = 1 << 20
PR_SET_NO_NEW_PRIVS = 38
CAPABILITIES_VERSION, CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2
MOST_OPEN_FILES = 256


def unconfined() -> str:
    """A sentence on what this system does not confine, or nothing."""
    files, calls = landlock.abi() > 0, seccomp.is_available()
    gaps = {
        "reading or changing your files": not files,
        "emptying your files": files and not calls and landlock.abi() < landlock.TRUNCATE_ABI,
        "changing your files' permissions": files and not calls,
        "using the network": not calls,
        "signalling other programs": not calls and landlock.abi() < landlock.SIGNALS_ABI,
        "leaving a process running": not calls,
    }
    *others, last = [gap for gap, is_open in gaps.items() if is_open] or [""]
    listed = f"{', '.join(others)} or {last}" if others else last
    return listed and (
        f"This system cannot stop students' code from {listed}; "
        "for work that you do not trust, grade on a recent Linux or in a virtual machine."
    )


def die_with_parent() -> None:
    landlock.libc().prctl(seccomp.PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


class Confinement:
    """Worked out once, in the warm process, and applied in each worker."""

    def __init__(self, setting: Setting) -> None:
        self.limits = setting.limits
        self.libraries = library_roots()
        self.private = private_roots(setting.private)
        self.scratch = Path(setting.scratch)
        self.roots = [str(root) for root in self.libraries]
        if landlock.abi():
            self.shared = landlock.Ruleset()
            for root in self.libraries:
                for path, whole in carve(root, self.private):
                    self.shared.allow(str(path), landlock.READ if whole else landlock.READ_DIR)
            self.shared.allow(os.devnull, landlock.WRITE)
            self.shared.allow(setting.scratch, landlock.WRITE)
        if seccomp.is_available() and seccomp.can_ask():
            seccomp.program(seccomp.ASK, None)
        self.measure()

    def measure(self) -> None:
        """Note the memory that the libraries hold, which does not count against the notebook."""
        self.held = 0
        with suppress(OSError):
            self.held = int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf(
                "SC_PAGE_SIZE"
            )

    def apply(self, scratch: str, gated: bool) -> list[int]:
        """Confine this process permanently. Return the descriptor on which forks wait, if any."""
        sys.dont_write_bytecode = True
        self._set_limits()
        if sys.platform == "linux":
            landlock.libc().prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            _drop_capabilities()
        if landlock.abi():
            # Two layers, both of which must allow: the shared one knows what is private, and this
            # one which scratch folder is the worker's own.
            own = landlock.Ruleset()
            for root in self.roots:
                own.allow(root, landlock.READ)
            own.allow(os.devnull, landlock.WRITE)
            own.allow(scratch, landlock.WRITE)
            self.shared.enforce()
            own.enforce()
        else:
            install_audit_hook(scratch, self.libraries, [*self.private, self.scratch])
        if not seccomp.is_available():
            return []
        return seccomp.enforce(
            gated, None if landlock.abi() >= landlock.SIGNALS_ABI else os.getpid()
        )

    def _set_limits(self) -> None:
        if sys.platform == "win32":
            return
        import resource

        wanted = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_FSIZE: self.limits.output_mb * MB,
            resource.RLIMIT_NOFILE: MOST_OPEN_FILES,
        }
        if self.held:  # elsewhere memory is only watched, by the coordinator
            wanted[resource.RLIMIT_DATA] = self.held + self.limits.memory_mb * MB
        for kind, most in wanted.items():
            with suppress(ValueError, OverflowError):  # the system's own limit is lower already
                resource.setrlimit(kind, (most, most))


def _drop_capabilities() -> None:
    """Root keeps only the right to read what others own, since Python may be installed by them."""
    header = struct.pack("Ii", CAPABILITIES_VERSION, 0)
    for kept in (CAP_DAC_READ_SEARCH, 0):
        if landlock.libc().capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)) == 0:
            return
