"""How long `check` takes on each exercise's slowest known answer, against its 100 ms budget.

python -m benchmarks.check_speed

The environment variable SHEET=NN limits the run to one worksheet.
"""

import time

from course_kit import check
from course_tools.authoring.keys import load_exercises
from course_tools.authoring.sheets import load_source
from tests.exercises import fresh_answers
from tests.exercises.answers import SHEETS


def milliseconds(name: str, answer: object) -> float:
    """The best of three, each of which reads the key from disk."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        check(name, answer, show=False)
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main() -> None:
    slowest = {"NumPy": (0.0, ""), "torch": (0.0, "")}
    drafts = fresh_answers.answers()
    for sheet in SHEETS:
        for exercise in load_exercises(sheet):
            cells = [exercise.solution, *exercise.wrong_sources().values()]
            cells += [draft.source for draft in drafts if draft.name == exercise.name]
            answers = [load_source(sheet).define(exercise.name, cell)[0] for cell in cells]
            worst = max(milliseconds(exercise.name, answer) for answer in answers)
            torch = exercise.kind == "module" or getattr(exercise, "tensors", False)
            kind = "torch" if torch else "NumPy"
            slowest[kind] = max(slowest[kind], (worst, exercise.name))
    for kind, (worst, name) in slowest.items():
        print(f"slowest {kind} check: {worst:.0f} ms ({name})")


if __name__ == "__main__":
    main()
