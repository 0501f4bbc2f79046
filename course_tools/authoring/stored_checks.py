"""Writes keys to `exercises/checks/`, and compares them with what is there."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from course_kit.checking.data.compare import same
from course_kit.checking.data.keys import Key, Sheet
from course_kit.checking.data.plain import Array, Entries, unpack
from course_kit.checking.store import checks_folder, read
from course_lib.errors import CourseError


def write(sheet: Sheet, keys: list[Key]) -> None:
    """Rewrite only what is stale, so that another CPU's rounding changes no file."""
    for path, data in _outdated(sheet, keys).items():
        if data is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(msgspec.json.encode(data) + b"\n")


def stale(sheet: Sheet, keys: list[Key]) -> list[str]:
    return [
        f"exercises/checks/{path.relative_to(checks_folder()).as_posix()} is "
        + ("left over." if data is None else "stale." if path.exists() else "missing.")
        for path, data in _outdated(sheet, keys).items()
    ]


def stored_key(sheet: str, name: str) -> Key | None:
    try:
        return read(checks_folder() / sheet / f"{name}.json", Key)
    except CourseError:
        return None


def _outdated(sheet: Sheet, keys: list[Key]) -> dict[Path, Key | Sheet | None]:
    """Each file that is not as it should be, with what it should hold."""
    folder = checks_folder() / sheet.name
    wanted: dict[Path, Any] = dict.fromkeys(folder.glob("*.json"))
    wanted |= {folder / f"{key.name}.json": replace(key, guide="") for key in keys}
    wanted[folder.with_suffix(".json")] = sheet
    return {path: data for path, data in wanted.items() if data is None or not _holds(path, data)}


def _holds(path: Path, data: Any) -> bool:
    try:
        return equivalent(read(path, type(data)), data)
    except CourseError:
        return False


def equivalent(stored: Any, fresh: Any) -> bool:
    """Equal but for rounding, which differs between machines."""
    if isinstance(stored, Array) and isinstance(fresh, Array):
        if stored.shape:
            return same(stored.numpy(), fresh.numpy(), 1e-4)
        return same(stored.numpy().item(), fresh.numpy().item(), 1e-5)
    if isinstance(stored, Entries) and isinstance(fresh, Entries):
        # Whole, since a gradient that is zero on paper is other noise on each machine.
        return same(unpack(stored), unpack(fresh), 1e-4)
    if isinstance(fresh, msgspec.Struct):
        return type(stored) is type(fresh) and equivalent(astuple(stored), astuple(fresh))
    if isinstance(stored, dict) and isinstance(fresh, dict):
        return equivalent(list(stored.items()), list(fresh.items()))
    if isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        return len(stored) == len(fresh) and all(map(equivalent, stored, fresh))
    return bool(stored == fresh)
