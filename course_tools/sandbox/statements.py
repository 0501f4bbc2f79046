"""Cuts a cell into statements that can each run, or fail, alone."""

from __future__ import annotations
import __future__

import ast
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import CodeType

from msgspec import Struct

from course_tools.sandbox.help_calls import HELP

# Cell magics whose body is the notebook's own Python.
WRAPPERS = ("time", "timeit", "capture", "prun")
WRAPPER_LINE = re.compile(rf"^[ \t]*%%(?:{'|'.join(WRAPPERS)})\b.*$", re.MULTILINE)
OPENS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")
DEFINES = re.compile(
    r"^\s*(?:def|class)\s+(\w+)|^(\w+)\s*(?::[^=\n]*)?=|^\w+ (\w+)\(", re.MULTILINE
)
UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
MOST_PIECES = 300  # that one statement may span, in a cell that has a syntax error


class Statement(Struct):
    source: str
    code: CodeType | None = None
    error: str = ""  # why there is no code, to follow "Cell 7"
    binds: frozenset[str] = frozenset()
    alters: frozenset[str] = frozenset()  # as `table[key] = ...` and `items.append(...)` do
    reads: frozenset[str] = frozenset()  # every global that it may read, and some more
    checks: tuple[str, ...] = ()  # the names that it gives to `check`
    imports: bool = False


def read_cell(source: str, filename: str) -> list[Statement]:
    """The cell's statements, whose tracebacks and `inspect` will show it under `filename`."""
    source = source.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
    try:
        parts: list[ast.stmt | Statement] = [*ast.parse(source).body]
    except UNREADABLE:
        source, parts = _read_ipython(WRAPPER_LINE.sub("", source))
    lines = [f"{text}\n" for text in source.split("\n")]
    linecache.cache[filename] = (len(source), None, lines, filename)
    statements = []
    for part in parts:
        if isinstance(part, Statement):
            statements.append(part)
        elif (body := _wrapped_body(part)) is not None:
            statements += read_cell(body, f"{filename[:-1]}, line {part.lineno}>")
        else:
            text = _text_of(part, lines)
            statements += [_compile(node, text, filename) for node in _one_name_each(part)]
    return statements


def unreadable(source: str, error: str) -> Statement:
    """A statement that cannot run, with the names that it looks meant to define."""
    names = {name for match in DEFINES.findall(source) for name in match if name}
    return Statement(source.strip("\n"), error=error, binds=frozenset(names))


@cache
def transformer() -> Callable[[str], str]:
    """IPython's translation of magics and shell lines into Python.

    It is loaded without IPython's `__init__`, which imports a whole terminal application and would
    double the time that a worker takes to start.
    """
    spec = None if "IPython" in sys.modules else find_spec("IPython")
    if spec:
        sys.modules["IPython"] = module_from_spec(spec)
    try:
        return import_module("IPython.core.inputtransformer2").TransformerManager().transform_cell
    finally:
        if spec:
            for name in [name for name in sys.modules if name.partition(".")[0] == "IPython"]:
                del sys.modules[name]


def _translate(source: str) -> str:
    blank = source[: len(source) - len(source.lstrip())].count("\n")  # which IPython drops
    try:
        return "\n" * blank + transformer()(source).removesuffix("\n") if source.strip() else source
    except Exception:  # its tokenizer's complaint; the parser will make a clearer one
        return source


def _read_ipython(source: str) -> tuple[str, list[ast.stmt | Statement]]:
    python = _translate(source)
    try:
        return python, [*ast.parse(python).body]
    except UNREADABLE:
        return _salvage(source)


def _salvage(source: str) -> tuple[str, list[ast.stmt | Statement]]:
    """Read around syntax errors, since an exported script may hold every answer in one cell."""
    lines = source.split("\n")
    starts = [
        number
        for number, text in enumerate(lines)
        if not number or (OPENS_STATEMENT.match(text) and not lines[number - 1].startswith("@"))
    ] + [len(lines)]
    parts: list[ast.stmt | Statement] = []
    first = 0
    while first < len(starts) - 1:
        start, complaint = starts[first], None
        for last in range(first + 1, min(first + MOST_PIECES, len(starts))):
            try:
                python, tree = _parse_piece("\n".join(lines[start : starts[last]]))
            except UNREADABLE as error:
                complaint = error
                if UNFINISHED.search(str(error)):
                    continue
                break
            parts += ast.increment_lineno(tree, start).body
            size = starts[last] - start
            lines[start : starts[last]] = (python.split("\n") + [""] * size)[:size]
            first, complaint = last, None
            break
        if complaint:
            first += 1
            piece = "\n".join(lines[start : starts[first]])
            parts.append(unreadable(piece, _describe(_own_error(piece) or complaint, lines, start)))
    return "\n".join(lines), parts


def _parse_piece(piece: str) -> tuple[str, ast.Module]:
    try:
        return piece, ast.parse(piece)
    except SyntaxError:
        python = _translate(piece)
        return python, ast.parse(python)


def _own_error(piece: str) -> Exception | None:
    try:
        _parse_piece(piece)
    except UNREADABLE as error:
        return error
    return None


def _describe(error: Exception, lines: list[str], offset: int = 0) -> str:
    if not isinstance(error, SyntaxError) or not error.lineno:
        return "cannot be read as Python"
    number = min(error.lineno + offset, len(lines))
    return f"has a syntax error on line {number}, `{lines[number - 1].strip()[:120]}`: {error.msg}"


def _wrapped_body(node: ast.stmt) -> str | None:
    """The code under `%%time`, or after `%time`, once IPython has made a call of it."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr=how), [ast.Constant(magic), *_, last])):
            wraps = (how == "run_cell_magic" and magic in WRAPPERS) or (
                how == "run_line_magic" and magic == "time"
            )
            if wraps and isinstance(last, ast.Constant) and isinstance(last.value, str):
                return last.value
    return None


def _text_of(node: ast.stmt, lines: list[str]) -> str:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    own = [text.encode() for text in lines[first - 1 : node.end_lineno]] or [b""]
    own[-1] = own[-1][: node.end_col_offset]
    own[0] = own[0][node.col_offset :]
    return b"".join(own).decode(errors="replace")


def _one_name_each(node: ast.stmt) -> list[ast.stmt]:
    """`import a, b` as two statements, so that a missing `a` does not cost `b`."""
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([name]), node) for name in node.names]
    if isinstance(node, ast.ImportFrom):
        return [
            ast.copy_location(ast.ImportFrom(node.module, [name], node.level), node)
            for name in node.names
        ]
    return [node]


def _compile(node: ast.stmt, source: str, filename: str) -> Statement:
    try:  # annotations are left unevaluated: they take time, and grade nothing
        flags = __future__.annotations.compiler_flag
        code = compile(ast.Module([node], []), filename, "exec", flags, dont_inherit=True)
    except UNREADABLE as error:
        return unreadable(source, _describe(error, linecache.getlines(filename)))
    binds, alters, checks = set(), set(), []
    for part in _outer_nodes(node):
        match part:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                binds.add(part.name)
            case ast.Name(name, ast.Store()):
                binds.add(name)
            case ast.alias(name, alias):
                binds.add(alias or name.partition(".")[0])
            case (
                ast.Subscript(ast.Name(name), ctx=ast.Store())
                | ast.Attribute(ast.Name(name), ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
            ):
                alters.add(name)
            case ast.Call(
                ast.Name("check") | ast.Attribute(attr="check"), [ast.Constant(name), *_]
            ) | ast.Call(ast.Name(), [ast.Constant(name), ast.Name()]) if isinstance(
                name, str
            ) and getattr(part.func, "id", "") not in ("print", *HELP):
                checks.append(name)
    return Statement(
        source,
        code,
        binds=frozenset(binds),
        alters=frozenset(alters),
        reads=frozenset(_names_in(code)),
        checks=tuple(checks),
        imports=isinstance(node, ast.Import | ast.ImportFrom),
    )


def _outer_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run in the notebook's own scope."""
    scopes = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)
    waiting = [node]
    while waiting:
        yield (part := waiting.pop())
        if not isinstance(part, scopes):
            waiting += ast.iter_child_nodes(part)


def _names_in(code: CodeType) -> set[str]:
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names
