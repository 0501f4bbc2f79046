"""How often answers from another student's paper are flagged, and how often honest ones are.

Every honest answer here is wrong, and no mistake is named, which is the worst case.
"""

import argparse
import random

import numpy as np

from course_tools.grading.exams import setting
from course_tools.grading.exams.borrowed import Papers
from course_tools.grading.exams.record import VERSION, Exam
from course_tools.grading.intake.owners import Person


def measure(students: int) -> dict[str, int]:
    """For each way of answering, how many of the students are flagged."""
    exam, rng = Exam(VERSION, "Exam", "benchmark", {}, []), random.Random(0)
    setting.add_questions(exam, setting.choose([], []))
    setting.add_papers(exam, [Person(f"s{number}") for number in range(students)], "plain")
    papers, flagged = Papers(exam), dict[str, int]()
    for at, own in enumerate(exam.papers):
        friend = exam.papers[at - 1]
        right, theirs = ([(q, v.answers) for q, v in exam.variants(p)] for p in (own, friend))
        slips = [
            (question, {part: _slip(value, rng) for part, value in answers.items()})
            for question, answers in right
        ]
        misread = [(q, exam.family(q).draw(f"misread {at}").answers) for q in exam.questions]
        for way, answers in {
            "a friend's whole paper": theirs,
            "two of a friend's questions": rng.sample(theirs, 2),
            "one of a friend's questions": rng.sample(theirs, 1),
            "only the last part of each of a friend's questions": [
                (question, dict([*answers.items()][-1:])) for question, answers in theirs
            ],
            "a slip in every part": slips,
            "three questions worked with other numbers": rng.sample(misread, 3),
        }.items():
            found = [source.paper for source in papers.sources(own, answers)]
            is_flagged = any(each is friend for each in found) if "friend" in way else bool(found)
            flagged[way] = flagged.get(way, 0) + is_flagged
    return flagged


def _slip(value: object, rng: random.Random) -> object:
    array = np.array(value)
    return rng.choice([array * 2, array + 1, -array, np.flip(array) * 3, array - 1]).tolist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200)
    size = parser.parse_args().students
    for way, count in measure(size).items():
        print(f"{count:>5} of {size} flagged: {way}")
