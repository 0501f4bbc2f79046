"""What a student has practised and missed, in a file that outlasts the kernel."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from course_kit.files import write_atomically
from course_kit.stored import read_stored
from course_lib.errors import CourseError

FILE = "practice-history.json"
VERSION = 1


class Tally(msgspec.Struct):
    """How one family has gone."""

    tried: int = 0
    right: int = 0  # with no wrong answer on the way
    missed: bool = False  # the last time
    mistakes: list[str] = []  # the ids of those made the last time
    turn: int = 0  # of the last time, counted over all families


class Stored(msgspec.Struct):
    version: int
    families: dict[str, Tally]


class History:
    """The file is read before each change, since several notebooks may share it.

    If it cannot be used, practice goes on in memory, the file is left alone, and `problem` says so.
    """

    def __init__(self) -> None:
        here = Path.cwd()
        is_inside = here.name in ("notebooks", "exercises", "solutions")
        self.path = (here.parent if is_inside else here) / FILE
        self.tallies: dict[str, Tally] = {}
        self.problem = ""
        self.read()

    def of(self, family: str) -> Tally:
        return self.tallies.get(family, Tally())

    def read(self) -> None:
        if self.problem:
            return
        try:
            advice = "Delete it to start a new one."
            self.tallies = read_stored(self.path, Stored, VERSION, advice).families
        except FileNotFoundError:
            self.tallies = {}
        except OSError as error:
            self._give_up(f"{self.path} cannot be read: {error.strerror}.")
        except CourseError as error:
            self._give_up(str(error))

    def record(self, family: str, missed: bool, mistakes: Iterable[str], is_new: bool) -> None:
        """`is_new` is false when more is learnt about a question that is already recorded."""
        self.read()
        old = self.of(family)
        turn = 1 + max((tally.turn for tally in self.tallies.values()), default=0)
        self.tallies[family] = Tally(
            old.tried + is_new, old.right + (not missed), missed, sorted(mistakes), turn
        )
        if not self.problem:
            data = msgspec.json.encode(Stored(VERSION, self.tallies))
            try:
                write_atomically(self.path, msgspec.json.format(data))
            except OSError as error:
                self._give_up(f"{self.path} cannot be written: {error.strerror}.")

    def _give_up(self, cause: str) -> None:
        self.problem = f"{cause} You can still practise, but your results are not saved."
