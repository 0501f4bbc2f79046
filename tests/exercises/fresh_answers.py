"""Reads the model-labelled answers in `fresh/SET/NN_topic.txt`. See docs/testing.md."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.exercises.answers import SHEETS, grade

FOLDER = Path(__file__).parent / "fresh"
HEADER = re.compile(r"(\w+) (right|wrong)(?: \[([^]]+)\])?: (.+)")


@dataclass(frozen=True)
class Answer:
    place: str
    sheet: str
    name: str
    right: bool
    told: str | None  # as `told` gives it today; the note says what is true
    note: str
    source: str

    def graded(self, key):
        return grade(key, self.source)


def told(result):
    """A result's mistakes or, where it names none, its first wrong step."""
    return ", ".join(result.mistakes) or (result.step and f"at {result.step}")


def answers(which="*"):
    found = []
    for path in sorted(FOLDER.glob(f"{which}/*.txt")):
        if path.stem in SHEETS:
            found += _read(path)
    return found


def _read(path):
    text = path.read_text(encoding="utf-8")
    for cell in re.finditer(r"^# %% (.*)\n((?:(?!# %% ).*\n?)*)", text, re.MULTILINE):
        line = text.count("\n", 0, cell.start()) + 1
        place = f"{path.parent.name}/{path.name}:{line}"
        header = HEADER.fullmatch(cell[1])
        if header is None:
            raise ValueError(f"{place} should read `# %% NAME right: note` or `... wrong: note`.")
        name, label, was_told, note = header.groups()
        yield Answer(place, path.stem, name, label == "right", was_told, note, cell[2])
