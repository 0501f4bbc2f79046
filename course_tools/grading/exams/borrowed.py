"""Finds wrong answers that are right on another student's paper, beyond what chance would give."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from course_kit.questions import read_answers
from course_tools.grading.exams.record import ALL_PARTS, Exam, Paper, Question

RISK = 0.02  # at most, that honest answers would fit some paper of the class this well
PARTLY = 100  # a slip often gives, for some of the parts, what a paper with other sizes has
MOST_AXES = 16  # a shape is padded to this length


class Source(NamedTuple):
    paper: Paper
    variables: list[str]  # the answers that fit it


class Papers:
    """The right values of a whole class, a row for each paper."""

    def __init__(self, exam: Exam) -> None:
        self.exam = exam
        self.rows = {paper.code: at for at, paper in enumerate(exam.papers)}

    @cached_property
    def columns(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By variable: the values and their tolerances."""
        columns = {}
        for at, question in enumerate(self.exam.questions):
            for part, variable in question.variables.items():
                asked = [paper.questions[at].parts[part] for paper in self.exam.papers]
                values = np.array([_flat(question, part, each.value) for each in asked])
                columns[variable] = values, np.array([each.tolerance for each in asked])
        return columns

    def sources(self, own: Paper, wrong: Iterable[tuple[Question, dict[str, Any]]]) -> list[Source]:
        """`wrong` has the answers to each question that no known mistake explains."""
        chances = np.ones(len(self.rows))
        variables: dict[int, list[str]] = defaultdict(list)
        for question, answers in wrong:
            chance, fits_all = np.ones(len(self.rows)), np.ones(len(self.rows), bool)
            given = read_answers(question.forms, answers).values
            for part, variable in question.variables.items():
                fits = self._fits(question, part, given.get(part))
                fits_all &= fits
                if not fits[self.rows[own.code]]:
                    # The parts of a question go together, so only the rarest one counts.
                    chance[fits] = np.minimum(chance[fits], question.chance[part] * PARTLY)
                    for row in np.flatnonzero(fits):
                        variables[int(row)].append(variable)
            chance[fits_all & (chance < 1)] = question.chance[ALL_PARTS]
            chances *= chance
        rows = np.flatnonzero(chances * max(len(self.rows), 1 / RISK) < RISK)
        best = sorted(map(int, rows), key=lambda row: chances[row])
        return [Source(self.exam.papers[row], variables[row]) for row in best]

    def _fits(self, question: Question, part: str, answer: Any) -> np.ndarray:
        values, tolerances = self.columns[question.variables[part]]
        if answer is None:
            return np.zeros(len(values), bool)
        return np.abs(values - _flat(question, part, answer)).max(axis=1) <= tolerances * (1 + 1e-9)


def _flat(question: Question, part: str, value: Any) -> np.ndarray:
    flat = np.ravel(value).astype(float)
    is_shape = question.forms[part].shape is None
    return np.concatenate([flat, np.full(MOST_AXES, -1.0)])[:MOST_AXES] if is_shape else flat
