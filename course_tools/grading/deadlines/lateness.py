"""How late one attempt is. What the download does not show is flagged, and costs nothing."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from course_lib.errors import CourseError
from course_tools.grading.deadlines.terms import Calendar, Deadline
from course_tools.grading.deadlines.times import Time, read_time, stamped_time
from course_tools.grading.intake.owners import Flag
from course_tools.grading.intake.submissions import Attempt, Submission
from course_tools.grading.records import Lateness
from course_tools.grading.wording import listed

_SETTLE = "Nothing was taken off. Give the days, or 0, with --late-days."


@dataclass
class Clock:
    """One deadline, with the later ones that some students have."""

    deadline: Deadline
    calendar: Calendar
    extended: dict[str, Time] = field(default_factory=dict)  # by submission
    doubts: dict[str, list[Flag]] = field(default_factory=dict)  # about their extensions
    day_first: bool | None = None  # in Moodle's worksheet

    def __post_init__(self) -> None:
        self.zone = ZoneInfo(self.calendar.zone)

    def end(self, due: Time) -> datetime:
        """A deadline of 23:59 includes that minute, though a spreadsheet writes it 23:59:00."""
        is_whole = due.unit == "second" and not due.at.second
        return (Time(due.at, "minute") if is_whole else due).span(self.zone)[1]

    def words(self, time: Time, is_deadline: bool = False) -> str:
        """An assumed zone is named only where it has changed what the clock says."""
        at = (self.end(time) if is_deadline else time.span(self.zone)[0]).astimezone(self.zone)
        clock = f", {at:%H:%M}" * (is_deadline or time.unit != "day")
        zone = f" {at:%Z}" * bool(self.calendar.is_zone_given or time.at.tzinfo)
        return f"{at:%A} {at.day} {at:%B %Y}{clock}{zone}"

    def days_after(self, end: datetime, at: datetime) -> int:
        """Started days. Each ends at the deadline's time on the clock, also when clocks change."""
        if at <= end:
            return 0
        start, then = (each.astimezone(self.zone).replace(tzinfo=None) for each in (end, at))
        return max(1, math.ceil((then - start) / timedelta(days=1)))

    def time_of(self, submission: Submission, attempt: Attempt) -> Time | None:
        times = []
        for text in attempt.times:
            try:
                times.append(read_time(text, self.calendar.zone, self.day_first))
            except CourseError:
                return None
        if times or any(file.attachment for file in attempt.files):
            return min(times, key=lambda time: time.span(self.zone), default=None)
        return stamped_time(attempt.stamp, self.calendar.zone)

    def lateness(self, submission: Submission, attempt: Attempt) -> tuple[Lateness, list[Flag]]:
        deadline, extension = self.deadline, self.extended.get(submission.student)
        due, time = extension or deadline.due, self.time_of(submission, attempt)
        late = Lateness(percent=deadline.percent, extended=bool(extension))
        late.due = self.words(due, is_deadline=True) if due else ""
        late.grace = deadline.grace
        flags = []
        if attempt.days is not None:
            late.days = math.ceil(
                max(0, attempt.days - deadline.grace / 1440 * (attempt.days % 1 > 0))
            )
            if extension and deadline.due:
                allowed = self.days_after(self.end(deadline.due), self.end(extension))
                late.days = max(0, late.days - allowed)
        elif time and due:
            grace = timedelta(minutes=deadline.grace)
            late.handed_in = self.words(time)
            late.days, most = (
                self.days_after(self.end(due), at - grace) for at in time.span(self.zone)
            )
            if most > late.days:
                advice = (
                    f"{late.handed_in} may be {late.days} or {most} days after the deadline. The "
                    "fewer were counted; --late-days settles it."
                )
                flags.append(Flag("unsure of the time", advice))
        elif attempt.late:
            late.days = None
            mark = "Canvas marks this LATE, but does not say by how much."
            reason = "extension not checked" if extension else "days unknown"
            flags.append(Flag(reason, f"{mark} {_SETTLE}"))
        elif due and not self._is_in_time(submission, attempt):
            late.days = None
            flags.append(Flag("no time of handing in", f"{_why(submission, attempt)} {_SETTLE}"))
        if late.days or attempt.late:
            flags += self.doubts.get(submission.student, [])
        return late, flags

    def _is_in_time(self, submission: Submission, attempt: Attempt) -> bool:
        """Canvas would have marked it, or the attempt after it is known to be in time."""
        if submission.owner.layout == "canvas" and (
            attempt.stamp or any("_text.html" in file.name for file in attempt.files)
        ):
            return True
        at = next(at for at, each in enumerate(submission.attempts) if each is attempt)
        later = submission.attempts[at + 1 : at + 2]
        return any(self.lateness(submission, each)[0].days == 0 for each in later)


def _why(submission: Submission, attempt: Attempt) -> str:
    if attempt.times:
        return f"Moodle's time could not be read: {listed(attempt.times)}. Export it in English."
    if submission.owner.layout == "moodle":
        return "Moodle has the time in its grading worksheet; give a new export to --gradebook."
    return "The download does not say when this was handed in, and a file's date proves nothing."
