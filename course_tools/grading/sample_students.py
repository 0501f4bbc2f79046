"""Made-up students, built from a worksheet's solutions, its known mistakes and its lesson."""

import ast
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from course_tools.authoring.exercise import Exercise
from course_tools.authoring.keys import load_exercises
from course_tools.authoring.sheets import load_source
from course_tools.catalogue import Files
from course_tools.grading.intake.notebook_files import read_notebook

FINDER, SOURCE, COPIER = 23, 30, 31  # one hands in the solutions, and one a neighbour's answers
_SHARED = (
    "I picture it as a noisy kitchen where every cook shouts an order at once. The loudest one "
    "wins unless somebody turns the whole room down, and after that the quiet ones get heard too, "
    "which is what my little experiment with bigger numbers seemed to show."
)

# Edits that suit any code, so that some answers are wrong in ways that no key names.
_SLIPS = [("np.exp(", "np.exp2("), ("np.sqrt(", "np.log("), (" / ", " * "), (" + ", " - ")]
_SHRUGS = ["I am not sure.", "I ran out of time here, but the lesson's plot seemed to show it."]
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


@dataclass
class SampleStudent:
    number: int
    cells: list[dict[str, Any]]
    made: dict[str, str]  # by exercise: "right", "blank", "slip", "written" or a mistake's id

    @property
    def name(self) -> str:
        return f"Sample {self.number:03}"

    @property
    def login(self) -> str:
        return f"sample{self.number:03}"

    def notebook(self) -> bytes:
        notebook = {"cells": self.cells, "metadata": {"kernelspec": _KERNEL}}
        return json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 5}, indent=1).encode()


def sample_students(
    sheet: str, count: int, seed: int = 0, week: int = 0
) -> Iterator[SampleStudent]:
    """No two notebooks are alike, and a larger class begins with a smaller one.

    A student has the same skill in each `week`, except that one in twenty-five falls behind.
    """
    cells, lesson = load_source(sheet).worksheet_cells(), _lesson_sentences(sheet)
    exercises = {each.starter: _Answers(each, lesson, seed) for each in load_exercises(sheet)}
    for number in range(1, count + 1):
        student = SampleStudent(number, [], {})
        author = SOURCE if number == COPIER else number
        skill = 1.0 if number == 1 else random.Random(f"{seed} {author}").betavariate(4, 1.8)
        skill *= 0.5**week if number % 25 == 13 else 1
        rng = random.Random(f"{seed} {author} {sheet}")
        for index, cell in enumerate(cells):
            source = cell["source"]
            if answers := exercises.get(source):
                student.made[answers.exercise.name], source = answers.of(number, rng, skill)
                if answers.exercise.kind != "written":  # there, a comment would be an answer
                    source += f"\n# {student.name}"  # so that no two cells are alike either
            student.cells.append({**cell, "source": source, "id": f"cell-{index}"})
        scratch = f"lucky_number = {number} * {rng.randint(2, 99)}"
        last_code = next(cell for cell in reversed(cells) if cell["cell_type"] == "code")
        student.cells.append({**last_code, "source": scratch, "id": "scratch"})
        yield student


class _Answers:
    def __init__(self, exercise: Exercise, lesson: list[str], seed: int) -> None:
        self.exercise = exercise
        self.right = [exercise.solution, exercise.solution, *exercise.right_sources()]
        self.wrong = list(exercise.wrong_sources().items())
        self.difficulty = random.Random(f"{seed} {exercise.name}").uniform(0.4, 1.5)
        self.slips = [
            exercise.solution.replace(line, line.replace(old, new, 1))
            for old, new in _SLIPS
            for line in exercise.solution.splitlines()
            if old in line.partition("#")[0]
            and '"' not in line
            and "while" not in exercise.solution
        ][:2]
        topic = set(re.findall(r"\w{5,}", exercise.solution))
        self.quotable = sorted(lesson, key=lambda text: -len(topic.intersection(text.split())))

    def of(self, number: int, rng: random.Random, skill: float) -> tuple[str, str]:
        exercise = self.exercise
        if number == FINDER:
            return "written" if exercise.kind == "written" else "right", exercise.solution
        made, source = self._pick(rng, skill)
        if exercise.kind == "written" and number in (SOURCE, COPIER):
            return "written", f"{exercise.name} = {_SHARED!r}"
        return made, source if made in ("blank", "written") else _retyped(source, number % 3)

    def _pick(self, rng: random.Random, skill: float) -> tuple[str, str]:
        exercise = self.exercise
        is_right = rng.random() < skill**self.difficulty
        if not is_right and rng.random() < 0.15:
            return "blank", exercise.starter
        if exercise.kind == "written":  # a good answer quotes the lesson's most relevant sentences
            share, among = (0.5, self.quotable[:7]) if is_right else (0.12, self.quotable[4:14])
            kept = [each for each in among if rng.random() < share]
            return "written", f"{exercise.name} = {' '.join(kept or [rng.choice(_SHRUGS)])!r}"
        if not is_right and self.slips and rng.random() < 0.2:
            return "slip", rng.choice(self.slips)
        if is_right or not self.wrong:
            return "right", rng.choice(self.right)
        # A few mistakes are common and the rest rare.
        return rng.choices(self.wrong, [1 / (n + 1) ** 1.5 for n in range(len(self.wrong))])[0]


def _lesson_sentences(sheet: str) -> list[str]:
    path = Files(sheet).lesson
    cells = read_notebook(path.read_bytes(), path.name).cells if path.exists() else []
    paragraphs = (text for cell in cells if not cell.is_code for text in cell.source.split("\n\n"))
    return [
        sentence
        for text in paragraphs
        for sentence in re.split(r"(?<=[.?]) ", " ".join(text.split()))
        if re.fullmatch(r"[A-Z][^|<\[*]{40,200}\.", sentence) and sentence.count("$") % 2 == 0
    ]


@cache
def _retyped(source: str, style: int) -> str:
    """The code with other names for its variables and no comments, as a student might type it."""
    tree = ast.parse(source)
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        own -= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        for name in (name for name in names if name.id in own and "nonlocal" not in source):
            name.id = ("my_{}", "the_{}", "{}_")[style].format(name.id)
    return ast.unparse(tree)
