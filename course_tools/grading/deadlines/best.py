"""Of several attempts, finds the one that is worth the most after its penalty.

A marker sees only the attempt that counts, so a mark belongs to one version of an answer. When
another attempt comes to count, the marks that were given for that one come back with it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from msgspec.structs import replace

from course_tools.grading.deadlines.lateness import Clock
from course_tools.grading.intake import versions
from course_tools.grading.intake.owners import Flag
from course_tools.grading.intake.submissions import Attempt, Submission
from course_tools.grading.marks.log import MarkLog
from course_tools.grading.marks.markable import Markable
from course_tools.grading.marks.rubric import points_for
from course_tools.grading.records import FORMAT, TOTAL, Mark, Results, Student, Worksheet
from course_tools.grading.wording import Say, counted, number

_SWITCH = "the attempt that counts"  # in the log, in place of a marker

Record = Callable[[dict[str, Attempt]], tuple[Student, versions.Choice]]


@dataclass
class _Trial:
    """A student's record as it would be if this attempt counted."""

    attempt: Attempt
    place: int
    days: int | None
    kept: float  # the share of the score that the penalty leaves
    student: Student
    code: str  # for --use
    answers: dict[str, str]  # by exercise, the digest that a mark for it would have


@dataclass
class Chooser:
    worksheets: list[Worksheet]
    clocks: dict[str, Clock]
    log: MarkLog
    say: Say

    def student(self, submission: Submission, record: Record) -> tuple[Student, versions.Choice]:
        """`record` gives the student's record, if these attempts count for these worksheets."""
        counting: dict[str, Attempt] = {}
        flags, remarks = [], []
        for sheet in (sheet for sheet in self.worksheets if sheet.name in self.clocks):
            found = versions.contenders(submission, sheet.name, every=True)
            attempts = list({id(attempt): attempt for attempt, _ in found[::-1]}.values())
            if len(attempts) < 2:
                continue
            trials = [
                self._trial(submission, sheet, each, at, record(counting | {sheet.name: each}))
                for at, each in enumerate(attempts)
            ]
            best = self._best(sheet, trials)
            counting[sheet.name] = best.attempt
            self._switch_marks(sheet, best, trials)
            flags += self._rivals(sheet, best, trials)
            remarks.append(
                f"Of {len(trials)} attempts at {sheet.name}, number {best.place + 1} counts: it "
                "is the best after any penalty."
            )
            if best.days is None and best is not trials[-1]:
                advice = f"The days are for the last attempt, unless you add --use {best.code}."
                flags.append(Flag("an earlier attempt counts", advice))
        student, choice = record(counting)
        student.remarks += remarks
        flags += self._time(submission, student, choice) if self.clocks else []
        student.flags += dict.fromkeys(flag.reason for flag in flags)
        student.advice += dict.fromkeys(flag.advice for flag in flags)
        return student, choice

    def _time(
        self, submission: Submission, student: Student, choice: versions.Choice
    ) -> list[Flag]:
        """Fill in how late each worksheet is. For the others, Canvas's mark stands."""
        flags, attempts = [], dict(choice.attempts)
        for sheet in (sheet.name for sheet in self.worksheets):
            whole = self._whole(student, sheet)
            if not choice.files or whole:  # a PDF, say, marked by hand
                attempts.setdefault(sheet, submission.attempts[-1])
            others = [a for a in submission.attempts if not any(sheet in f.sheets for f in a.files)]
            if whole and others and sheet in choice.files and self._was_for_no_notebook(whole):
                attempts[sheet] = others[-1]
                student.advice.append(
                    f"The points for {whole.exercise} were given for an attempt with no notebook, "
                    "and are as late as that one. Clear them to count the notebook instead."
                )
        student.late = False
        for sheet, attempt in attempts.items():
            if sheet in self.clocks:
                late, doubts = self.clocks[sheet].lateness(submission, attempt)
                student.lateness[sheet] = late
                flags += doubts
                is_unsettled = late.days is None and not late.extended
                student.late |= bool(late.days) or (attempt.late and is_unsettled)
            else:
                student.late |= attempt.late
        return flags

    def _trial(
        self,
        submission: Submission,
        sheet: Worksheet,
        attempt: Attempt,
        place: int,
        record: tuple[Student, versions.Choice],
    ) -> _Trial:
        student, choice = record
        late, _ = self.clocks[sheet.name].lateness(submission, attempt)
        markable = Markable(Results(FORMAT, 0, self.worksheets, [student]))
        names = (TOTAL, sheet.name, *(exercise.name for exercise in sheet.exercises))
        answers = {n: markable.aimed(self.log.mark((student.student, n))).answer for n in names}
        code = versions.code_of(submission, choice.files[sheet.name])
        return _Trial(attempt, place, late.days, 1 - late.share, student, code, answers)

    def _whole(self, student: Student, sheet: str) -> Mark | None:
        total, own = (self.log.mark((student.student, name)) for name in (TOTAL, sheet))
        is_covered = total.points is not None and sheet in total.sheets
        return total if is_covered else None if own.points is None else own

    def _was_for_no_notebook(self, whole: Mark) -> bool:
        """Keeping the points after a notebook has come in does not move them to that."""
        nothing = Markable(Results(FORMAT, 0, self.worksheets, [Student(whole.student)]))
        marks = (entry.mark for entry in reversed(self.log.history[whole.place]))
        kept = takewhile(lambda mark: mark.points == whole.points, marks)
        return nothing.aimed(whole).answer in (mark.answer for mark in kept)

    def _best(self, sheet: Worksheet, trials: list[_Trial]) -> _Trial:
        """Points for a whole worksheet keep the attempt that they were given for."""
        if whole := self._whole(trials[0].student, sheet.name):
            trials = [t for t in trials if t.answers[whole.exercise] == whole.answer] or trials

        def guess(name: str, most: float) -> float:
            """An answer that only some attempts have is taken to be right, so that it is read."""
            given = self.log.mark((trials[0].student.student, name)).points
            is_in_all = all(trial.student.answered(name) for trial in trials)
            return given if given is not None else 0 if is_in_all else most

        return max(
            trials,
            key=lambda t: (
                self._worth(sheet, t, guess),
                t.days is not None,
                -(t.days or 0),
                t.place,
            ),
        )

    def _worth(
        self, sheet: Worksheet, trial: _Trial, guess: Callable[[str, float], float]
    ) -> float:
        """After the penalty, with a `guess` at each written answer that has no mark."""
        points = 0.0
        for exercise in sheet.exercises:
            mark, result = self._given(trial, exercise.name), trial.student.result(exercise.name)
            if mark and mark.points is not None:
                points += mark.points
            elif not exercise.written:
                points += result.score if result else 0
            elif trial.student.answered(exercise.name):
                points += guess(exercise.name, exercise.points)
        return round(points * trial.kept, 6)

    def _given(self, trial: _Trial, name: str) -> Mark | None:
        """The last mark for this version of the answer, unless it was taken back."""
        found, shown = None, ""
        for entry in self.log.history.get((trial.student.student, name), ()):
            if entry.disputed:
                continue
            if entry.mark.answer == trial.answers[name]:
                found = entry.mark
            elif (
                entry.mark.points is None and entry.who != _SWITCH and shown == trial.answers[name]
            ):
                found = None
            shown = entry.mark.answer
        if found and found.ticks and found.points is not None:
            items = self.log.rubrics().get(name, [])
            return replace(found, points=points_for(found.ticks, items, found.out_of or 0))
        return found

    def _switch_marks(self, sheet: Worksheet, best: _Trial, trials: list[_Trial]) -> None:
        """A written answer that has changed keeps its mark, and is flagged, until it is read."""
        for exercise in sheet.exercises:
            name, place = exercise.name, (best.student.student, exercise.name)
            if place not in self.log.history:
                continue
            with self.log.transaction():
                now, own = self.log.mark(place), self._given(best, name)
                others = {trial.answers[name] for trial in trials} - {best.answers[name]}
                is_anothers = now.points is not None and now.answer in others
                if now.conflict or not (is_anothers or now.is_blank):
                    continue
                if own and own.points is not None:
                    self.log.set(own, _SWITCH)
                elif is_anothers and not (exercise.written and best.student.answered(name)):
                    self.log.set(Mark(*place, None), _SWITCH)
                    self.say(
                        f"The mark for {name} of {place[0]} was for an attempt that no longer "
                        "counts. It comes back if that attempt does."
                    )

    def _rivals(self, sheet: Worksheet, best: _Trial, trials: list[_Trial]) -> list[Flag]:
        """Those whose unread answers could put them ahead. An earlier draft is none, if as late."""
        whole = self._whole(best.student, sheet.name)
        most = {trial.place: self._worth(sheet, trial, lambda _, full: full) for trial in trials}
        own = (whole.points or 0) * best.kept if whole else most[best.place]
        rivals = [
            f"Attempt {t.place + 1} ({counted(t.days or 0, 'day')} late, code {t.code}) could "
            f"earn {number(most[t.place])}."
            for t in trials
            if (t.place > best.place or t.kept > best.kept)
            and most[t.place] > own + 1e-6
            and t.answers != best.answers
        ]
        advice = (
            f"{' '.join(rivals)} That needs marks for answers that nobody has read. Give --use its "
            f"code to mark it, or --use {best.code} to keep attempt {best.place + 1}."
        )
        return [Flag("another attempt may score more", advice)] if rivals else []
