"""The sheet into which the answers on printed papers are typed, to be graded like notebooks."""

import re
from pathlib import Path

from course_kit.files import assumed_encoding
from course_lib.errors import CourseError
from course_tools.grading.exams.record import SHEET, Exam
from course_tools.grading.exams.roll import Roll
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.owners import Owner, Person
from course_tools.grading.intake.submissions import Attempt, File, Submission
from course_tools.grading.spreadsheet import Row, Spreadsheet, as_text, fold, from_text, read_table
from course_tools.grading.wording import Say, listed

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_STAMP = "typed"  # one for all, so that a corrected row replaces the mistyped one
# What a spreadsheet makes of 1/2 or 3-4.
_REWRITTEN = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d?([/.-])\d\d?\1\d{4}|\d\d?[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3}[- ]\d\d"
)
_SHORTENED = re.compile(r"-?\d[.,]?(\d*)E\+(\d\d)")  # a long number, with its last digits lost


def blank_sheet(exam: Exam) -> bytes:
    variables = _variables(exam)
    rows = [[as_text(p.person.label), p.code, *[""] * len(variables)] for p in exam.papers]
    return Spreadsheet(["student", "paper", *variables], rows).encode()


def _variables(exam: Exam) -> list[str]:
    return [variable for question in exam.questions for variable in question.variables.values()]


def read_typed(path: Path, exam: Exam, encoding: str | None, say: Say) -> list[Submission]:
    """A row with no answer is someone who did not sit the exam on paper."""
    variables, roll = _variables(exam), Roll(exam.papers)

    def is_header(row: Row, _first: Row) -> bool:
        return {"student", fold(variables[0])} <= {*map(fold, row)}

    table = read_table(path.read_bytes(), path.name, is_header, encoding)
    columns = {name: table.column(name) if table else None for name in ("student", *variables)}
    if table is None or None in columns.values():
        missing = listed([name for name, at in columns.items() if at is None], 3)
        raise CourseError(f"{path.name} needs the columns of the exam's answers.csv: {missing}.")
    if table.assumed_encoding:
        say(assumed_encoding(path.name, table.assumed_encoding))
    columns["paper"] = table.column("paper")
    found: dict[str, Submission] = {}
    for number, row in enumerate(table.rows, table.first_row):
        where = f"Row {number} of {path.name}"
        cells = {n: "" if at is None else from_text(row[at].strip()) for n, at in columns.items()}
        table.require_no_stray_cells(row, where, "a name or an answer")
        if not (answers := {name: cells[name] for name in variables if cells[name]}):
            continue
        _require_as_typed(answers, where)
        code, named = cells["paper"].upper(), Person(cells["student"])
        if not named.name:
            raise CourseError(f"{where} names no student.")
        if code and code not in roll.by_code:
            raise CourseError(f"{where} has the paper {code!r}, which is not one of this exam's.")
        if len(papers := roll.find(named, "plain")) == 1:
            named = Person(papers[0].person.label)
        if named.label in found:
            raise CourseError(f"{path.name} has two rows with answers for {named.label}; keep one.")
        source = "\n".join(f"{name} = {answers.get(name)!r}" for name in variables)
        file = File(
            path.name, digest_of(f"{code}{source}".encode()), cells=[source], sheets=[SHEET]
        )
        file.papers = [code] * bool(code)
        found[named.label] = Submission(named.label, Owner(named), [Attempt([file], _STAMP)])
    if not found:
        raise CourseError(f"{path.name} has no answers yet.")
    return list(found.values())


def _require_as_typed(answers: dict[str, str], where: str) -> None:
    for name, text in answers.items():
        short = _SHORTENED.fullmatch(text)
        if _REWRITTEN.fullmatch(text) or (short and len(short[1]) < int(short[2])):
            raise CourseError(
                f"{where} has {text!r} under {name}, which looks rewritten by the spreadsheet. "
                "Format the columns as text, and type it again."
            )
