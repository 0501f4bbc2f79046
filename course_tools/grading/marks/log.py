"""The marks of a grade folder, as a log in SQLite: who gave what, when, and to which answer.

Nothing in it is ever changed or deleted. Spreadsheets and the marking page are views of it.
"""

import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from course_kit.stored import require_known_version
from course_lib.errors import CourseError
from course_tools.grading.records import FLAG, Item, Mark, Place
from course_tools.grading.wording import number

VERSION = 2
ADOPTED = "adopted"  # names the view of a marks.csv that is older than its log
_TABLES = (
    """entries (id INTEGER PRIMARY KEY, at, who, view, disputed,
                student, exercise, points, comment, answer, sheets, out_of, encoding)""",
    "views (id INTEGER PRIMARY KEY, name, head, sheets)",
    "merged (name PRIMARY KEY, digest)",
    "items (id INTEGER PRIMARY KEY, at, who, exercise, item, text, worth, removed)",
    "markers (id INTEGER PRIMARY KEY, exercise, who, has_share)",
    "received (change PRIMARY KEY, revision)",
)
_ADDED_IN_2 = ("ticks DEFAULT ''", "on_page DEFAULT 0")  # to `entries`
PATIENCE = 60  # seconds to wait for another program that is writing to the log


class View(NamedTuple):
    """The state in which a spreadsheet was written."""

    id: int = 0
    name: str = ""  # what its rows carry; random, so that another folder's is not taken for it
    head: int = 0  # the last entry that it shows
    sheets: tuple[str, ...] = ()  # the worksheets that were due


class Entry(NamedTuple):
    id: int
    who: str
    view: int  # the one that the marker was looking at
    disputed: bool  # it contradicts a mark that this marker had not seen, and does not count
    mark: Mark
    on_page: bool = False  # then `who` is a marker's name, and otherwise a file's

    @property
    def score(self) -> list[str] | float | None:
        """What the marker chose. It stays the same when an item's worth is changed."""
        return self.mark.ticks or self.mark.points


@contextmanager
def open_log(path: Path) -> Iterator["MarkLog"]:
    try:
        database = sqlite3.connect(path, PATIENCE, isolation_level=None, check_same_thread=False)
        with closing(database):
            yield MarkLog(database, path.name)
    except sqlite3.DatabaseError as error:
        raise CourseError(
            f"{path} cannot be used: {error}. If it is damaged, move it away and grade again; the "
            "marks are then taken from results.json and marks.csv."
        ) from None


class MarkLog:
    """Holds the log in memory. Each transaction begins with what other programs have added."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self.database = database
        database.execute("BEGIN IMMEDIATE")
        with database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            require_known_version(name, version, VERSION)
            for table in _TABLES:
                database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            for column in _ADDED_IN_2 if version < 2 else ():
                database.execute(f"ALTER TABLE entries ADD COLUMN {column}")
            database.execute(f"PRAGMA user_version = {VERSION}")
        self._forget()
        self.catch_up()

    def _forget(self) -> None:
        self.entries: list[Entry] = []
        self.history: dict[Place, list[Entry]] = defaultdict(list)
        self.views: dict[str, View] = {}
        self.head = 0

    def catch_up(self) -> None:
        rows = self.database.execute("SELECT * FROM entries WHERE id > ? ORDER BY id", [self.head])
        for id, _, who, view, disputed, *given, sheets, out_of, encoding, ticks, on_page in rows:
            mark = Mark(*given)
            mark.sheets, mark.ticks = sheets.split(), ticks.split()
            mark.out_of, mark.encoding = out_of, encoding
            self._remember(Entry(id, who, view, bool(disputed), mark, bool(on_page)))
        rows = self.database.execute(
            "SELECT * FROM views WHERE id > ? ORDER BY id", [self.last_view.id]
        )
        for id, name, head, sheets in rows:
            self.views[name] = View(id, name, head, (*sheets.split(),))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is set within it is stored, or none of it."""
        self.database.execute("BEGIN IMMEDIATE")
        try:
            with self.database:
                self.catch_up()
                yield
        except BaseException:
            self._forget()  # what was not stored; the next transaction reads the rest again
            raise

    def set(
        self, mark: Mark, who: str, view: int = 0, *, disputed: bool = False, on_page: bool = False
    ) -> None:
        """The one way to give, change or take back a mark."""
        given = mark.student, mark.exercise, mark.points, mark.comment, mark.answer
        more = " ".join(mark.sheets), mark.out_of, mark.encoding, " ".join(mark.ticks), on_page
        id = self._add("entries", _now(), who, view, disputed, *given, *more)
        self._remember(Entry(id, who, view, disputed, replace(mark, conflict=""), on_page))

    def _add(self, table: str, *row: object) -> int:
        added = self.database.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(row)})", row)
        return added.lastrowid or 0

    def _remember(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.history[entry.mark.place].append(entry)
        self.head = entry.id

    def standing(self, place: Place, head: int | None = None) -> list[Entry]:
        """The entry that counts, now or as of `head`, and after it any that dispute it."""
        entries = [e for e in self.history.get(place, ()) if head is None or e.id <= head]
        counting = [at for at, entry in enumerate(entries) if not entry.disputed]
        return entries[counting[-1] if counting else 0 :]

    def mark(self, place: Place, head: int | None = None) -> Mark:
        entries = self.standing(place, head)
        if not entries:
            return Mark(*place, None)
        offers = (
            f"{number(entry.mark.points) or 'no points'} {'from' if entry.on_page else 'in'} "
            + "another copy of " * (at > 0 and entry.who == entries[0].who and not entry.on_page)
            + entry.who
            for at, entry in enumerate(entries)
            if not (entry.on_page and any(later.who == entry.who for later in entries[at + 1 :]))
        )
        conflict = " and ".join(dict.fromkeys(offers)) if entries[-1].disputed else ""
        counting = replace(entries[0].mark, comment=entries[-1].mark.comment, conflict=conflict)
        return replace(counting, encoding=entries[-1].mark.encoding)

    def marks(self) -> list[Mark]:
        places = (place for place in self.history if not place[1].startswith(FLAG))
        return [mark for place in places if not (mark := self.mark(place)).is_blank]

    @property
    def last_view(self) -> View:
        return next(reversed(self.views.values()), View())

    def view_of(self, sheets: tuple[str, ...], name: str = "") -> View:
        """The name for a spreadsheet that shows the log as it is now."""
        last = self.last_view
        if last.name not in ("", ADOPTED) and (last.head, last.sheets) == (self.head, sheets):
            return last
        view = View(last.id + 1, name or secrets.token_hex(4), self.head, sheets)
        self.database.execute(
            "INSERT INTO views VALUES (?, ?, ?, ?)", (*view[:3], " ".join(sheets))
        )
        self.views[view.name] = view
        return view

    def has_merged(self, name: str, digest: str) -> bool:
        """Whether this is what the file held when it was last merged."""
        found = self.database.execute("SELECT digest FROM merged WHERE name = ?", [name])
        return found.fetchone() == (digest,)

    def note_merged(self, name: str, digest: str) -> None:
        self.database.execute("INSERT OR REPLACE INTO merged VALUES (?, ?)", [name, digest])

    def rubrics(self) -> dict[str, list[Item]]:
        """The items as they are now, removed ones included, by exercise."""
        rubrics: dict[str, dict[str, Item]] = defaultdict(dict)
        rows = self.database.execute("SELECT * FROM items ORDER BY id")
        for _, _, _, exercise, id, text, worth, removed in rows:
            rubrics[exercise][id] = Item(id, text, worth, bool(removed))
        return {exercise: list(items.values()) for exercise, items in rubrics.items()}

    def set_item(self, exercise: str, item: Item, who: str) -> None:
        self._add("items", _now(), who, exercise, item.id, item.text, item.worth, item.removed)

    def markers(self) -> dict[str, list[str]]:
        """Those who have a share of each question, in the order in which they took it."""
        markers: dict[str, list[str]] = defaultdict(list)
        for _, exercise, who, has_share in self.database.execute(
            "SELECT * FROM markers ORDER BY id"
        ):
            markers[exercise] = [name for name in markers[exercise] if name != who]
            markers[exercise] += [who] * has_share
        return dict(markers)

    def set_share(self, exercise: str, who: str, has_share: bool) -> None:
        if has_share != (who in self.markers().get(exercise, ())):
            self._add("markers", exercise, who, has_share)

    def has_received(self, change: str, revision: int) -> bool:
        """A page that heard no reply sends its change again."""
        query = "SELECT 1 FROM received WHERE change = ? AND revision >= ?"
        return bool(self.database.execute(query, [change, revision]).fetchone())

    def note_received(self, change: str, revision: int) -> None:
        self.database.execute("INSERT OR REPLACE INTO received VALUES (?, ?)", [change, revision])


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
