"""One run of `course exam`. It adds to the exam's folder, and replaces nobody's work there."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
from filelock import FileLock

from course_kit.files import codec_name, write_atomically
from course_lib.errors import CourseError
from course_tools.grading.exams import setting
from course_tools.grading.exams.notebooks import notebook
from course_tools.grading.exams.record import RECORD, VERSION, Exam, Paper, read_exam
from course_tools.grading.exams.roll import newcomers, read_roster
from course_tools.grading.exams.typed import blank_sheet
from course_tools.grading.reports.pages import environment
from course_tools.grading.running import progress
from course_tools.grading.wording import counted, listed

SHORTEST_SEED = 16  # characters
_OUTPUTS = ("papers", "worked", "printable", "all-papers.html", "all-worked.html", "answers.csv")


@dataclass
class Options:
    questions: Sequence[str] = ()
    private: Sequence[Path] = ()
    seed: str | None = None
    title: str | None = None
    encoding: str | None = None
    update: bool = False


@dataclass
class Summary:
    exam: Exam
    added: list[str]
    notices: list[str]


def write_exam(roster_file: Path, out: Path, options: Options) -> Summary:
    said: list[str] = []
    encoding = options.encoding and codec_name(options.encoding)
    roster, path = read_roster(roster_file, encoding, said.append), out / RECORD
    if out.exists() and not out.is_dir():
        raise CourseError(f"{out} is a file; --out needs a folder.")
    if not path.exists() and (found := [name for name in _OUTPUTS if (out / name).exists()]):
        raise CourseError(f"{out} has {found[0]} but no {RECORD}; choose another folder for --out.")
    if options.seed is not None and not options.seed.strip():
        raise CourseError("--seed is empty. Leave it out, and a secret one is made.")
    chosen = setting.choose(options.questions, options.private)
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        before = read_exam(path) if path.exists() else None
        exam = read_exam(path) if before else _new_exam(options, chosen)
        if before:
            said += _carry_on(exam, options, chosen)
        people, gone = newcomers(exam.papers, roster)
        if people:
            setting.add_papers(exam, progress(people, len(people), "Drawing"), roster.layout)
        write_atomically(path, msgspec.json.encode(exam))  # first: a paper without it is no use
        if kept := _write_files(out, exam, before):
            said.append(
                f"Changed since they were written, and left as they are: {listed(kept, 5)}."
            )
    if gone:
        names = listed([paper.person.label for paper in gone])
        said.append(f"No longer on the roster, though their papers are kept: {names}.")
    if len(exam.secret) < SHORTEST_SEED:
        said.append(
            "This seed is short enough for a student to find by trying, and with it every answer. "
            "For a real exam, leave --seed out."
        )
    for question, size in setting.shared(exam):
        sharing = counted(size, "student")
        said.append(f"{question.name} has too few variants: {sharing} have another's answers.")
    return Summary(exam, [person.label for person in people], said)


def _new_exam(options: Options, chosen: setting.Chosen) -> Exam:
    exam = Exam(VERSION, options.title or "Exam", options.seed or secrets.token_hex(16), {}, [])
    setting.add_questions(exam, chosen)
    return exam


def _carry_on(exam: Exam, options: Options, chosen: setting.Chosen) -> Iterator[str]:
    """The options may be left out or given again, but cannot change a paper that may be out."""
    names = [question.family for question in exam.questions]
    is_same = [*chosen] == names if options.questions else not chosen.keys().isdisjoint(names)
    for flag, differs in (
        ("--seed", options.seed not in (None, exam.secret)),
        ("--title", options.title not in (None, exam.title)),
        ("choice of questions", bool(options.questions or options.private) and not is_same),
    ):
        if differs:
            raise CourseError(
                f"This folder has an exam with another {flag}, and its papers may have been handed "
                "out. For a new exam, choose another folder for --out."
            )
    if options.private and (unused := [name for name in chosen if name not in names]):
        yield f"Not in this exam, whose questions are fixed: {listed(unused)}."
    if options.update:
        yield from list(setting.update(exam, chosen)) or ["No question has changed."]
    elif edited := [
        question.name
        for question in exam.questions
        if options.private and question.family in chosen
        if chosen[question.family][1].text != exam.sources[question.source].text
    ]:
        yield f"The code of {listed(edited)} has changed since, and is not used; see --update."


def _write_files(out: Path, exam: Exam, before: Exam | None) -> list[str]:
    """A file is replaced only if it is as the last run wrote it. Returns the others."""
    makers: dict[str, Callable[[Exam], bytes]] = {
        ".gitignore": lambda _: "".join(
            f"/{name}\n" for name in (RECORD, ".lock", *_OUTPUTS)
        ).encode(),
        "answers.csv": blank_sheet,
        "all-papers.html": lambda each: _page(each, each.papers, worked=False),
        "all-worked.html": lambda each: _page(each, each.papers, worked=True),
    }
    for at, paper in enumerate(exam.papers):
        for name in ("papers/{}.ipynb", "worked/{}.ipynb", "printable/{}.html"):
            makers[name.format(paper.file)] = partial(_one, name, at)
    kept = []
    for name, make in progress(makers.items(), len(makers), "Writing"):
        path, data = out / name, make(exam)
        there = path.read_bytes() if path.exists() else None
        if there == data:
            continue
        if there is None or name.startswith("all-") or (before and there == make(before)):
            write_atomically(path, data)
        elif name != ".gitignore":
            kept.append(name)
    return kept


def _one(name: str, at: int, exam: Exam) -> bytes:
    papers = exam.papers[at : at + 1]
    if name.endswith(".html"):
        return _page(exam, papers, worked=False)
    return b"".join(notebook(exam, paper, name.startswith("worked")) for paper in papers)


def _page(exam: Exam, papers: list[Paper], worked: bool) -> bytes:
    template = environment().get_template("exam.html")
    return template.render(exam=exam, papers=papers, worked=worked).encode()
