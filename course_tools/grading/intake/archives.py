"""Lists the files in folders and zips, within limits.

Nothing is ever unpacked to disk, so no name in a zip can write anywhere.
"""

import hashlib
import io
import math
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from course_kit.files import decode, guess_encoding
from course_lib.errors import CourseError
from course_tools.grading.intake.notebook_files import Ungradable

MB = 2**20
WHOLE_CLASS = 20  # a class's zip may hold this many times what one student may hand in
_UTF_8_NAME = 0x800
_SYSTEM_FILES = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "site-packages", "icon\r"}
# What the zipfile module raises for damage of one kind or another.
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class FileLimits(Struct, frozen=True):
    """What one student may hand in. Each default is far above real work."""

    file_mb: float = 200  # one file, saved outputs included
    code_mb: float = 2  # the code in one file
    zip_mb: float = 1000  # all their files, unpacked
    zip_entries: int = 5000
    zip_depth: int = 3  # zips inside zips, the class's own not counted

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if not 0 <= getattr(self, name) < math.inf:
                raise CourseError(f"--max-{name.replace('_', '-')} must be a number, 0 or more.")


class Entry(NamedTuple):
    """A file or, with no `read`, a folder, which may be all that shows a student exists."""

    parts: tuple[str, ...]
    size: int = 0
    modified: float = 0.0
    read: Callable[[], bytes] | None = None

    @property
    def folders(self) -> tuple[str, ...]:
        return self.parts[:-1] if self.read else self.parts


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def has_changed(path: Path, digest: str) -> bool:
    """Since it had this digest. One that is gone, as on another computer, has not."""
    with suppress(OSError):
        return digest_of(path.read_bytes()) != digest
    return False


def stem(name: str) -> str:
    return re.sub(r"(?i)(\.ipynb)?\.[a-z0-9]{1,5}$", "", name) or name


def peek(entry: Entry) -> str:
    """The text of a receipt or a timestamp, which grading can do without."""
    try:
        return decode(entry.read(), "")[0] if entry.read and entry.size < 100_000 else ""
    except (CourseError, OSError):
        return ""


def past_limit(status: str, what: str, flag: str) -> Ungradable:
    return Ungradable(status, f"{what}; --max-{flag} raises the limit.", damaged=True)


@contextmanager
def open_download(path: Path, limits: FileLimits, skip: Path) -> Iterator[list[Entry]]:
    """Everything in a folder, a zip or a single file, but for the folder `skip`."""
    if path.is_dir():
        yield _without_system_files(list(_walk(path.resolve(), skip.resolve())))
    elif not path.is_file():
        raise CourseError(f"There is no folder or zip at {path}.")
    elif path.suffix.lower() == ".zip" or (not path.suffix and zipfile.is_zipfile(path)):
        with _open_zip(path, path.name) as archive:
            entries = zip_entries(archive, ())
            if len(entries) > WHOLE_CLASS * limits.zip_entries:
                raise past_limit("", f"{path.name} has {len(entries):,} entries", "zip-entries")
            size = sum(entry.size for entry in entries if entry.size <= limits.file_mb * MB)
            if size > WHOLE_CLASS * limits.zip_mb * MB:
                raise past_limit("", f"{path.name} unpacks to {size / MB:,.0f} MB", "zip-mb")
            yield _without_system_files(entries)
    else:
        status = path.stat()
        yield [Entry((_tidy(path.name),), status.st_size, status.st_mtime, path.read_bytes)]


class Allowance:
    """What is left of one student's limits as their files and zips are opened."""

    def __init__(self, limits: FileLimits) -> None:
        self.limits = limits
        self.entries = 0
        self.size = 0

    def admit(self, entries: list[Entry], name: str) -> None:
        """Count `entries` by their declared sizes, before a byte of them is read."""
        count = self.entries + len(entries)
        size = self.size + sum(entry.size for entry in entries)
        if count > self.limits.zip_entries:
            raise past_limit("too many files", f"{name} has {count:,} entries", "zip-entries")
        if size > self.limits.zip_mb * MB:
            raise past_limit("too large", f"{name} unpacks to {size / MB:,.1f} MB", "zip-mb")
        self.entries, self.size = count, size

    def read(self, entry: Entry) -> bytes:
        assert entry.read is not None
        name = entry.parts[-1]
        if entry.size > self.limits.file_mb * MB:
            raise past_limit("too large", f"{name} is {entry.size / MB:,.1f} MB", "file-mb")
        try:
            return entry.read()
        except OSError as error:
            sentence = f"{name} cannot be read: {error.strerror}."
            raise Ungradable("unreadable file", sentence, damaged=True) from error

    def unzip(self, entry: Entry, data: bytes, depth: int) -> list[Entry]:
        name = entry.parts[-1]
        if depth >= self.limits.zip_depth:
            raise past_limit("zips nested too deep", f"{name} is zip {depth + 1} down", "zip-depth")
        # Listing a million entries is itself slow and large, so count their headers first.
        if (count := data.count(b"PK\x01\x02")) > self.limits.zip_entries:
            raise past_limit("too many files", f"{name} has {count:,} entries", "zip-entries")
        entries = zip_entries(_open_zip(io.BytesIO(data), name), entry.parts)
        self.admit(entries, name)
        return _without_system_files(entries)


def zip_entries(archive: zipfile.ZipFile, prefix: tuple[str, ...]) -> list[Entry]:
    entries = []
    for info in archive.infolist():
        name = _tidy(_entry_name(info)).replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
        modified = 0.0
        with suppress(ValueError, OverflowError):
            modified = datetime(*info.date_time).timestamp()
        read = None if name.endswith("/") else partial(_unpack, archive, info)
        if parts:
            entries.append(Entry(prefix + parts, info.file_size, modified, read))
    return entries


def _entry_name(info: zipfile.ZipInfo) -> str:
    """zipfile reads a name that is not marked as UTF-8 in cp437, but macOS leaves out the mark."""
    if info.flag_bits & _UTF_8_NAME or info.filename != info.orig_filename.replace(os.sep, "/"):
        return info.filename
    stored = info.filename.encode("cp437")
    return stored.decode() if guess_encoding(stored) == "utf-8" else info.filename


def _open_zip(source: Path | io.BytesIO, name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source)
    except _BROKEN as error:
        sentence = f"{name} is a damaged or unfinished zip."
        raise Ungradable("damaged zip", sentence, damaged=True) from error


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & 1:
        raise Ungradable("zip needs a password", f"{info.filename} is encrypted.", damaged=True)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python cannot bound the memory that the other methods take.
        sentence = f"{info.filename} is not zipped in the usual way (deflate); unpack it first."
        raise Ungradable("unusual zip", sentence, damaged=True)
    try:
        with archive.open(info) as file:
            return file.read(info.file_size + 1)  # an entry that lies about its size fails its CRC
    except _BROKEN as error:
        sentence = f"{info.filename} is damaged inside its zip."
        raise Ungradable("damaged zip", sentence, damaged=True) from error


def _walk(root: Path, skip: Path) -> Iterator[Entry]:
    """Links are followed at the top alone: one further down came out of a student's archive."""
    waiting: list[tuple[str, tuple[str, ...]]] = [(str(root), ())]
    while waiting:
        folder, above = waiting.pop()
        try:
            items = list(os.scandir(folder))
        except OSError as error:
            if not above:
                raise
            yield Entry((*above, "folder"), read=partial(_refuse, error.strerror or "unreadable"))
            continue
        for item in items:
            parts = (*above, _tidy(item.name))
            if item.path == str(skip) or _is_system_file(item.name):
                continue
            if item.is_dir(follow_symlinks=not above):
                yield Entry(parts)
                waiting.append((item.path, parts))
            elif item.is_file(follow_symlinks=not above):
                status = item.stat()
                yield Entry(parts, status.st_size, status.st_mtime, Path(item.path).read_bytes)
            else:
                yield Entry(parts, read=partial(_refuse, "it is a link or a device, not a file"))


def _refuse(reason: str) -> bytes:
    raise OSError(0, reason)


def _tidy(name: str) -> str:
    """One spelling for a name, whichever system saved it, that can always be written out."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES


def _without_system_files(entries: list[Entry]) -> list[Entry]:
    """Drop system and hidden files, but keep their folder, which may be a student's."""
    kept = []
    for entry in entries:
        clean = next((i for i, part in enumerate(entry.parts) if _is_system_file(part)), None)
        if clean is None:
            kept.append(entry)
        elif clean:
            kept.append(Entry(entry.parts[:clean]))
    return sorted(kept, key=lambda entry: entry.parts)
