"""The one place that finds a lesson or a worksheet by name, and knows where its files are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from course_kit.checking.data.keys import Sheet
from course_kit.checking.store import load_sheets
from course_kit.content import content_root
from course_lib.errors import CourseError


@dataclass(frozen=True)
class Files:
    """Where everything of the lesson `NN_topic` belongs. Not every lesson has every file."""

    name: str
    root: Path = field(default_factory=content_root)

    @property
    def topic(self) -> str:
        return self.name.partition("_")[2]

    @property
    def lesson_source(self) -> Path:
        return self.root / "notebooks" / "src" / f"{self.name}.py"

    @property
    def lesson(self) -> Path:
        return self.root / "notebooks" / f"{self.name}.ipynb"

    @property
    def pictures(self) -> Path:
        return self.root / "course_kit" / "pictures" / f"{self.topic}.py"

    @property
    def sheet_source(self) -> Path:
        return self.root / "solutions" / "src" / f"{self.name}.py"

    @property
    def keys(self) -> Path:
        """A folder with one file for each exercise."""
        return self.root / "solutions" / "keys" / self.name

    @property
    def one_file_key(self) -> Path:
        """All of a sheet's keys together. It is read only if there is no `keys` folder."""
        return self.root / "solutions" / "keys" / f"{self.topic}.py"

    @property
    def worksheet(self) -> Path:
        return self.root / "exercises" / f"{self.name}.ipynb"

    @property
    def solution(self) -> Path:
        return self.root / "solutions" / f"{self.name}.ipynb"


def lesson_names(root: Path | None = None) -> list[str]:
    """Every lesson that has a source, in order."""
    return _source_names(root, "notebooks")


def sheet_names(root: Path | None = None) -> list[str]:
    """Every sheet that has a source, in order, whether or not the manifest lists it."""
    return _source_names(root, "solutions")


def _source_names(root: Path | None, folder: str) -> list[str]:
    return sorted(path.stem for path in (root or content_root()).glob(f"{folder}/src/[0-9]*.py"))


def graded_sheets(words: Sequence[str] = ()) -> list[Sheet]:
    """The built worksheets that the words name; with no words, all of them."""
    sheets = {sheet.name: sheet for sheet in load_sheets() if sheet.graded}
    if not sheets:
        raise CourseError("No worksheet is built yet; run `course build` first.")
    return [sheets[name] for name in (find(words, list(sheets)) if words else sheets)]


def find(words: Sequence[str], names: Sequence[str], kind: str = "worksheet") -> list[str]:
    """The names that the words stand for, in the order of `names`.

    `3`, `03`, `03_multi`, `multi_head_attention` and the path of one of its files all stand for
    `03_multi_head_attention`. One word may list several, as `1,2` does.
    """
    chosen: set[str] = set()
    for text in words:
        for word in [text] if Path(text).is_file() else text.replace(",", " ").split() or [""]:
            # A whole name wins over a longer one that starts with it.
            found = [name for name in names if name.lower() == Path(word).stem.lower()]
            found = found or [name for name in names if _stands_for(word, name.lower())]
            if not found:
                raise CourseError(f"There is no {kind} {word!r}; choose from {', '.join(names)}.")
            chosen.update(found)
    return [name for name in names if name in chosen]


def _stands_for(word: str, name: str) -> bool:
    stem = Path(word).stem.lower()
    number, _, topic = name.partition("_")
    if re.match(r"\d+_", stem):
        return name.startswith(stem)
    return bool(stem) and (stem == topic or stem.zfill(2) == number)
