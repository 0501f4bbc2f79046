"""What the text of an answer shows, whatever it computes."""

import dis
import linecache
import re
from types import FunctionType

from course_kit.checking.probing.scope import own_functions

_NO_CODE = re.compile(r"""'[^']*'|"[^"]*"|#.*""")
_CARET = re.compile(r"\^\s*(?!1\b)-?\d")  # `i ^ 1` and `a ^ (b)` may be meant
_SHARED_ROWS = re.compile(r"= *\[\[[^\[\]]+\] *\*[^\[\]]+\] *\*")
_MAKES_A_NEW_VALUE = re.compile(
    r"\s*(?!.*(out|inplace) *=)(\w+\.)*(transpose|swapaxes|moveaxis|permute|reshape|view|flatten|"
    r"(un)?squeeze|masked_fill|where|astype|contiguous|detach|softmax|relu|sorted|\w*norm\d?|"
    r"drop|dropout|np\.append|np\.sort)\("
)


def slips_in_text(answer: object) -> dict[str, int]:
    """The line of each, by its id."""
    found = {}
    for function in own_functions(answer):
        for number, line in _lines(function).items():
            if _CARET.search(line):
                found["caret_for_power"] = number
            if _SHARED_ROWS.search(line):
                found["rows_shared"] = number
            elif _MAKES_A_NEW_VALUE.match(line) and _drops_a_value(function, number):
                found["result_dropped"] = number
    return found


def working_lines(answer: object, filename: str) -> list[int]:
    """The lines that run when it is called, which leaves out a module's `__init__`."""
    here = [each for each in own_functions(answer) if each.__code__.co_filename == filename]
    functions = [each for each in here if each.__name__ != "__init__"]
    lines = {n: line for function in functions for n, line in _lines(function).items()}
    return sorted(n for n, line in lines.items() if not line.lstrip().startswith(("def ", "@")))


def _lines(function: FunctionType) -> dict[int, str]:
    """Without strings and comments."""
    code = function.__code__
    numbers = {number for _, _, number in code.co_lines() if number}
    return {n: _NO_CODE.sub("", linecache.getline(code.co_filename, n)) for n in sorted(numbers)}


def _drops_a_value(function: FunctionType, number: int) -> bool:
    """Whether the line starts a statement that is only an expression."""
    steps = dis.get_instructions(function)
    return any(
        s.opname == "POP_TOP" and s.positions and s.positions.lineno == number for s in steps
    )
