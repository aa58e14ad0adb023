"""Comparisons between an answer's fields, such as `sum(items.price) + tax == total`."""

import ast
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from multidraft.base.errors import InputError
from multidraft.formats.typed_values import day, normalise, number, plain_text
from multidraft.topology import Task

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
}
_ORDER: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (sum, len, abs, min, max)}
_NODES = (ast.Compare, ast.BoolOp, ast.And, ast.Or, ast.BinOp, ast.UnaryOp, ast.USub, ast.Call)
_ALLOWED = (*_NODES, ast.Name, ast.Attribute, ast.Constant, ast.Load, *_ARITHMETIC, *_ORDER)


class _Unknown(Exception):
    """The answer lacks a field, so the relation can be neither confirmed nor refuted."""


def _parse(relation: str) -> ast.expr:
    try:
        tree = ast.parse(relation.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        tree = ast.Constant(None)
    calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    if not (
        isinstance(tree, ast.Compare | ast.BoolOp)
        and all(isinstance(node, _ALLOWED) for node in ast.walk(tree))
        and all(isinstance(called, ast.Name) and called.id in _FUNCTIONS for called in calls)
    ):
        raise InputError(
            f'"{relation}" is not a relation. Compare fields with == != < <= > >=, using '
            f"+ - * / %, and, or, and {', '.join(_FUNCTIONS)}."
        )
    return tree


def fields_in(relation: str) -> set[str]:
    nodes = list(ast.walk(_parse(relation)))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}


def holds(relation: str, answer: Any, task: Task, tolerance: float) -> bool | None:
    """None if a field that it needs is missing. Numbers within `tolerance` are equal."""
    typed = _typed(answer, normalise(answer, task.schema, task.day_first))
    names = {"answer": typed, **(typed if isinstance(typed, dict) else {})}
    try:
        return bool(_value(_parse(relation), names, Decimal(str(tolerance))))
    except _Unknown:
        return None


def _typed(given: Any, normal: Any) -> Any:
    """Numbers as Decimal, dates as YYYY-MM-DD, which sorts, and other text in its plain form."""
    if isinstance(given, dict):
        return {name: _typed(item, normal[name]) for name, item in given.items()}
    if isinstance(given, list):
        return [_typed(*pair) for pair in zip(given, normal, strict=True)]
    if isinstance(given, str) and normal.startswith("date "):
        return None if " or " in normal else normal.removeprefix("date ")
    found = number(given, money=isinstance(normal, str) and normal.startswith("number "))
    if found is not None:
        return found
    return plain_text(given) if isinstance(given, str) else given


def _field(holder: Any, name: str) -> Any:
    if isinstance(holder, list):
        return [_field(item, name) for item in holder]
    if not isinstance(holder, dict) or holder.get(name) is None:
        raise _Unknown
    return holder[name]


def _value(node: ast.expr, names: dict[str, Any], tolerance: Decimal) -> Any:
    def of(inner: ast.expr) -> Any:
        return _value(inner, names, tolerance)

    match node:
        case ast.Constant(value=str() as text):
            return (day(text, None) if text[:4].isdigit() else None) or plain_text(text)
        case ast.Constant():
            return node.value if (found := number(node.value)) is None else found
        case ast.Name():
            return _field(names, node.id)
        case ast.Attribute():
            return _field(of(node.value), node.attr)
        case ast.UnaryOp():
            return -of(node.operand)
        case ast.BinOp():
            return _ARITHMETIC[type(node.op)](of(node.left), of(node.right))
        case ast.Call(func=ast.Name(id=name)):
            return _FUNCTIONS[name](*map(of, node.args))
        case ast.BoolOp():
            return (all if isinstance(node.op, ast.And) else any)(map(of, node.values))
        case ast.Compare():
            values = [of(node.left), *map(of, node.comparators)]
            for left, order, right in zip(values, node.ops, values[1:], strict=False):
                numeric = all(isinstance(each, Decimal | int) for each in (left, right))
                close = numeric and abs(left - right) <= tolerance
                if not _ORDER[type(order)](right if close else left, right):
                    return False
            return True
    raise _Unknown
