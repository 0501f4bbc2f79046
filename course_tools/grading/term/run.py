"""One run of `course term`: read the folders, add up, and write the results."""

import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from course_kit.files import codec_name, write_atomically
from course_lib.errors import CourseError
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.names import name_keys, spellings
from course_tools.grading.intake.roster import Match
from course_tools.grading.lms.export import OpenExport, read_export
from course_tools.grading.lms.upload import fill
from course_tools.grading.records import FORMAT, Exercise, Results, Student, Worksheet
from course_tools.grading.reports.pages import environment
from course_tools.grading.spreadsheet import fold
from course_tools.grading.term import trends
from course_tools.grading.term.parts import Entry, Part, read_parts
from course_tools.grading.term.people import Individual, join
from course_tools.grading.term.totals import Row, rows_of, term_table
from course_tools.grading.term.weights import Scheme, part_called, read_weights
from course_tools.grading.wording import counted, listed

TABLE, PAGE, UPLOAD = "term.csv", "term.html", "upload.csv"


@dataclass
class TermOptions:
    weights: Sequence[str] = ()
    drop_lowest: int = 0
    keep: Sequence[str] = ()
    excuse: Sequence[str] = ()  # each is NAME=FOLDER
    same: Sequence[str] = ()  # each is NAME=NAME
    apart: Sequence[str] = ()
    gradebook: Path | None = None
    column: str | None = None
    scale: bool = True
    points_possible: float | None = None
    encoding: str | None = None
    semicolons: bool = False


@dataclass
class Term:
    parts: list[Part]
    scheme: Scheme
    rows: list[Row]
    notices: list[str]
    upload: list[str] = field(default_factory=list)  # what became of the gradebook

    def __post_init__(self) -> None:
        self.turnouts = {part.name: trends.turnout(self.rows, part.name) for part in self.parts}
        self.behind = trends.falling_behind(self.rows, self.turnouts)
        self.mistakes = trends.persisting(self.rows, self.parts)
        self.totals = [row.percent for row in self.rows if row.percent is not None]
        self.median = statistics.median(self.totals) if self.totals else None
        unsettled = (row for row in self.rows if row.held or row.flags)
        self.unsettled = sorted(unsettled, key=lambda row: not row.held)


def run_term(paths: Sequence[Path], out: Path, options: TermOptions) -> Term:
    _check_options(out, options)
    notices: list[str] = []
    had_upload = (out / UPLOAD).exists()
    _set_aside(out, UPLOAD, notices)
    removed = f"The earlier {UPLOAD} is out of date, and was taken away."
    notices += [removed] * (had_upload and not options.gradebook)
    try:
        return _add_up(paths, out, options, notices)
    except CourseError as error:
        raise CourseError(f"{error} {removed}" if had_upload else str(error)) from None


def _add_up(paths: Sequence[Path], out: Path, options: TermOptions, notices: list[str]) -> Term:
    export = _export(options)
    parts = read_parts(paths, notices)
    kept = {part_called(name, parts, "--keep") for name in options.keep}
    scheme = Scheme(read_weights(options.weights, parts), options.drop_lowest, kept)
    entries = [entry for part in parts for entry in part.entries]
    if export:
        layout = export.book.layout
        entries += [Entry("", each.label, [(layout, each)]) for each, _ in export.book.people]
    people = join(entries, options.same, options.apart, notices)
    excused = {_excuse(text, people, parts) for text in options.excuse}
    term = Term(parts, scheme, rows_of(people, parts, scheme, excused), notices)
    notices[:0] = _cautions(term)

    files = {TABLE: term_table(term.rows, parts, ";" if options.semicolons else ",").encode()}
    if export:
        files[UPLOAD], term.upload = _filled(export, term.rows)
    _set_aside(out, TABLE, notices)
    page = environment().get_template(PAGE)
    digests = " ".join(map(digest_of, files.values()))
    html = page.render(term=term, trends=trends, digests=digests, link=lambda p: _link(p, out))
    for name, data in {PAGE: html.encode(errors="replace"), **files}.items():
        write_atomically(out / name, data)
    return term


def _check_options(out: Path, options: TermOptions) -> None:
    if out.exists() and not out.is_dir():
        raise CourseError(f"{out} is a file; --out needs a folder.")
    if (out / "results.json").exists():
        raise CourseError(f"{out} is a grade folder; give --out a folder of its own.")
    if options.gradebook and options.gradebook.resolve() == (out / UPLOAD).resolve():
        raise CourseError(f"{UPLOAD} is what gets written; give --gradebook the LMS's own export.")
    if not options.gradebook and (options.column, options.points_possible) != (None, None):
        raise CourseError(
            "--column and --points-possible describe a gradebook; name it with --gradebook."
        )


def _set_aside(out: Path, name: str, notices: list[str]) -> None:
    """Remove an earlier run's file. Its page has the digests, so one that was edited is kept."""
    path, page = out / name, out / PAGE
    if path.exists():
        digest = digest_of(path.read_bytes())
        if page.exists() and digest.encode() in page.read_bytes():
            path.unlink()
        else:
            kept = path.replace(out / f"edited-{digest[:8]}-{name}")
            notices.append(f"{name} was not as `course term` wrote it, and is kept as {kept}.")


def _export(options: TermOptions) -> OpenExport | None:
    if options.gradebook is None:
        return None
    export, data = read_export(options.gradebook)
    export.column, export.points_possible = options.column, options.points_possible
    export.scale, export.encoding = options.scale, options.encoding and codec_name(options.encoding)
    return OpenExport(export, data)


def _excuse(text: str, people: list[Individual], parts: list[Part]) -> tuple[Individual, str]:
    name, _, folder = text.rpartition("=")
    found = [p for p in people if any(fold(entry.label) == fold(name) for entry in p.entries)]
    found = found or [
        person
        for person in people
        if any(name_keys(own) & {*spellings(name)} for e in person.entries for _, own in e.names)
    ]
    if len(found) != 1:
        fits = f"fits {listed([each.label for each in found], 5)}" if found else "is not that"
        raise CourseError(
            f"--excuse needs a name as it is in {TABLE}, then = and a folder; {text!r} {fits}."
        )
    return found[0], part_called(folder, parts, "--excuse")


def _cautions(term: Term) -> list[str]:
    said = []
    if waiting := [f"{part.name} ({part.unmarked:,})" for part in term.parts if part.unmarked]:
        said.append(
            f"Not final: written answers have no mark yet in {listed(waiting)}. Until one has, it "
            "is left out of that student's points and of their maximum."
        )
    exams = [p.name for p in term.parts if p.is_exam and p.name in term.scheme.droppable]
    if exams and term.scheme.drop:
        said.append(f"An exam can be dropped too: {listed(exams)}. --keep {exams[0]} prevents it.")
    once = [
        f"{row.label} in {min(row.person.sources)}"
        for row in term.rows
        if len(row.person.sources) == 1 and row.has_work and not row.held
    ]
    if once and len(term.parts) > 1:
        said.append(
            f"Found in only one folder, with 0 for the rest: {listed(once)}. If that is someone's "
            'other name, give --same "NAME=NAME".'
        )
    for name, turnout in term.turnouts.items():
        missing = turnout.counts["missing"]
        if 3 * missing > len(term.rows):
            said.append(f"{name} counts 0 for {missing:,} of {counted(len(term.rows), 'student')}.")
    return said


def _filled(export: OpenExport, rows: list[Row]) -> tuple[bytes, list[str]]:
    """The term goes into the gradebook as if it were one exercise of 100 points."""
    students, matches = [], {}
    for row in (row for row in rows if row.has_work):
        status = "; ".join(row.held or row.flags) or "ok"
        students.append(Student(row.label, status, row.percent, 100, flags=row.flags))
        people = [entry.names[0][1] for entry in row.person.entries if not entry.source]
        matches[row.label] = Match(people) if len(people) < 2 else Match(contested=people)
    sheet = Worksheet("term", "", [Exercise("percent", "value", 100)])
    results = Results(FORMAT, 0, [sheet], students)
    table, lines = fill(export.book, results, matches, export.possible, export.export.scale)
    return table.encode(), lines


def _link(path: Path, out: Path) -> str:
    """Relative, so that the folders can be moved together. There is none between two drives."""
    path, out = path.resolve(), out.resolve()
    return Path(os.path.relpath(path, out)).as_posix() if path.drive == out.drive else ""
