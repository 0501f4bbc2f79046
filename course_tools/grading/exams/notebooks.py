"""A paper as a notebook: blank to hand out, or worked to keep."""

import json
import re

from course_kit.questions import Form, Variant
from course_tools.grading.exams.record import Exam, Paper, Question
from course_tools.grading.intake.notebook_files import Cell
from course_tools.grading.wording import counted

IMPORT = "from course_kit.exam_paper import Form, Paper"
_HOW = (
    "The numbers on this paper are yours alone. Below each question, replace `None` with your "
    "answers, and run the cell. Only those values are graded. You may write arithmetic, such as "
    "`3 * 5**2`. Write a list as `[0.25, 0.75]`, rows as `[[1, 2], [3, 4]]`, and a percentage "
    "without its sign. If a part is wrong only because you used an earlier wrong answer, you do "
    "not lose points a second time.\n\n"
    "`paper.check` says whether an answer has the right form. It does not know what is right."
)
_LAST = "## Handing in\n\nRun the cell below, save the notebook, and hand in this file."
_METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"file_extension": ".py", "name": "python"},
}


def cells(exam: Exam, paper: Paper, worked: bool = False) -> list[Cell]:
    about = (
        f"Paper {paper.code} · {counted(len(exam.questions), 'question')} · "
        f"{counted(exam.points, 'point')} · about {counted(exam.minutes, 'minute')}"
    )
    title = _as_text(exam.title) + ", worked. Do not hand this out" * worked
    forms = "".join(f"    {_forms(question)},\n" for question in exam.questions)
    setup = f'# Run this cell first.\n{IMPORT}\n\npaper = Paper(\n    "{paper.code}",\n{forms})'
    heading = f"# {title}\n\n**{_as_text(paper.person.label)}**\n\n*{about}*\n\n{_HOW}"
    found = [Cell(False, heading), Cell(True, setup)]
    for question, variant in exam.variants(paper):
        heading = f"## Question {question.number}. {question.title}"
        worth = f"*{counted(question.worth, 'point')} · about {question.minutes} min*"
        found.append(Cell(False, f"{heading}\n\n{worth}\n\n{variant.markdown}"))
        found.append(Cell(True, _answer_cell(question, variant, worked)))
        found += [Cell(False, variant.worked)] * worked
    return [*found, Cell(False, _LAST), Cell(True, "paper.check()")]


def notebook(exam: Exam, paper: Paper, worked: bool) -> bytes:
    """Written directly, since nbformat's validation would take most of the command's time."""
    made: list[dict[str, object]] = [
        {"cell_type": "code" if cell.is_code else "markdown", "id": f"cell-{at}", "metadata": {}}
        | {"source": cell.source.splitlines(keepends=True)}
        | ({"execution_count": None, "outputs": []} if cell.is_code else {})
        for at, cell in enumerate(cells(exam, paper, worked), 1)
    ]
    whole = {"cells": made, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False).encode()


def _answer_cell(question: Question, variant: Variant, worked: bool) -> str:
    lines = [
        f"{variable} = {variant.answers[part] if worked else None}  # {question.forms[part]}"
        for part, variable in question.variables.items()
    ]
    return "\n".join([*lines, "", f'paper.check("q{question.number}")'])


def _forms(question: Question) -> str:
    def call(form: Form) -> str:
        arguments = [form.shape, form.decimals, form.unit]
        while arguments and not arguments[-1] and arguments != [None]:
            arguments.pop()
        return f"Form({', '.join(map(repr, arguments))})"

    parts = ", ".join(f'"{name}": {call(form)}' for name, form in question.forms.items())
    return f"q{question.number}={{{parts}}}"


def _as_text(words: str) -> str:
    """So that nothing in a name is read as Markdown, HTML or mathematics."""
    escaped = re.sub(r"[&<>\\*_`\[\]#~]", lambda found: f"&#{ord(found[0])};", words)
    return " ".join(escaped.replace("$", "<span>&#36;</span>").split())
