"""Reads a handed-in file as an exam paper: whose it was, and where there is work on it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from course_tools.grading.exams.notebooks import cells
from course_tools.grading.exams.record import CODE_LETTERS, SHEET, Exam
from course_tools.grading.exams.roll import Roll
from course_tools.grading.intake.notebook_files import Cell, Notebook, Ungradable
from course_tools.grading.intake.submissions import File, Reader
from course_tools.grading.intake.written import ELSEWHERE

_CODE = re.compile(rf"\b[{CODE_LETTERS}]{{4}}-[{CODE_LETTERS}]{{4}}\b")
_HEADING = re.compile(r"^## (?:Question (\d+)\.|Handing in)", re.MULTILINE)
_LEFT_BLANK = re.compile(r"q(\d+)_\w+ *= *None\b")


@dataclass
class PaperReader(Reader):
    exam: Exam
    roll: Roll

    def _recognise(self, file: File, notebook: Notebook, name: str) -> None:
        text = "\n".join(cell.source for cell in notebook.cells)
        file.papers = list(dict.fromkeys(_CODE.findall(text)))
        variables = "|".join(v for q in self.exam.questions for v in q.variables.values())
        if not (file.papers or re.search(rf"^(?:{variables}) *=", text, re.MULTILINE)):
            raise Ungradable("not an exam paper", f"{name} has none of the exam's answers.")
        file.sheets, file.cells = [SHEET], notebook.code
        given = [cell for paper in self.roll.papers_in(file) for cell in cells(self.exam, paper)]
        written = _written_on(notebook.cells, given)
        file.annotated = [q.name for q in self.exam.questions if q.number in written]
        own = dict.fromkeys(cell for found in written.values() for cell in found)
        file.texts = {ELSEWHERE: [cell.source for cell in own if not cell.is_code]}
        file.pictures = {ELSEWHERE: [self.keep(data) for cell in own for data in cell.pictures]}
        file.untouched = not written and _lines(notebook.cells) <= _lines(given)


def _lines(some: Iterable[Cell]) -> set[str]:
    lines = (line.strip() for cell in some if cell.is_code for line in cell.source.split("\n"))
    return set(lines) - {""}


def _written_on(own: list[Cell], given: list[Cell]) -> dict[int, list[Cell]]:
    """The questions with the student's words where nothing is graded: in text, or after a None."""

    def bare(cell: Cell) -> str:
        return re.sub(r"\W", "", cell.source)

    blanks = filter(None, map(_LEFT_BLANK.match, _lines(own) - _lines(given)))
    found: dict[int, list[Cell]] = {
        int(blank[1]): [] for blank in blanks if re.search(r"\d", blank.string[blank.end() :])
    }
    known, number = {"", *(bare(cell) for cell in given if not cell.is_code)}, 0
    for cell in own:
        if not cell.is_code and (headings := _HEADING.findall(cell.source)):
            number = int(headings[-1] or 0)
        if cell.pictures or not (cell.is_code or bare(cell) in known):
            for each in {number, *map(int, re.findall(r"\bq(\d+)_\w+ *=", cell.source))}:
                found.setdefault(each, []).append(cell)
    return found
