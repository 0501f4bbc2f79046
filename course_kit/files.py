"""Reading and writing files. Each job is left to a library, and is done only here.

The libraries are imported when they are needed, because `course count` starts in a few hundredths
of a second.
"""

import codecs
import errno
import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from course_lib.errors import CourseError

if TYPE_CHECKING:
    from pathlib import Path

WESTERN = "cp1252"  # what Windows and Excel write in English and most of western Europe

_KINDS = {
    "a PDF": "pdf",
    "an image": "png jpg gif heic webp",
    "a zip or an Office document": "zip docx xlsx pptx odt ods odp",
    "an Office document": "doc xls ppt",
    "a rich text document": "rtf",
    "a RAR archive": "rar",
    "a 7z archive": "7z",
    "a gzip archive": "gz",
}


def guess_encoding(data: bytes) -> str | None:
    """The form of Unicode that the data is in, or else chardet's guess. None if it is not text."""
    # chardet is not asked about Unicode: it takes a text that starts with "BMW" for a bitmap, and
    # can swap the byte order of UTF-16. This call reads the first bytes of any text, not only JSON.
    unicode = json.detect_encoding(data)
    with suppress(UnicodeError):
        if "\0" not in data.decode(unicode).rstrip("\0"):
            return unicode
    import chardet

    if not hasattr(chardet, "EncodingEra"):  # Colab's own, loaded before the course was installed
        raise CourseError("This file is not UTF-8. Save it as that, or restart the session first.")
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data),
        prefer_superset=True,
        no_match_encoding=WESTERN,
    )["encoding"]
    return found and codec_name(found)


def codec_name(encoding: str) -> str:
    """Python's usual name for a text encoding."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise CourseError(f"There is no text encoding called {encoding!r}.") from None
    return codecs.lookup(encoding).name


def decode(
    data: bytes, name: object, encoding: str | None = None, errors: str = "strict"
) -> tuple[str, str]:
    """The text of the file called `name`, and the encoding that it was read in."""
    encoding = codec_name(encoding) if encoding else guess_encoding(data)
    if encoding is None:
        raise CourseError(f"{name} holds binary data, not plain text.")
    try:
        return data.decode(encoding, errors).removeprefix("\ufeff"), encoding
    except UnicodeError:
        raise CourseError(f"{name} is not in the encoding {encoding}.") from None


def is_assumed(encoding: str | None) -> bool:
    """Whether a guess could be wrong. Unicode shows itself, but old code pages look alike."""
    return not (encoding or "").startswith(("utf", "ascii"))


def assumed_encoding(name: object, encoding: str | None, option: str = "--encoding") -> str:
    """What to tell the user about a guess that could be wrong."""
    return (
        f"{name} is not UTF-8, so its encoding was assumed to be {encoding}. "
        f"If any of its letters look wrong, name the right encoding with {option}."
    )


def document_kind(data: bytes) -> str:
    """What a file that is often taken for text really is, such as "a PDF"; or nothing."""
    import filetype

    extension = filetype.guess_extension(data) if data else None
    return next((kind for kind, known in _KINDS.items() if extension in known.split()), "")


def picture_type(data: bytes) -> str:
    """The media type of a picture that a browser shows without running anything; or nothing."""
    import filetype

    found = filetype.guess_mime(data) if data else None
    return found if found in ("image/png", "image/jpeg", "image/gif", "image/webp") else ""


def write_atomically(path: "Path", data: bytes) -> None:
    """Write a file so that a reader finds the old one or the new one, and never half of either."""
    from boltons.fileutils import atomic_save

    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = f".{path.name}.{os.getpid()}.partial"
    try:
        with atomic_save(str(path), part_file=hidden, overwrite_part=True) as file:
            file.write(data)
    except OSError as error:
        if error.errno is None:  # on Windows, boltons gives no cause when Excel holds the file
            why = "This file is read-only, or open in another program"
            raise PermissionError(errno.EACCES, why, str(path)) from error
        raise
