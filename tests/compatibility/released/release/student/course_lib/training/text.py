"""Where a training text comes from: Python itself, a file, or a download."""

import hashlib
import re
import unicodedata
from http.client import HTTPException
from os import PathLike
from pathlib import Path
from urllib.request import urlopen

from platformdirs import user_cache_path

from course_lib.encoding import guess_encoding
from course_lib.errors import CourseError
from course_lib.training._files import write_atomically

SHAKESPEARE_URL = (
    "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"
)
SHAKESPEARE_SHA256 = "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"
_DOWNLOAD_LIMIT = 2_000_000  # bytes; the real file has 1,115,394

# Control characters other than tab, newline, form feed and escape, which texts do hold.
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def tidy(text: str) -> str:
    """One spelling of line ends and accents, so that how a text was saved changes no token."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def default_text() -> str:
    """The language reference behind Python's `help()`. It differs between Python versions."""
    from pydoc_data.topics import topics

    # Some topics are whole chapters that contain others. Left in, the repeats would put
    # training text into the validation text.
    paragraphs = (part.strip("\n") for text in topics.values() for part in text.split("\n\n"))
    return "\n\n".join(dict.fromkeys(filter(None, paragraphs))) + "\n"


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """The text of a file. Its encoding is detected unless one is given."""
    return read_with_encoding(Path(path), encoding)[0]


def read_with_encoding(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """The text of a file, and the encoding that it was read in."""
    if path.is_dir():
        raise CourseError(f"{path} is a folder, and training needs one text file.")
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise CourseError(f"There is no file {path}.") from None
    binary = CourseError(f"{path} holds binary data, not plain text: save it as a .txt file.")
    encoding = encoding or guess_encoding(data)
    if encoding is None:
        raise binary
    try:
        text = tidy(data.decode(encoding))
    except LookupError:
        raise CourseError(f"There is no text encoding called {encoding!r}.") from None
    except UnicodeError:
        raise CourseError(f"{path} is not in the encoding {encoding}.") from None
    if not text.strip():
        raise CourseError(f"{path} is empty, so there is nothing to learn from.")
    if text.startswith("%PDF-") or len(_CONTROLS.findall(text)) > len(text) / 100:
        raise binary
    return text, encoding


def tiny_shakespeare() -> str:
    """A megabyte of Shakespeare's plays, downloaded once and checked whenever it is read."""
    kept = user_cache_path("transformer-course") / "tinyshakespeare.txt"
    if kept.is_file() and _is_shakespeare(data := kept.read_bytes()):
        return data.decode()
    try:
        with urlopen(SHAKESPEARE_URL, timeout=30) as response:
            data = response.read(_DOWNLOAD_LIMIT)
    except (OSError, HTTPException) as error:
        raise CourseError(
            f"Tiny Shakespeare could not be downloaded ({getattr(error, 'reason', error)}): "
            f"save {SHAKESPEARE_URL} as {kept}, or train on another text."
        ) from None
    if not _is_shakespeare(data):
        raise CourseError(
            f"What came from {SHAKESPEARE_URL} does not have Tiny Shakespeare's checksum, "
            "so it was not used."
        )
    write_atomically(kept, data)
    return data.decode()


def _is_shakespeare(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == SHAKESPEARE_SHA256
