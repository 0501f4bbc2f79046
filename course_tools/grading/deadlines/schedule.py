"""Applies the deadline's options to a class, and gives each worksheet its clock."""

import difflib
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading.deadlines.lateness import Clock
from course_tools.grading.deadlines.lists import read_days, read_extensions
from course_tools.grading.deadlines.terms import (
    NONE,
    Deadline,
    DeadlineOptions,
    read_minutes,
    read_percent,
)
from course_tools.grading.deadlines.times import Time, find_zone, is_day_first, own_zone, read_time
from course_tools.grading.intake.archives import digest_of, has_changed
from course_tools.grading.intake.names import Names
from course_tools.grading.intake.owners import Flag
from course_tools.grading.intake.roster import Match
from course_tools.grading.intake.submissions import Attempt, Submission
from course_tools.grading.lms.moodle_dates import Dates
from course_tools.grading.spreadsheet import fold
from course_tools.grading.state import Class
from course_tools.grading.wording import Say, counted, listed, number


@dataclass
class Schedule:
    state: Class
    say: Say
    current: Deadline = field(default_factory=Deadline)  # the one that the options change
    days: list[tuple[str, float]] | None = None  # if --late-days was given in this run
    flags: dict[str, list[Flag]] = field(default_factory=dict)  # by submission

    def change(self, options: DeadlineOptions, encoding: str | None) -> None:
        """The options are for the worksheets that have no deadline yet, or else for the last."""
        calendar, due = self.state.calendar, self.state.graded_sheets
        own = [each for each in calendar.deadlines if not each.sheets or {*each.sheets} & {*due}]
        self.current = own[-1] if own else self.current
        if all(option is None for option in astuple(options)):
            return
        self._set_zone(options)
        taken = {sheet for each in calendar.deadlines for sheet in each.sheets}
        free = [sheet for sheet in due if sheet not in taken]
        begins = any(fold(str(each or NONE)) != NONE for each in (options.due, options.late_days))
        if not own or (free and begins and self.current.sheets):
            last = calendar.deadlines[-1] if calendar.deadlines else Deadline()
            self.current = Deadline(percent=last.percent, grace=last.grace)
            calendar.deadlines.append(self.current)
        deadline = self.current
        deadline.sheets = deadline.sheets or free
        if options.due is not None:
            is_undone = fold(options.due) == NONE
            deadline.due = None if is_undone else read_time(options.due, calendar.zone)
        if options.late_percent is not None:
            deadline.percent = read_percent(options.late_percent)
        if options.grace is not None:
            deadline.grace = read_minutes(options.grace)
        if path := options.extensions:
            deadline.extensions, deadline.extensions_file = [], ""
            if str(path) != NONE:
                deadline.extensions = read_extensions(path, encoding, calendar.zone, self.say)
                deadline.extensions_file = path.name
                if not deadline.due:
                    raise CourseError("--extensions needs the class's own deadline; give --due.")
        if path := options.late_days:
            self.days = [] if str(path) == NONE else read_days(path, encoding, self.say)
            deadline.days_file = "" if str(path) == NONE else path.name
        for option, path in (
            ("--extensions", options.extensions),
            ("--late-days", options.late_days),
        ):
            if path and str(path) == NONE:
                deadline.sources.pop(option, None)
            elif path:
                deadline.sources[option] = str(path.resolve()), digest_of(path.read_bytes())
        if options.late_percent is not None and deadline.percent and not deadline.is_in_force:
            raise CourseError("--late-percent needs a deadline; give --due, or --late-days.")

    def _set_zone(self, options: DeadlineOptions) -> None:
        calendar, name = self.state.calendar, options.time_zone
        if name is None and not calendar.is_zone_given:
            name = next(iter(re.findall(r"[A-Z][a-z]+/[\w/+-]+", options.due or "")), None)
        if name is not None:
            calendar.is_zone_given = fold(name) != NONE
            calendar.zone = find_zone(name) if calendar.is_zone_given else ""
        calendar.zone = calendar.zone or own_zone()

    def note_times(
        self, dates: dict[str, Dates], matches: dict[str, Match], seen_with: Collection[str]
    ) -> None:
        """Moodle's worksheet has one time for each student: that of their last attempt back then.

        `seen_with` are those whose latest attempt was downloaded together with this export.
        """
        for submission in self.state.submissions:
            own = (dates.get(person.id, Dates()) for person in matches[submission.student].people)
            time = next(filter(None, (each.handed_in for each in own)), "")
            if not time or any(time in attempt.times for attempt in submission.attempts):
                continue
            latest = submission.attempts[-1]
            if not latest.times or submission.student in seen_with:
                latest.times = [*latest.times, time]
            else:
                advice = (
                    f"Moodle now has work from {time}, and this is from {latest.times[0]}. "
                    "Download again, and grade that together with a new export."
                )
                self.flags[submission.student] = [Flag("another time in Moodle", advice)]

    def clocks(self, matches: dict[str, Match], dates: dict[str, Dates]) -> dict[str, Clock]:
        """By worksheet, for those that have a deadline."""
        state, due = self.state, self.state.graded_sheets
        if not state.calendar.deadlines:
            return {}
        names = Names(state.submissions, matches, state.roster.people if state.roster else ())
        if self.days is not None:
            self._note_days(names, self.days)
        clocks: dict[str, Clock] = {}
        for deadline in state.calendar.deadlines:
            deadline.sheets = deadline.sheets or list(due)  # it was given before any was known
            sheets = [sheet for sheet in deadline.sheets if sheet in due]
            if not (sheets and deadline.is_in_force):
                continue
            clock = Clock(deadline, state.calendar)
            clock.day_first = is_day_first(text for each in dates.values() for text in each)
            self.say(self._describe(clock, sheets))
            for option, (path, digest) in deadline.sources.items():
                if has_changed(Path(path), digest):  # it may be next week's by now
                    self.say(
                        f"{Path(path).name} has changed, and still counts as it was. To take the "
                        f"changes, give it to {option} again."
                    )
            if deadline.due:
                self._extend(clock, names)
                if deadline is self.current:
                    self._extend_as_in_moodle(clock, deadline.due, matches, dates)
            clocks |= dict.fromkeys(sheets, clock)
        is_in_force = any(deadline.is_in_force for deadline in state.calendar.deadlines)
        if is_in_force and (free := [sheet for sheet in due if sheet not in clocks]):
            self.say(f"There is no deadline for {listed(free)}. --due gives one.")
        if clocks and any(each.owner.layout == "canvas" for each in state.submissions):
            self.say(
                "Canvas's download has no times, only a LATE mark by Canvas's own due date. Work "
                "without it is taken to be in time. For the rest, the days come from --late-days, "
                "a file with the columns student and days."
            )
        return clocks

    def _describe(self, clock: Clock, sheets: list[str]) -> str:
        deadline, calendar = clock.deadline, clock.calendar
        parts = []
        if deadline.due:
            whose = "" if calendar.is_zone_given else ", as on this computer; see --time-zone"
            parts.append(f"due {clock.words(deadline.due, True)} (times in {calendar.zone}{whose})")
        parts += [f"{counted(deadline.grace, 'minute')} of grace"] * bool(deadline.grace)
        parts.append(
            f"{number(deadline.percent)}% off for each started day"
            if deadline.percent
            else "no penalty until --late-percent gives one"
        )
        if deadline.extensions_file:
            extensions = counted(len(deadline.extensions), "extension")
            parts.append(f"{extensions} from {deadline.extensions_file}")
        if deadline.days_file:
            parts.append(f"days from {deadline.days_file}")
        return f"{listed(sheets)}: {'; '.join(parts)}."

    def _note_days(self, names: Names, days: list[tuple[str, float]]) -> None:
        """They stay with the attempts that there are now, so a later one does not inherit them."""
        file, given = self.current.days_file, dict[str, float]()
        for name, count in days:
            found = names.find(name)
            if len(found) > 1:
                raise CourseError(f"In {file}, {name!r} fits several students; use their ids.")
            if not any(found):
                self.say(f"{file} has {name!r}, but no work of theirs is here{_like(name, names)}.")
            elif given.setdefault(min(found), count) != count:
                raise CourseError(f"{file} gives different days for {min(found)}; keep one row.")
        clock = Clock(self.current, self.state.calendar)
        for submission in self.state.submissions:
            attempts = _attempts_at(submission, self.current.sheets)
            if not file:
                for attempt in attempts:
                    attempt.days = None
                continue
            used = [a for a in attempts for f in a.files if f.digest in submission.use.values()]
            attempt = (used or attempts)[-1]
            is_known = attempt.late or (self.current.due and clock.time_of(submission, attempt))
            attempt.days = given.get(submission.student, None if is_known else 0)
        if file:
            self.say(f"Work with no time and no LATE mark is in time, unless {file} lists it.")

    def _extend(self, clock: Clock, names: Names) -> None:
        file = clock.deadline.extensions_file
        for name, due in clock.deadline.extensions:
            found = names.find(name)
            if len(found) == 1:
                self._grant(clock, min(found), due)
                continue
            problem = "fits several students" if found else "is nobody who is known so far"
            notice = f"In {file}, {name!r} {problem}, so that extension is not used"
            self.say(f"{notice}{'' if found else _like(name, names)}.")
            for student in found or _nearest(name, names):
                flag = Flag("may have an extension", f"{notice}. Write them as in grades.csv.")
                clock.doubts.setdefault(student, []).append(flag)

    def _extend_as_in_moodle(
        self, clock: Clock, due: Time, matches: dict[str, Match], dates: dict[str, Dates]
    ) -> None:
        """Where anyone has an override, Moodle writes a due date in every row."""
        times = {}
        for text in {text for each in dates.values() for text in (each.due, each.extension)}:
            with suppress(CourseError):
                times[text] = read_time(text, clock.calendar.zone, clock.day_first)
        counts = Counter(each.due for each in dates.values())
        ends = {text: clock.end(times[text]) for text in counts if text in times}
        usual = [text for text in ends if ends[text] == clock.end(due)]
        if ends and not usual and "" not in counts:
            usual = [min(ends, key=lambda text: (-counts[text], ends[text]))]
            self.say(f"Most of Moodle's worksheet is due on {usual[0]}. --due counts instead.")
        for student, match in matches.items():
            for own in (dates.get(person.id, Dates()) for person in match.people):
                for text in {own.due, own.extension} - {"", *usual}:
                    if text in times:
                        self._grant(clock, student, times[text])
                    else:
                        advice = f"Moodle's {text!r} could not be read. Export it in English."
                        flag = Flag("may have an extension", advice)
                        clock.doubts.setdefault(student, []).append(flag)

    def _grant(self, clock: Clock, student: str, due: Time) -> None:
        """The latest date counts, and one member's counts for the team."""
        usual = clock.deadline.due or due
        if clock.end(due) < clock.end(usual) and student:
            when = clock.words(due, is_deadline=True)
            self.say(f"The date for {student}, {when}, is before the class's, and is not used.")
        elif clock.end(due) > clock.end(clock.extended.get(student, usual)):
            clock.extended[student] = due


def _attempts_at(submission: Submission, sheets: list[str]) -> list[Attempt]:
    """Those with one of these worksheets, or with none at all, such as a PDF."""
    found = [(a, {sheet for f in a.files for sheet in f.sheets}) for a in submission.attempts]
    own = [attempt for attempt, names in found if names.intersection(sheets)]
    return own or [attempt for attempt, names in found if not names] or [Attempt([])]


def _nearest(name: str, names: Names) -> set[str]:
    keys = difflib.get_close_matches(fold(name), list(names.keys), n=1, cutoff=0.75)
    return {student for key in keys for student in names.keys[key] if student}


def _like(name: str, names: Names) -> str:
    nearest = _nearest(name, names)
    return f"; the nearest name is {listed(sorted(nearest))}" if nearest else ""
