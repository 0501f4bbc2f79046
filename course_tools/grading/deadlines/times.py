"""Times as people and an LMS write them. What can be read in two ways is refused."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Struct

from course_lib.errors import CourseError
from course_tools.grading.spreadsheet import fold

_ZONE = re.compile(
    r"(?i:(?<=[\dm]) ?\(?(?:(?P<utc>Z|UTC|GMT)|(?P<earth>AoE))\)?)$"
    r"|(?P<clock>:\d\d(?:\.\d+)?(?i: ?[ap]m)?) ?(?:UTC|GMT)? ?"
    r"(?P<sign>[-+−])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?$"
    r"| \(?(?P<name>[A-Z][a-z]+/[\w/+-]+|[A-Z]{2,4}T)\)?$"
)
_NUMERIC = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_LANGUAGES = "ca cs da de el es et fi fr gl hr hu id it lt lv nb nl pl pt ro ru sk sl sv tr uk"


class Time(Struct, frozen=True):
    """As it was written: with or without a zone, and perhaps only to the minute or the day."""

    at: datetime
    unit: Literal["day", "minute", "second"] = "second"

    def span(self, zone: tzinfo) -> tuple[datetime, datetime]:
        """The first and the last instant that it may mean. In autumn, clocks show an hour twice."""
        length = {"day": 86400, "minute": 60, "second": 1}[self.unit]
        start = self.at.replace(microsecond=0, tzinfo=self.at.tzinfo or zone)
        ends = start, start + timedelta(seconds=length - 1)
        instants = [end.replace(fold=which).astimezone(UTC) for end in ends for which in (0, 1)]
        return min(instants), max(instants)


def find_zone(name: str) -> str:
    """An abbreviation is refused, since EST would stay EST in summer."""
    names = {fold(each): each for each in available_timezones() if "/" in each or each == "UTC"}
    text = fold(name).replace(" ", "_")
    found = [each for key, each in names.items() if text in (key, key.rpartition("/")[2])]
    if text not in names and len(found) != 1:
        raise CourseError(
            f"There is no time zone {name!r}. Name a region and a city, such as Europe/Berlin or "
            "America/New_York, or UTC."
        )
    return names.get(text) or found[0]


def own_zone() -> str:
    from tzlocal import get_localzone_name

    with suppress(LookupError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
        return ZoneInfo(get_localzone_name() or "UTC").key
    raise CourseError("This computer's time zone is not known; give --time-zone.")


def is_day_first(texts: Iterable[str]) -> bool | None:
    """What dates such as 13/04/2026 show about the others in their column, if they agree."""
    found = [(int(m[1]), int(m[3])) for text in texts if (m := _NUMERIC.search(text))]
    shown = {first > 12 for first, second in found if max(first, second) > 12}
    return shown.pop() if len(shown) == 1 else None


@lru_cache(maxsize=8192)
def read_time(text: str, zone: str, day_first: bool | None = None) -> Time:
    """`zone` only says what an abbreviation such as CET may mean."""
    rest = " ".join(unicodedata.normalize("NFKC", text).split()).lstrip("'")
    if written := _ZONE.search(rest):
        rest = rest[: written.start()] + (written["clock"] or "")
    if numeric := _NUMERIC.search(rest):
        rest = rest.replace(numeric[0], _in_order(numeric, text, day_first))
    for spell in (str, _translated):
        with suppress(ValueError, OverflowError, Warning):
            time = _clock_time(spell(rest))
            break
    else:
        raise CourseError(f"{text!r} is not a date with its year; write it as 2026-03-01 23:59.")
    offset = _zone_of(written, time.at, zone, text).utcoffset(time.at) if written else None
    return time if offset is None else Time(time.at.replace(tzinfo=timezone(offset)), time.unit)


def _clock_time(text: str) -> Time:
    """The parser fills in what the text leaves out, so two different defaults show what that is."""
    one, other = (_parse(text, at) for at in (datetime(1904, 1, 1), datetime(1908, 3, 2, 1, 0, 1)))
    if one.date() != other.date() or not 2000 <= one.year < 2100 or one.tzinfo:
        raise ValueError(text)
    if one.hour != other.hour:
        return Time(one, "day")
    return Time(one, "second" if one.second == other.second else "minute")


def _parse(text: str, default: datetime) -> datetime:
    from dateutil.parser import parse

    # It only warns of a zone that it does not know, and passes over a weekday that does not fit.
    with warnings.catch_warnings(action="error"):
        at = parse(text, default=default)
    weekday = re.search(r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)", text)
    if weekday and not f"{at:%a}".lower().startswith(weekday[1].lower()):
        raise ValueError(text)
    return at


def _in_order(numeric: re.Match[str], text: str, day_first: bool | None) -> str:
    first, second, year = int(numeric[1]), int(numeric[3]), 2000 + int(numeric[4]) % 100
    if numeric[2] == "." or first == second or max(first, second) > 12:
        day_first = second <= 12
    elif day_first is None and first and second:
        one, other = date(year, second, first), date(year, first, second)
        raise CourseError(
            f"{text!r} may be {first} {one:%B} or {second} {other:%B}; write {one} or {other}."
        )
    return f"{year}-{second:02}-{first:02}" if day_first else f"{year}-{first:02}-{second:02}"


def _zone_of(written: re.Match[str], at: datetime, zone: str, text: str) -> tzinfo:
    if written["utc"] or written["earth"]:
        return UTC if written["utc"] else timezone(timedelta(hours=-12))
    if written["sign"]:
        offset = timedelta(hours=int(written["hours"]), minutes=int(written["minutes"] or 0))
        return timezone(offset if written["sign"] == "+" else -offset)
    if "/" in written["name"]:
        return ZoneInfo(find_zone(written["name"]))
    if at.replace(tzinfo=ZoneInfo(zone)).tzname() != written["name"]:
        raise CourseError(
            f"{text!r} is in {written['name']}, which {zone} does not use on that day. Leave it "
            "out, and give --time-zone with a name such as America/New_York."
        )
    return ZoneInfo(zone)


def _translated(text: str) -> str:
    """Moodle's form in another language, such as "Sonntag, 1. März 2026, 23:59", in numbers."""
    clock = re.search(r"(\d\d?)(?:[:.h]|時 ?)(\d\d)(?!\d)分?( ?[AaPp]\.? ?[Mm])?\W*$", text)
    if not clock or re.search("午|오후|오전", text):
        raise ValueError(text)
    before, (months, weekdays) = text[: clock.start()], _names()
    numbers = [int(digits) for digits in re.findall(r"\d+", before)]
    words = re.findall(r"[^\W\d_]+", fold(before))
    if re.search("[年년]", before):
        year, month, day = numbers
        dates = [date(year, month, day)]
    else:
        day, year = sorted(numbers)
        named = {number for word in words for number in months.get(word, ())}
        dates = [date(year, month, day) for month in named]
    if len(dates) > 1:  # listopad is November in Polish, and October in Croatian
        dates = [d for d in dates if any(d.weekday() in weekdays.get(w, ()) for w in words)]
    (found,) = dates
    return f"{found} {clock[1]}:{clock[2]} {re.sub(r'[. ]', '', clock[3] or '')}"


@cache
def _names() -> tuple[dict[str, set[int]], dict[str, set[int]]]:
    from babel.dates import get_day_names, get_month_names

    found: tuple[dict[str, set[int]], ...] = defaultdict(set), defaultdict(set)
    for language in _LANGUAGES.split():
        for names, get in zip(found, (get_month_names, get_day_names), strict=True):
            for context in ("format", "stand-alone"):
                for number, name in get("wide", context, language).items():
                    names[fold(name).split()[-1].rpartition("’")[2]].add(number)
    return found[0], found[1]


def stamped_time(stamp: str, zone: str) -> Time | None:
    """The time in an attempt's stamp, which may also be only a number, or a word."""
    numbers = [digits.lstrip("0") or "0" for digits in re.findall(r"\d{20}", stamp)]  # --pattern's
    if len(numbers) == 1 and re.fullmatch(r"1\d{9}(\d{3})?", numbers[0]):
        return Time(datetime.fromtimestamp(int(numbers[0][:10]), UTC))
    if numbers and len(numbers[0]) >= 8:  # its zeros are lost, so 000959 and 0959 look alike
        if len(numbers) > 1 and (len(numbers) > 2 or len(numbers[1]) < 5):
            return stamped_time(numbers[0][:8].zfill(20), zone)
        digits = numbers[0] + "".join(number.zfill(6) for number in numbers[1:])
        numbers = [digits[:4], *re.findall(r"\d\d?", digits[4:])]
    if re.fullmatch(r"\d{4}(-\d\d){5}", stamp):  # Blackboard's
        numbers = stamp.split("-")
    with suppress(CourseError, ValueError):
        if len(numbers) in (3, 5, 6):
            year, month, day, hour, minute, second = [*map(int, numbers), 0, 0, 0][:6]
            at = datetime(year, month, day, hour, minute, second)
            return Time(at, "day" if len(numbers) == 3 else "second") if year >= 2000 else None
        return None if numbers or not stamp else read_time(stamp, zone)
    return None
