"""Finds what builds, but is probably not what its author meant. `course build` warns of these."""

import ast
import re
from collections.abc import Iterator

from course_kit.checking.assess import assess
from course_kit.checking.data.keys import Key
from course_kit.checking.data.results import Result
from course_kit.checking.probing.observe import observe
from course_tools.authoring.exercise import Exercise, Function, Value, Written
from course_tools.authoring.keys import PUBLIC_SEED, compile_keys
from course_tools.authoring.sheets import SheetSource, load_source
from course_tools.catalogue import Files


def doubts(sheet: str) -> Iterator[str]:
    source, lesson = load_source(sheet), Files(sheet).lesson_source
    text = lesson.read_text("utf-8-sig", "replace") if lesson.is_file() else ""
    headings = re.findall(r"^# #{2,3} (.+)$", text, re.MULTILINE)
    first, again = (compile_keys(sheet, PUBLIC_SEED) for _ in range(2))
    for exercise, key, other in zip(source.exercises, first, again, strict=True):
        try:
            found = list(_in_the_answer(source, exercise, key))
            found += _in_the_other_answers(source, exercise, key)
        except Exception as error:  # students never run these, so the build goes on
            found = [f"the starter or another answer cannot be run: {str(error).rstrip('.')}"]
        if key.probe.cases != other.probe.cases:
            found.append("its cases change from run to run; draw them from `rng`")
        sections = {exercise.section, *(mistake.section for mistake in exercise.mistakes)}
        if headings:
            missing = sorted(sections - {"", *headings})
            found += [f"the lesson has no heading {name!r} to link to" for name in missing]
        yield from (f"In {exercise.name}, {doubt}." for doubt in found)


def _in_the_answer(source: SheetSource, exercise: Exercise, key: Key) -> Iterator[str]:
    if isinstance(exercise, Function):
        if all(expected.value is None for expected in key.expected):
            yield "the solution returns nothing"
        if _parameters(exercise.starter) != _parameters(exercise.solution):
            yield "the starter's parameters are not the solution's"
    if isinstance(exercise, Value):
        blank = source.define(exercise.name, exercise.starter)[0]
        if isinstance(blank, dict) and blank.keys() != exercise.groups.keys():
            yield "the starter's keys are not the groups"
        if not exercise.tolerance and any(isinstance(v, float) for v in exercise.parts().values()):
            yield "the answer is a float, which needs a `tolerance`"
        probe, right = key.probe, source.namespace
        followed = observe(probe, exercise.answer, right).followed
        if any(len(followed.get(part, [])) < len(ways) for part, ways in probe.follows.items()):
            yield "an expression in `follows` cannot be evaluated"


def _parameters(cell: str) -> list[str]:
    """Those of the function that the cell ends with, if it ends with one."""
    last = ast.parse(cell).body[-1]
    return [each.arg for each in last.args.args] if isinstance(last, ast.FunctionDef) else []


def _in_the_other_answers(source: SheetSource, exercise: Exercise, key: Key) -> Iterator[str]:
    """Try the starter, the mistakes and the right alternatives as a student's answers."""
    if isinstance(exercise, Written):
        return

    def tried(cell: str) -> Result:
        return assess(key, observe(key.probe, *source.define(exercise.name, cell)))

    if tried(exercise.starter).score:
        yield "the starter already earns points"
    for cell in exercise.right_sources():
        if not (result := tried(cell)).passed:
            yield f"an answer that should be right is told: {result.message.rstrip('.')}"
    for id, cell in exercise.wrong_sources().items():
        result = tried(cell)
        if result.mistake != id and cell != exercise.starter:
            said = "passes" if result.passed else f"is told: {result.message.rstrip('.')}"
            yield f"the mistake {id!r} is not recognised; an answer that makes it {said}"
