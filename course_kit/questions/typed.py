"""Reads numbers as people type them: "12,000", "−0.5", "3/8", "4 × 512^2", "(2, 8, 64)"."""

import ast
import math
import operator
import re
from typing import Any

from course_lib.errors import CourseError

MAX_LENGTH = 500
SPELLINGS = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "^": "**", "²": "**2", "，": ","}
)
OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Any] = {"sqrt": math.sqrt, "exp": math.exp, "ln": math.log, "log": math.log}
GROUPED = r"(?<![\d.,])[1-9]\d{0,2}(?:%s\d{3})+(?!,?\d)"


def one_number(text: str, is_whole: bool) -> Any:
    """A comma separates thousands or marks the decimals. If it could do either, it is refused."""
    text = _tidy(text)
    if not is_whole and (either := re.search(r"(?<![\d.,])([1-9]\d{0,2}),(\d{3})(?![\d.,])", text)):
        left, right = either.groups()
        raise CourseError(
            f"has a comma that could mean {left}{right} or {left}.{right}. Write one of those."
        )
    if is_whole and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise CourseError("should be a whole number. Write it without points between the digits.")
    text = re.sub(GROUPED % "[, ']", lambda found: re.sub(r"\D", "", found[0]), text)
    text = text if is_whole else re.sub(r"(?<=\d),(?=\d)", ".", text)
    return _calculate(re.sub(r"(?<=[\d)]) ?x ?(?=[\d(])", "*", text))


def numbers(text: str) -> Any:
    """A list, or a list of rows. Commas or spaces separate entries, and semicolons rows."""
    text = _tidy(text)
    if ";" in text:
        rows = [numbers(row.strip("[]() ")) for row in text.split(";") if row.strip("[]() ")]
        return [row for [row] in rows] if all(len(row) == 1 for row in rows) else rows
    text = re.sub(r"(?<=[\d.\])]) (?=[-+]?[\d.\[(])", ",", text)
    found = _calculate(re.sub(r"(?<=\d) ?x ?(?=\d)", ",", text))
    return found if isinstance(found, list) else [found]


def _tidy(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise CourseError(f"is longer than {MAX_LENGTH} characters.")
    return " ".join(text.translate(SPELLINGS).split())


def _calculate(text: str) -> Any:
    try:
        return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, KeyError, TypeError, RecursionError, MemoryError):
        raise CourseError(
            "cannot be read as numbers. Use digits, with no words or units, and a point for "
            "decimals."
        ) from None
    except (ArithmeticError, ValueError):
        raise CourseError("cannot be calculated: it is too large, or not defined.") from None


def _value(node: ast.expr) -> Any:
    return list(map(_value, node.elts)) if isinstance(node, ast.List | ast.Tuple) else _number(node)


def _number(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            return value
        case ast.UnaryOp(sign, operand):
            return OPERATORS[type(sign)](_number(operand))
        case ast.BinOp(left, sign, right):
            a, b = _number(left), _number(right)
            if isinstance(sign, ast.Pow):
                math.pow(a, b)  # raises at once where the exact power would take hours
            return OPERATORS[type(sign)](a, b)
        case ast.Call(ast.Name(name), [argument], []):
            return FUNCTIONS[name](_number(argument))
    raise SyntaxError
