"""Compiles a student's function again, so that each expression hands its value to a recorder."""

import ast
import inspect
import linecache
from dataclasses import dataclass
from types import CodeType
from typing import Any

RECORD = "__record__"  # the global name under which the new code looks for the recorder
_COMPUTED = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Subscript, ast.Compare, ast.ListComp)


@dataclass(eq=False)
class Place:
    filename: str
    node: Any
    names: list[str]  # what its value is assigned to: one name, or one for each item


def instrumented(code: CodeType, places: list[Place]) -> CodeType | None:
    """The same code, calling `RECORD(number, value)` for each place that is added to `places`.

    None if its source is not to be had, or is no longer what was compiled.
    """
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    try:
        block = "".join(inspect.getblock(lines))
        indented = block[:1].isspace()
        tree: Any = ast.parse("if True:\n" * indented + block)
        node = tree.body[0].body[0] if indented else tree.body[0]
    except Exception:  # the tokenizer and the parser each have errors of their own
        return None
    if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
        return None
    ast.increment_lineno(node, code.co_firstlineno - 1 - indented)
    node.name, node.decorator_list = "_", []
    node.body = _Rewriter(code.co_filename, places).statements(node.body)
    # An outer function supplies the variables of the closure, such as the class for `super()`.
    outer: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    outer.body[0].body = [node]
    made = compile(outer, code.co_filename, "exec", dont_inherit=True)
    for name in ("outer", "_"):
        made = next(c for c in made.co_consts if isinstance(c, CodeType) and c.co_name == name)
    is_same = (made.co_freevars, {*made.co_names, RECORD}) == (
        code.co_freevars,
        {*code.co_names, RECORD},
    )
    return made.replace(co_name=code.co_name) if is_same else None


class _Rewriter(ast.NodeTransformer):
    def __init__(self, filename: str, places: list[Place]) -> None:
        self.filename, self.places = filename, places
        self.names: dict[ast.AST, list[str]] = {}

    def statements(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return self.generic_visit(ast.Module(body, [])).body  # type: ignore[attr-defined]

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.pattern | ast.arguments | ast.Constant):
            return node
        if isinstance(node, ast.Assign):
            self._name(node.targets[0], node.value)
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
            self._name(node.target, node.value)
        elif isinstance(node, ast.Return) and node.value:
            self.names[node.value] = ["return"]
        changed = _changed_in_place(node)
        self.generic_visit(node)
        if isinstance(node, ast.stmt):
            after = [self._recorded(_at(ast.Name(n, ast.Load()), node), [n]) for n in changed]
            return [node, *(_at(ast.Expr(call), node) for call in after)]
        is_view = isinstance(node, ast.Attribute) and node.attr in ("T", "mT", "grad")
        is_read = not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        if is_read and (is_view or isinstance(node, _COMPUTED) or node in self.names):
            return self._recorded(node, self.names.get(node, []))
        return node

    def _name(self, target: Any, value: Any) -> None:
        targets, values = getattr(target, "elts", [target]), getattr(value, "elts", [])
        names = [getattr(each, "id", "") for each in targets]
        if len(targets) > 1 and len(values) == len(targets):
            pairs = zip(values, names, strict=True)
            self.names |= {v: [name] for v, name in pairs if not isinstance(v, ast.Starred)}
        else:
            self.names[value] = names

    def _recorded(self, node: ast.expr, names: list[str]) -> ast.Call:
        self.places.append(Place(self.filename, node, names))
        number = _at(ast.Constant(len(self.places) - 1), node)
        return _at(ast.Call(_at(ast.Name(RECORD, ast.Load()), node), [number, node], []), node)


def _changed_in_place(node: ast.AST) -> list[str]:
    """The variables that a statement such as `x[i] = 0` or `rows.append(row)` may write into."""
    written: list[Any] = []
    if isinstance(node, ast.AugAssign):
        written = [node.target]
    elif isinstance(node, ast.Assign):
        written = [target for target in node.targets if isinstance(target, ast.Subscript)]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        call = node.value
        if isinstance(call.func, ast.Attribute):
            is_numpy = ast.unparse(call.func).startswith(("np.", "numpy."))
            written = call.args[:1] if is_numpy else [call.func]
    names = []
    for each in written:
        while isinstance(each, ast.Subscript | ast.Attribute):
            each = each.value
        if isinstance(each, ast.Name):
            names.append(each.id)
    return names


def _at(new: Any, old: ast.AST) -> Any:
    return ast.copy_location(new, old)


def original(node: Any) -> Any:
    """The expression inside a call of the recorder, or the node itself if it is no such call."""
    is_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") == RECORD
    return node.args[1] if is_call else node
