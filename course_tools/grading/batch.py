"""One run of `course grade`: read the download, grade what is new, and write the folder."""

import difflib
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from course_kit.files import codec_name
from course_lib.errors import CourseError
from course_tools.catalogue import find, graded_sheets
from course_tools.grading import migration
from course_tools.grading.assignment import Assignment, Turnout
from course_tools.grading.copying.evidence import findings_for
from course_tools.grading.deadlines.best import Chooser
from course_tools.grading.deadlines.lateness import Clock
from course_tools.grading.deadlines.schedule import Schedule
from course_tools.grading.deadlines.terms import NONE, DeadlineOptions
from course_tools.grading.exams import typed
from course_tools.grading.exams.record import SHEET
from course_tools.grading.exams.sitting import open_sitting
from course_tools.grading.folder import OUTDATED_UPLOAD, GradeFolder
from course_tools.grading.intake import versions
from course_tools.grading.intake.archives import digest_of, open_download
from course_tools.grading.intake.attempts import merge
from course_tools.grading.intake.identities import look_alikes
from course_tools.grading.intake.layouts import assign
from course_tools.grading.intake.owners import LAYOUTS, Clues, Flag
from course_tools.grading.intake.pattern import compile_pattern
from course_tools.grading.intake.roster import Match, match_class, strangers
from course_tools.grading.intake.submissions import Attempt, Course, Reader, Submission
from course_tools.grading.lms.export import OpenExport, lapsed_options, read_export
from course_tools.grading.lms.feedback_zip import feedback_zip
from course_tools.grading.lms.gradebook import read_groups
from course_tools.grading.lms.moodle_dates import moodle_dates
from course_tools.grading.marks.log import MarkLog, open_log
from course_tools.grading.marks.marking import Marking
from course_tools.grading.marks.scores import add_up, grades_table
from course_tools.grading.records import ADJUSTMENT, FORMAT, Results, Student
from course_tools.grading.reports.pages import write_pages
from course_tools.grading.running import Grades, progress
from course_tools.grading.state import Class, Export
from course_tools.grading.students import name_pages, student_record
from course_tools.grading.wording import counted, listed

Settings = TypeVar("Settings", bound=msgspec.Struct)


@dataclass
class Options:
    jobs: int = 1
    seed: int | None = None
    worksheets: Sequence[str] = ()
    limits: dict[str, float] = field(default_factory=dict)  # changes to the folder's, by field
    gradebook: Path | None = None
    column: str | None = None
    scale: bool | None = None
    points_possible: float | None = None
    semicolons: bool = False
    forget: Sequence[str] = ()
    fresh: bool = False
    encoding: str | None = None  # of spreadsheets that are not Unicode
    pattern: str | None = None
    groups: Path | None = None
    drop: Sequence[str] = ()
    use: Sequence[str] = ()
    update: bool = False
    deadline: DeadlineOptions = field(default_factory=DeadlineOptions)
    exam: Path | None = None  # the folder that `course exam` wrote


@dataclass
class Summary:
    results: Results
    found: str = ""  # the download's layout and size
    newly_graded: int = 0
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # in the marks, or with the gradebook
    upload: list[str] = field(default_factory=list)  # what became of the gradebook
    copying: list[str] = field(default_factory=list)


def grade_class(path: Path | None, out: Path, options: Options) -> Summary:
    """Grade the download at `path` into `out`. With no path, only the marks are read again."""
    _check_options(path, out, options)
    encoding = options.encoding and codec_name(options.encoding)
    given = None
    if options.gradebook and str(options.gradebook) != NONE:
        given = _opened(*read_export(options.gradebook), options)
    folder = GradeFolder(out)
    with folder.locked(), open_log(out / "marks.sqlite") as log, _begun(folder, options) as run:
        last, export = run.last, run.settle_export(given)
        said, state = run.summary.notices, run.state
        marking = Marking(folder, log, encoding, said)
        marking.begin(last)
        if options.groups:
            is_undone = str(options.groups) == NONE
            state.groups = None if is_undone else read_groups(options.groups, encoding)
        renamed = run.read_download(path) if path else {}
        run.settle_assignment({mark.exercise for mark in log.marks()})
        run.schedule.change(options.deadline, encoding)
        matches = run.match_people(export)
        for old, new in renamed.items():
            marking.rename(old, new)
        folder.save(state, run.assignment)

        results = run.grade(matches, log, private=[out, *([path] if path else [])])
        marking.finish(results, state.delimiter)
        add_up(results, marking.doubted)
        said += [*_charged_twice(results), *_keep_edited_grades(folder, last)]
        run.summary.problems = marking.problems
        run.write_upload(export, matches)  # first, so that it is never older than the grades
        folder.write("results.json", msgspec.json.encode(results))
        folder.write("grades.csv", grades_table(results, state.delimiter).encode())
        copying = None if run.sitting else findings_for(folder, results, run.assignment.sheets)
        run.summary.copying += copying.notices() if copying else ()
        earlier = [student.feedback for student in last.students] if last else []
        pages = write_pages(folder, results, earlier, copying)
        is_moodle = state.roster is not None and state.roster.layout == "moodle"
        data, notices = feedback_zip(results, pages, state.submissions, matches, is_moodle)
        folder.write("feedback.zip", data)
        said += notices
    run.summary.notices = list(dict.fromkeys(said))
    return run.summary


@contextmanager
def _begun(folder: GradeFolder, options: Options) -> Iterator["_Run"]:
    """A run that stops may have been meant to change a grade, so it leaves no upload."""
    run = _Run(folder, folder.last_results(), options)
    try:
        yield run
    except BaseException as error:
        if folder.retire_upload() and isinstance(error, CourseError):
            raise CourseError(f"{error} The earlier upload.csv is now {OUTDATED_UPLOAD}.") from None
        raise


def _opened(export: Export, data: bytes, options: Options) -> OpenExport:
    """With the options that were given in place of its own."""
    for name in ("column", "scale", "points_possible", "encoding"):
        if (value := getattr(options, name)) is not None:
            setattr(export, name, value)
    return OpenExport(export, data)


def _charged_twice(results: Results) -> list[str]:
    marks = results.marks_by_student()
    both = [
        student.student
        for student in results.students
        if student.penalty and (mark := marks[student.student].get(ADJUSTMENT))
        if (mark.points or 0) < 0
    ]
    notice = f"These lose points both for lateness and by an adjustment: {listed(both)}."
    return [notice] if both else []


def _keep_edited_grades(folder: GradeFolder, last: Results | None) -> list[str]:
    path = folder.path / "grades.csv"
    if last is None or last.format == 1 or not path.exists():
        return []
    data = path.read_bytes()
    if any(data == grades_table(last, delimiter).encode() for delimiter in ",;"):
        return []
    folder.write(name := f"marks-history/grades-{digest_of(data)[:8]}.csv", data)
    return [f"grades.csv had been edited, and is kept as {name}. Only marks.csv changes a grade."]


def _check_options(path: Path | None, out: Path, options: Options) -> None:
    if path is None and not (out / ".state" / "class.json").exists():
        raise CourseError(f"Nothing has been graded into {out} yet; name a folder or zip to grade.")
    if path and not path.exists():
        raise CourseError(f"There is no folder or zip at {path}.")
    if path and path.resolve() == out.resolve():
        raise CourseError("--out must be another folder than the one with the submissions.")
    if options.gradebook and options.gradebook.resolve() == (out / "upload.csv").resolve():
        raise CourseError("upload.csv is what gets written; give --gradebook the LMS's own export.")
    if options.pattern not in (None, NONE):
        compile_pattern(options.pattern or "")
        if path is None:
            raise CourseError(
                "--pattern reads the names in a download; name the folder or zip too."
            )


class _Run:
    def __init__(self, folder: GradeFolder, last: Results | None, options: Options) -> None:
        self.folder, self.last, self.options = folder, last, options
        self.course: Course = {sheet.name: (sheet, []) for sheet in graded_sheets()}
        self.summary = Summary(Results(FORMAT, 0, [], []))
        self.say = self.summary.notices.append
        stored, assignment = folder.load_class(), folder.load_assignment()
        if isinstance(stored, migration.OldClass):
            stored = migration.upgraded(stored, last)
            self.say(migration.NOTICE)
        if assignment is None:
            assignment = migration.as_it_was_graded(last, self.course) if last else Assignment()
        self.assignment = assignment
        self.state = state = stored or Class(FORMAT, last.seed if last else secrets.randbits(48))
        state.format = assignment.format = FORMAT  # format 3 only adds fields to format 2
        if options.seed is not None:
            if (stored or last) and options.seed != state.seed:
                self.say(
                    f"The seed was {state.seed}; everyone is graded again with {options.seed}."
                )
            state.seed = options.seed
        if options.worksheets:
            known = sorted({*self.course, *assignment.sheets})
            state.worksheets = find([word for word in options.worksheets if word != "any"], known)
            state.due = state.due if state.worksheets else []
        if options.pattern is not None:
            state.pattern = "" if options.pattern == NONE else options.pattern
        if options.semicolons:
            state.delimiter = ";"
        self.schedule = Schedule(state, self.say)
        self.clocks: dict[str, Clock] = {}
        self.downloaded: list[str] = []  # those whose latest attempt is in this run's download
        state.limits = _changed(state.limits, options.limits)
        state.file_limits = _changed(state.file_limits, options.limits)
        self.sitting = open_sitting(options.exam, folder, state, assignment, self.say)
        if self.sitting:
            self.course = assignment.sheets

    def settle_export(self, given: OpenExport | None) -> OpenExport | None:
        """The gradebook to check the names against and to fill: the one given, or the last."""
        state, options = self.state, self.options
        if given:
            self.summary.notices += lapsed_options(state.export, given.export)
            self.folder.keep(given.data)
        elif options.gradebook:
            state.export = state.roster = None
            for attempt in (attempt for each in state.submissions for attempt in each.attempts):
                attempt.times = []
        elif state.export:
            given = _opened(state.export, self.folder.kept(state.export.digest), options)
        if given:
            state.export, state.roster = given.export, given.book.roster()
        elif (options.column, options.points_possible) != (None, None):
            raise CourseError(
                "--column and --points-possible describe a gradebook; name it with --gradebook."
            )
        return given

    def write_upload(self, export: OpenExport | None, matches: dict[str, Match]) -> None:
        summary = self.summary
        if export and not summary.problems:
            try:
                data, summary.upload = export.filled(summary.results, matches)
            except CourseError as refusal:
                summary.problems.append(f"{refusal} --gradebook none grades without an upload.")
            else:
                self.folder.write("upload.csv", data)
                return
        if self.folder.retire_upload():
            self.say(f"upload.csv was from an earlier run, and is now {OUTDATED_UPLOAD}.")
        if export:
            self.say("There is no upload.csv until the problems are corrected.")
        elif self.state.roster:
            self.say(f"For an upload.csv, give --gradebook {self.state.roster.file} once more.")

    def _submissions_in(self, path: Path) -> list[Submission]:
        state, course = self.state, self.assignment.sheets | self.course
        if self.sitting and path.is_file() and path.suffix.lower() in typed.SUFFIXES:
            return typed.read_typed(path, self.sitting.exam, self.options.encoding, self.say)
        rosters = [
            each for each in (state.roster, state.groups) if each and each.layout == "canvas"
        ]
        ids = {person.id for roster in rosters for person in roster.people}
        name = path.resolve().name if path.is_dir() else path.stem
        earlier = [(f.name, each.student) for each in state.submissions for f in each.files()]
        clues = Clues(name, not path.is_dir(), state.pattern, list(course), ids, earlier)
        reader = Reader(course, state.graded_sheets, state.file_limits, self.folder.keep)
        reader = self.sitting.reader() if self.sitting else reader
        with open_download(path, state.file_limits, skip=self.folder.path) as entries:
            uploads, state.ignored = assign(entries, clues)
            if not uploads:
                raise CourseError(f"There are no submissions in {path}.")
            owned = defaultdict(list)
            for upload in uploads:
                owned[upload.owner].append(upload)
            return [
                reader.submission(*own) for own in progress(owned.items(), len(owned), "Reading")
            ]

    def read_download(self, path: Path) -> dict[str, list[str]]:
        """Add it to the class. Returns the students whose files now go by other names."""
        state, found = self.state, self._submissions_in(path)
        if self.sitting:
            for submission in found:
                self.sitting.roll.introduce(submission)
        layouts = Counter(each.owner.layout for each in found).most_common()
        sizes = [f"{counted(size, 'student')} ({LAYOUTS[layout]})" for layout, size in layouts]
        self.summary.found = f"Found {' and '.join(sizes)}."
        merged = merge(state.submissions, found)
        state.submissions, self.downloaded = merged.submissions, merged.current
        for names, notice in (
            (merged.handed_in_again, "New work from {}."),
            (
                merged.older,
                "This download has older work from {}; their later work is kept.",
            ),
            (merged.absent, "Kept from earlier downloads: {}. --forget NAME drops one."),
            ([*merged.renamed], "Their files now go by other names: {}."),
            (state.ignored, "Not taken for a student's: {}."),
        ):
            if names:
                self.say(notice.format(listed(names, 5)))
        return merged.renamed

    def settle_assignment(self, marked_exercises: set[str]) -> None:
        """Apply the options that say who and what is graded."""
        state, options = self.state, self.options
        if unknown := set(options.forget) - {each.student for each in state.submissions}:
            raise CourseError(f"There is no student {min(unknown)!r} to forget; see grades.csv.")
        state.submissions = [
            each for each in state.submissions if each.student not in options.forget
        ]
        for code in options.use:
            versions.use(state.submissions, code)
        turnout = Turnout(state.submissions)
        if not state.worksheets:
            sheets = self.assignment.sheets.items()
            marked = [
                name for name, (sheet, _) in sheets if marked_exercises & {name, *sheet.exercises}
            ]
            before, state.due = state.due, turnout.due(state.due, marked)
            if before and (added := [name for name in state.due if name not in before]):
                self.say(f"Most of the class has now handed in {listed(added)}, so it counts too.")
        due = state.graded_sheets
        for name in sorted(turnout.counts.keys() - set(due)):
            self.say(
                f"{name} was handed in by {turnout.counts[name]} of {turnout.size}, and does not "
                "count. If it was due, name every worksheet that was with --worksheet."
            )
        if not self.sitting:
            self.summary.notices += self.assignment.fix(
                due, self.course, state.seed, options.update
            )
        names = [key.name for name in due for key in self.assignment.sheets[name][1]]
        for name in options.drop:
            if name != NONE and name not in names:
                nearest = difflib.get_close_matches(name, names, n=3, cutoff=0)
                raise CourseError(
                    f"There is no exercise {name!r} to drop; the nearest are {listed(nearest)}."
                )
            state.dropped = [] if name == NONE else sorted({*state.dropped, name})
        if state.dropped:
            self.say(f"Dropped for everybody: {listed(state.dropped)}. --drop none undoes it.")

    def match_people(self, export: OpenExport | None) -> dict[str, Match]:
        """Find whose each submission is, and with that, their times and deadlines."""
        state = self.state
        suspects = list(look_alikes(state.submissions, list(self.course)))
        suspects = [each for each in suspects if not (self.sitting and self.sitting.clears(each))]
        matches = match_class(state.submissions, state.roster, state.groups, suspects)
        if state.groups and state.roster and (lost := strangers(state.roster, state.groups)):
            self.say(f"In {state.groups.file}, but not in {state.roster.file}: {listed(lost)}.")
        dates = moodle_dates(export.book) if export else {}
        self.schedule.note_times(
            dates, matches, {*self.downloaded} if self.options.gradebook else ()
        )
        self.clocks = self.schedule.clocks(matches, dates)
        return matches

    def grade(self, matches: dict[str, Match], log: MarkLog, private: list[Path]) -> Results:
        state, due, sitting = self.state, self.state.graded_sheets, self.sitting
        if sitting:
            grades: Grades = sitting.grades
            submissions, private = sitting.seat(matches, self.say), [*private, *sitting.secrets]
        else:
            sheets = {name: self.assignment.sheets[name] for name in due}
            grades, submissions = Grades(self.folder, sheets, state.limits), state.submissions
        files = [
            (sheet, file)
            for submission in submissions
            for sheet in due
            for _, file in versions.contenders(submission, sheet, every=sheet in self.clocks)
        ]
        grades.run(files, self.options.jobs, self.options.fresh, private)
        worksheets = self.assignment.worksheets(due, state.dropped)
        unsure = self._perhaps_due()

        def record(
            submission: Submission, counting: dict[str, Attempt]
        ) -> tuple[Student, versions.Choice]:
            choice = versions.choose(submission, due, grades.of, counting)
            advice = "Say which worksheets were due with --worksheet."
            own = sorted(unsure & versions.started(submission))
            choice.flags += [Flag(f"unsure whether {name} is due", advice) for name in own]
            choice.flags += self.schedule.flags.get(submission.student, []) if self.clocks else []
            match = matches[submission.student]
            return student_record(submission, match, choice, worksheets, grades), choice

        students, chooser = [], Chooser(worksheets, self.clocks, log, self.say)
        for submission in submissions:
            student, choice = chooser.student(submission, partial(record, submission))
            if sitting:
                sitting.complete(student, choice.files.get(SHEET))
            students.append(student)
            ids = (grades.id_of(sheet, file) for sheet, file in choice.files.items())
            self.summary.newly_graded += sum(id not in grades.reused for id in ids)
        name_pages(students)
        self.summary.results = Results(FORMAT, state.seed, worksheets, students, [], state.ignored)
        return self.summary.results

    def _perhaps_due(self) -> set[str]:
        """The worksheets that count though most left them out, or do not though many did them."""
        turnout, due = Turnout(self.state.submissions), self.state.due
        minority = () if self.state.worksheets else turnout.counts.keys() - turnout.most()
        return {
            name
            for name in minority
            if (name in due and len(due) > 1) or (name not in due and not turnout.is_stray(name))
        }


def _changed(limits: Settings, changes: dict[str, float]) -> Settings:
    own = msgspec.structs.asdict(limits)
    return type(limits)(**{name: changes.get(name, value) for name, value in own.items()})
