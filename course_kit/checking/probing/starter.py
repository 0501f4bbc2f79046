"""Tells an untouched starter from an attempt. Comments and docstrings make no attempt."""

import ast
import inspect
import linecache
import textwrap
from functools import lru_cache
from types import CodeType, FunctionType

from course_kit.checking.data.keys import Probe


def is_starter(source: str, probe: Probe) -> bool:
    """Whether this statement is the one that the worksheet came with."""
    return _outline(source) in _statements(probe.starter)


def is_untouched(answer: object, probe: Probe) -> bool:
    """Whether this function, or every method of this class, is still the starter's."""
    members = vars(answer).values() if isinstance(answer, type) else [answer]
    theirs = {f.__name__: f.__code__ for f in members if isinstance(f, FunctionType)}
    ours = _functions(probe.starter, probe.name)
    return theirs.keys() == ours.keys() and all(
        _same_function(code, *ours[name]) for name, code in theirs.items()
    )


def _same_function(code: CodeType, starter: CodeType, outline: str) -> bool:
    if code.co_names != starter.co_names:
        return False
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    if not lines:  # typed at a prompt, or made by `exec`
        return (code.co_code, code.co_consts) == (starter.co_code, starter.co_consts)
    return _outline(textwrap.dedent("".join(inspect.getblock(lines)))) == outline


@lru_cache(maxsize=256)
def _functions(starter: str, name: str) -> dict[str, tuple[CodeType, str]]:
    """The starter's function, or its class's methods, each compiled and as an outline."""
    definition = next(n for n in ast.parse(starter).body if getattr(n, "name", "") == name)
    nodes = definition.body if isinstance(definition, ast.ClassDef) else [definition]
    found = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            module = compile(ast.Module([node], []), "<starter>", "exec")
            codes = (c for c in module.co_consts if isinstance(c, CodeType))
            code = next(c for c in codes if c.co_name == node.name)
            found[node.name] = code, _outline(ast.unparse(node))
    return found


@lru_cache(maxsize=256)
def _statements(starter: str) -> set[str]:
    return {_outline(starter), *(_outline(ast.unparse(n)) for n in ast.parse(starter).body)}


@lru_cache(maxsize=256)
def _outline(source: str) -> str:
    try:
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                node.body = [line for line in node.body if not _is_remark(line)]
        return ast.dump(tree)
    except (SyntaxError, ValueError, RecursionError):
        return ""


def _is_remark(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
