"""How a student's answer differs from the solution: code by its lines, and data by its values."""

import ast
import difflib
import linecache
from typing import Any, NamedTuple

from course_kit.checking.assess import assess
from course_kit.checking.data.compare import same
from course_kit.checking.data.keys import WHOLE, Key
from course_kit.checking.data.plain import pack, unpack
from course_kit.checking.probing.observe import observe
from course_kit.checking.probing.scope import own_functions
from course_kit.checking.wording import shown

YOURS, SOLUTION = "-", "+"
NOTHING = "You have no answer yet to compare with it."


class Line(NamedTuple):
    sign: str  # YOURS, SOLUTION, or a space for a line of both
    text: str
    marks: str = ""  # not a space under each character that differs from the other's line


class Comparison(NamedTuple):
    remark: str
    lines: tuple[Line, ...] = ()


def compare_code(key: Key, answer: object, solution: str) -> Comparison:
    """None of the student's code is run: it may be stuck in a loop."""
    if answer is None:
        return Comparison(NOTHING)
    definition = _definition(answer)
    if definition is None:
        return Comparison(
            f"The code of your `{key.name}` cannot be found, so there is no comparison. Define it "
            "with `def` or `class` in a cell of its own, run that cell, and ask again."
        )
    yours, right = _bare_lines(definition), _bare_lines(ast.parse(solution))
    untouched = yours == _bare_lines(ast.parse(key.probe.starter).body[-1])
    if untouched and key.probe.is_stub:
        return Comparison(NOTHING)
    if yours == right:
        return Comparison("Yours is the same, apart from any comments, docstrings and layout.")
    remark = (
        "Yours is still the faulty code as given."
        if untouched
        else "A difference need not be a mistake: `check` says whether yours is right."
    )
    return Comparison(f"{remark} Comments, docstrings and layout are ignored.", _diff(yours, right))


def compare_values(key: Key, answer: Any) -> Comparison:
    result = assess(key, observe(key.probe, answer, {}))
    if result.status == "not_attempted":
        return Comparison(NOTHING)
    if not result.cases:  # it is not laid out as the starter is
        return Comparison(result.message)
    lines = []
    for case, expected in zip(key.probe.cases, key.expected, strict=True):
        is_whole = case.name == WHOLE
        label = f"{key.name} = " if is_whole else f'"{case.name}": '
        got, want = (
            unpack(pack(answer if is_whole else answer.get(case.name))),
            unpack(expected.value),
        )
        # Only the judge knows that "B, D" is {"b", "d"}, but it also passes a number that
        # follows from a wrong one.
        if (key.options and result.passed) or same(got, want, expected.tolerance, absolute=True):
            lines.append(Line(" ", label + _shown(want)))
        else:
            lines += [Line(YOURS, label + _shown(got)), Line(SOLUTION, label + _shown(want))]
    if all(line.sign == " " for line in lines):
        return Comparison("Yours agrees with it.")
    return Comparison("The values are compared, not the way that they are written.", tuple(lines))


def _shown(value: object) -> str:
    if isinstance(value, set):
        return "{" + ", ".join(sorted(map(repr, value))) + "}"
    return " ".join(shown(value).split())


def _definition(answer: object) -> ast.AST | None:
    """Found through a method, since `inspect` cannot find a class that a cell defined."""
    for function in own_functions(answer):
        code = function.__code__
        try:
            tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        except SyntaxError:  # its file has changed since
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                first = min(part.lineno for part in [node, *node.decorator_list])
                is_around = first <= code.co_firstlineno <= (node.end_lineno or 0)
                if is_around and node.name == getattr(answer, "__name__", ""):
                    return node
    return None


def _bare_lines(tree: ast.AST) -> list[str]:
    """The code in one layout, without comments, docstrings or blank lines."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return [line for line in ast.unparse(tree).split("\n") if line]


def _diff(yours: list[str], solution: list[str]) -> tuple[Line, ...]:
    lines: list[Line] = []
    for line in difflib.ndiff(yours, solution):
        if line[0] == "?":
            lines[-1] = lines[-1]._replace(marks=line[2:].rstrip())
        else:
            lines.append(Line(line[0], line[2:]))
    return tuple(lines)
