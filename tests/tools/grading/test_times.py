"""Reading times, and counting started days. The expected values were worked out by hand."""

from datetime import datetime

import pytest

from course_lib.errors import CourseError
from course_tools.grading.deadlines.lateness import Clock
from course_tools.grading.deadlines.terms import Calendar, Deadline, read_minutes, read_percent
from course_tools.grading.deadlines.times import find_zone, is_day_first, read_time, stamped_time
from course_tools.grading.intake.owners import Owner, Person
from course_tools.grading.intake.pattern import _stamp
from course_tools.grading.intake.submissions import Attempt, Submission

BERLIN = "Europe/Berlin"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-03-01 23:59", "2026-03-01 23:59"),
        ("2026/3/1 11:59 pm", "2026-03-01 23:59"),
        ("01.03.2026 23:59", "2026-03-01 23:59"),
        ("13/3/26 9:05", "2026-03-13 09:05"),
        ("3/13/2026 11:59:00 PM", "2026-03-13 23:59"),
        ("01-Mar-26 23:59", "2026-03-01 23:59"),
        ("March 1st, 2026 at 5pm", "2026-03-01 17:00"),
        ("2026-03-01T23:59:30Z", "2026-03-01 23:59:30+00:00"),
        ("2026-03-01 23:59:30.000000000 Z", "2026-03-01 23:59:30+00:00"),
        ("2026-03-01 23:59:30.500000 UTC", "2026-03-01 23:59:30.5+00:00"),
        ("2026-03-01 23:59:30.000000000 -08:00", "2026-03-01 23:59:30-08:00"),
        ("2026-03-01 23:59 UTC+2", "2026-03-01 23:59+02:00"),
        ("2026-03-01 23:59 +0530", "2026-03-01 23:59+05:30"),
        ("2026-03-01 23:59 AoE", "2026-03-01 23:59-12:00"),
        ("2026-07-01 23:59 CEST", "2026-07-01 23:59+02:00"),
        ("2026-07-01 23:59 America/New_York", "2026-07-01 23:59-04:00"),
        ("Sunday, 1 March 2026, 12:05 AM", "2026-03-01 00:05"),
        ("Sonntag, 1. März 2026, 23:59", "2026-03-01 23:59"),
        ("Montag, 2. November 2026, 23:59", "2026-11-02 23:59"),
        ("mardi 7 avril 2026, 23:59", "2026-04-07 23:59"),
        ("martes, 7 de abril de 2026, 11:59 p. m.", "2026-04-07 23:59"),
        ("poniedziałek, 2 listopada 2026, 08:00", "2026-11-02 08:00"),
        ("petak, 2. listopada 2026., 08:00", "2026-10-02 08:00"),
        ("воскресенье, 1 марта 2026, 23:59", "2026-03-01 23:59"),
        ("2026年 03月 1日(日曜日) 23:59", "2026-03-01 23:59"),
    ],
)
def test_a_time_is_read(text, meant):
    assert read_time(text, BERLIN).at.isoformat() == datetime.fromisoformat(meant).isoformat()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2026", "may be 3 April or 4 March"),
        ("3-4-26 23:59", "may be 3 April or 4 March"),
        ("2026-03-01 23:59 EST", "which Europe/Berlin does not use"),
        *((text, "not a date with its year") for text in ("4-Mar", "23:59", "46085", "3", "")),
        *((text, "not a date") for text in ("2026-02-30", "March 2026", "Monday, 1 March 2026")),
        *((text, "not a date") for text in ("2026-13-01", "31/31/2026", "2026-03-01 25:00")),
    ],
)
def test_what_is_unclear_is_refused(text, cause):
    with pytest.raises(CourseError, match=cause):
        read_time(text, BERLIN)


def test_other_dates_show_the_order_only_if_they_agree():
    assert is_day_first(["03/04/2026", "13/04/2026"]) is True
    assert is_day_first(["03/04/2026", "04/13/2026", "2026-04-13"]) is False
    assert is_day_first(["13/04/2026", "04/13/2026"]) is is_day_first(["03/04/2026"]) is None
    assert read_time("03/04/2026", BERLIN, False).at == datetime(2026, 3, 4)


@pytest.mark.parametrize(
    ("attempt", "meant", "unit"),
    [
        ("2026-03-01T00:09:59", "2026-03-01 00:09:59", "second"),
        ("20260301000959", "2026-03-01 00:09:59", "second"),
        ("20260301T235900", "2026-03-01 23:59:00", "second"),
        ("20260301-2359", "2026-03-01", "day"),
        ("2026.03.01", "2026-03-01", "day"),
        ("1772409540", "2026-03-01 23:59+00:00", "second"),
    ],
)
def test_the_time_in_a_pattern(attempt, meant, unit):
    time = stamped_time(_stamp(attempt), BERLIN)
    assert (time.at, time.unit) == (datetime.fromisoformat(meant), unit)


def test_the_number_of_an_attempt_is_no_time():
    assert [stamped_time(_stamp(attempt), BERLIN) for attempt in ("2", "2026", "")] == [None] * 3


def lateness(due, handed_in, grace=0):
    clock = Clock(Deadline(due=read_time(due, BERLIN), grace=grace), Calendar(zone=BERLIN))
    attempt = Attempt([], handed_in)
    late, flags = clock.lateness(Submission("ada", Owner(Person("ada")), [attempt]), attempt)
    return late.days, [flag.reason for flag in flags]


@pytest.mark.parametrize(
    ("due", "handed_in", "grace", "days"),
    [
        ("2026-03-01 23:59", "2026-03-01 23:59:59", 0, 0),
        ("2026-03-01 23:59:00", "2026-03-01 23:59:59", 0, 0),
        ("2026-03-01 23:59", "2026-03-02 00:00:00", 0, 1),
        ("2026-03-01 23:59", "2026-03-02 23:59:59", 0, 1),
        ("2026-03-01 23:59", "2026-03-03 00:00:00", 0, 2),
        ("2026-03-01", "2026-03-01 23:59:59", 0, 0),
        ("2026-03-01", "2026-03-02 00:00:00", 0, 1),
        ("2026-03-01 23:59", "2026-03-02 00:14:59", 15, 0),
        ("2026-03-01 23:59", "2026-03-02 00:15:00", 15, 1),
        ("2026-03-01 23:59", "2026-03-03 00:14:00", 15, 1),
        ("2026-03-01 23:59", "2026-03-01 22:59:59 UTC", 0, 0),
        ("2026-03-01 23:59", "2026-03-01 23:00:00 UTC", 0, 1),
        ("2026-07-01 23:59", "2026-07-01 22:00:00 UTC", 0, 1),
        ("2026-03-01 23:59 UTC", "2026-03-02 00:59:00", 0, 0),
        # Berlin's 29 March has 23 hours, and its 25 October has 25.
        ("2026-03-28 23:59", "2026-03-30 00:30:00", 0, 2),
        ("2026-10-24 23:59", "2026-10-25 23:30:00", 0, 1),
        ("2026-03-29 01:50", "2026-03-29 03:00:00", 15, 0),
        ("2026-10-25 02:30", "2026-10-25 01:30:30 UTC", 0, 0),
    ],
)
def test_started_days(due, handed_in, grace, days):
    assert lateness(due, handed_in, grace) == (days, [])


def test_a_time_that_may_be_on_either_side_of_the_deadline_is_flagged():
    assert lateness("2026-03-01 12:00", "2026-03-01") == (0, ["unsure of the time"])
    assert lateness("2026-10-25 00:45 UTC", "2026-10-25 02:30:00") == (0, ["unsure of the time"])


def test_zones_shares_and_lengths():
    assert [find_zone(name) for name in ("europe/berlin", "New York", "utc")] == [
        *(BERLIN, "America/New_York", "UTC")
    ]
    assert [read_percent(text) for text in ("10", "2,5%", "none")] == [10, 2.5, 0]
    assert [read_minutes(text) for text in ("15", "15 min", "1.5h", "none")] == [15, 15, 90, 0]
    for read, text in [(find_zone, "EST"), (read_percent, "101"), (read_minutes, "-1")]:
        with pytest.raises(CourseError, match=repr(text)):
            read(text)
