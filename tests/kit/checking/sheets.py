"""Small worksheets made in a test, so that the judge is tested apart from the course's own."""

import textwrap

from course_tools.authoring.keys import compile_key
from course_tools.authoring.sheets import SheetSource, SourceCell
from tests.exercises.answers import grade_in

COMMON = {"minutes": 1, "section": "Somewhere", "hints": ["a", "b", "c"]}


class Sheet:
    def __init__(self, given):
        self.source = SheetSource("99_trial", True, [SourceCell(True, given, "given")], [])

    def add(self, exercise, solution, starter=None):
        exercise.solution = textwrap.dedent(solution).strip()
        exercise.starter = starter or {
            "function": f"def {exercise.name}(*args):\n    raise NotImplementedError",
            "module": f"class {exercise.name}:\n    def __init__(self): raise NotImplementedError",
        }.get(exercise.kind, f"{exercise.name} = None")
        self.source.cells.append(SourceCell(True, exercise.solution, "solution", exercise))
        self.source.exercises.append(exercise)
        return exercise

    def key(self, exercise):
        assert exercise.name in self.source.namespace  # runs the solutions
        return compile_key(self.source, exercise, seed=0)

    def grade(self, exercise, *cells):
        """Grade the sheet with these cells, or `{old: new}` edits to this solution, run last."""
        sources = [exercise.source_of(c) if isinstance(c, dict) else c for c in cells]
        return grade_in(self.source.namespace, self.key(exercise), *map(textwrap.dedent, sources))
