"""Reads numbers as people type them: "12,000", "−0.5", "3/8", "4 × 512^2", "(2, 8, 64)"."""

import ast
import math
import operator
import re
import unicodedata
from typing import Any

import numpy as np

from course_lib.errors import CourseError

MAX_LENGTH = 500
SPELLINGS = str.maketrans({"−": "-", "–": "-", "×": "x", "·": "*", "÷": "/", "^": "**", "’": "'"})
OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Any] = {
    "sqrt": math.sqrt,
    "exp": math.exp,
    "ln": math.log,
    "log2": math.log2,
    "log10": math.log10,
}
# What NumPy and torch print around their numbers, which a student may paste.
WRAPPER = r"\b(?:np\.|numpy\.|torch\.)?(?:array|tensor|Size|(?:float|int)\d\d)(?=\()"
# Thousands, separated by commas. India groups the higher digits in twos.
GROUPED = r"(?<![\d.,])[1-9](?:\d?(?:,\d\d)+,\d{3}|\d{0,2}(?:,\d{3})+)(?!,?\d)"
INNER_COMMA = r"(?<=\d),(?=\d)"
TIMES = r"(?<=[\d)]) ?x ?(?=[-\d(])"


def one_number(text: str, is_whole: bool) -> Any:
    """A comma separates thousands or marks the decimals. If it could do either, it is refused."""
    text = re.sub(r"(?<=\d)[ '](?=\d{3}(?!\d))", "", _tidy(text))
    if not is_whole and (either := re.search(r"(?<![\d.,])([1-9]\d{0,2}),(\d{3})(?![\d.,])", text)):
        left, right = either.groups()
        raise CourseError(
            f"has a comma that could mean {left}{right} or {left}.{right}. Write one of those."
        )
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3}){2,}", text):
        text = text.replace(".", "")
    elif is_whole and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise CourseError("should be a whole number. Write it without a point between the digits.")
    text = _ungrouped(text)
    return _calculate(text if is_whole else re.sub(INNER_COMMA, ".", text))


def numbers(text: str, count: int, is_whole: bool) -> Any:
    """A list, or a list of rows. Commas or spaces separate entries; semicolons or lines, rows.

    A comma between two digits is part of a number only if that makes `count` numbers.
    """
    text = _tidy(text if "[" in text else text.replace("\n", ";"))
    joined = _ungrouped(text) if is_whole else re.sub(INNER_COMMA, ".", text)
    try:
        found = _rows(joined)
        if np.size(found) == count:
            return found
    except (CourseError, ValueError):  # or its rows differ in length
        pass
    return _rows(text)


def shape(text: str) -> Any:
    """Its length is not told, so nothing shows whether "8, 1,536" has two sizes or three."""
    text = _tidy(text)
    if " " in text and (either := re.search(GROUPED, text)):
        raise CourseError(
            f"has {either[0]}, which could be one size or several. Put a space after each comma "
            "between sizes, and no comma inside a size."
        )
    is_product = re.fullmatch(r"[(\[]?\d+( ?[x*] ?\d+)+[)\]]?", text)  # as in 2 × 8 × 64
    return _rows(re.sub("[x*]", ",", text) if is_product else text)


def _rows(text: str) -> Any:
    if ";" in text:
        pieces = re.sub(r"^\(([^()]*)\)$", r"\1", re.sub(r"[][]", "", text)).split(";")
        rows = [_rows(row.strip()) for row in pieces if row.strip()]
        return [row for [row] in rows] if all(len(row) == 1 for row in rows) else rows
    found = _calculate(re.sub(r"(?<=[\d.\])]) (?=[-+]?[\d.\[(])", ",", text))
    return found if isinstance(found, list) else [found]


def _ungrouped(text: str) -> str:
    return re.sub(GROUPED, lambda found: found[0].replace(",", ""), text)


def _tidy(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise CourseError(f"is longer than {MAX_LENGTH} characters.")
    text = unicodedata.normalize("NFKC", re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text))
    return " ".join(re.sub(WRAPPER, "", text).translate(SPELLINGS).split())


def _calculate(text: str) -> Any:
    if "log(" in text:
        raise CourseError("has `log`, whose base is not clear. Write `ln`, `log2` or `log10`.")
    try:
        return _value(ast.parse(re.sub(TIMES, "*", text), mode="eval").body)
    except (SyntaxError, KeyError, TypeError, RecursionError, MemoryError):
        raise CourseError(
            "cannot be read as numbers. Use digits, with no words or units, and a point for "
            "decimals."
        ) from None
    except (ArithmeticError, ValueError):
        raise CourseError("cannot be calculated: it is too large, or not defined.") from None


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.List | ast.Tuple):
        return list(map(_value, node.elts))
    return float(_number(node))


def _number(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            return value
        case ast.Name("e"):
            return math.e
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
