"""Which files a worker may read: Python, its libraries, course_lib and course_kit."""

import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import course_kit
import course_lib
import course_tools
from course_kit.content import content_root

SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/nix/store", "/usr/share/zoneinfo", "/etc/ld.so.cache", "/etc/localtime"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),  # for torch
    *("/dev/zero", "/dev/random", "/dev/urandom"),
)


def library_roots() -> list[Path]:
    paths = [Path(path) for path in SYSTEM]
    for prefix in {sys.prefix, sys.base_prefix}:
        paths += [Path(prefix, name) for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
    paths += [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")]
    # Not all of sys.path: a checkout is on it, and a home folder may be.
    paths += [path for path in map(Path, sys.path) if _holds_libraries(path)]
    paths += [Path(package.__file__ or "").parent for package in (course_lib, course_kit)]
    found = {path.resolve() for path in paths if path.exists()}
    return sorted(path for path in found if found.isdisjoint(path.parents))


def private_roots(private: list[str]) -> list[Path]:
    content = content_root()
    ours = [content / name for name in ("solutions", "exercises", "notebooks", "workspace", ".git")]
    if content.name == "course_content":
        ours = [content]
    return [path.resolve() for path in [*ours, Path(course_tools.__file__).parent]] + [
        Path(path) for path in private
    ]


def carve(root: Path, private: list[Path]) -> Iterator[tuple[Path, bool]]:
    """Paths that cover `root` without the private ones, each with whether it is readable whole.

    Landlock can only allow, so a folder that holds a private one is allowed entry by entry. It is
    itself given, for listing alone, where Python must list it in order to import.
    """
    if root in private:
        return
    if not any(root in path.parents for path in private):
        yield root, True
        return
    if _holds_libraries(root) or (root / "__init__.py").exists() or (root / "os.py").exists():
        yield root, False
    for entry in root.iterdir():
        if not entry.is_symlink():  # access goes by where a link leads
            yield from carve(entry, private)


def _holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or (folder / "numpy").is_dir()
