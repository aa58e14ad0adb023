"""The language of comparisons between an answer's fields: `sum(items.price) + tax == total`."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

from multidraft.base.errors import InputError
from multidraft.formats.answers import Leaf, changing_leaves
from multidraft.formats.values import Conventions, plain_text, read_date, read_number
from multidraft.topology import Task

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": sum,
    "len": len,
    "abs": abs,
    "min": min,
    "max": max,
}
_LOGIC = (ast.Compare, ast.BoolOp, ast.And, ast.Or, *_COMPARISONS)
_SUMS = (ast.BinOp, ast.UnaryOp, ast.USub, ast.Call, *_ARITHMETIC)
_VALUES = (ast.Name, ast.Attribute, ast.Constant, ast.Load)


class _MissingField(Exception):
    """The answer lacks a field, so the relation can be neither confirmed nor refuted."""


def fields_in(relation: str) -> set[str]:
    """The names that a relation reads. Raises InputError if it is no relation."""
    tree = _parse(relation)
    called = _called_in(tree)
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in called}


def holds(relation: str, answer: Any, task: Task, tolerance: float) -> bool | None:
    """None if a field that it needs is missing. Numbers within `tolerance` are equal."""
    typed = changing_leaves(answer, task.schema, partial(_typed, task.conventions))
    names = {"answer": typed}
    if isinstance(typed, dict):
        names |= typed
    evaluator = _Evaluator(names, Decimal(str(tolerance)))
    try:
        return bool(evaluator.value(_parse(relation)))
    except _MissingField:
        return None


def _parse(relation: str) -> ast.expr:
    try:
        tree = ast.parse(relation.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        tree = None
    if tree is None or not _is_relation(tree):
        raise InputError(
            f'"{relation}" is not a relation. Compare fields with == != < <= > >=, using '
            f"+ - * / %, and, or, and {', '.join(_FUNCTIONS)}."
        )
    return tree


def _is_relation(tree: ast.expr) -> bool:
    if not isinstance(tree, ast.Compare | ast.BoolOp):
        return False
    if not all(isinstance(node, _LOGIC + _SUMS + _VALUES) for node in ast.walk(tree)):
        return False
    return all(isinstance(node, ast.Name) and node.id in _FUNCTIONS for node in _called_in(tree))


def _called_in(tree: ast.expr) -> list[ast.expr]:
    return [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]


def _typed(conventions: Conventions, leaf: Leaf) -> Any:
    """Numbers as Decimal, dates as YYYY-MM-DD, which sorts, and other text in its plain form.

    A date that could be two days is None, as is an empty field.
    """
    if leaf.value == "" and leaf.kind != "text":
        return None
    if leaf.kind == "date" and (days := read_date(leaf.value, conventions)):
        return days[0].isoformat() if len(days) == 1 else None
    amount = read_number(leaf.value, conventions, money=leaf.kind == "money")
    if amount is not None:
        return amount
    return plain_text(leaf.value) if isinstance(leaf.value, str) else leaf.value


@dataclass(frozen=True)
class _Evaluator:
    names: dict[str, Any]
    tolerance: Decimal

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return _constant(node.value)
            case ast.Name():
                return _field(self.names, node.id)
            case ast.Attribute():
                return _field(self.value(node.value), node.attr)
            case ast.UnaryOp():
                return -self.value(node.operand)
            case ast.BinOp():
                return _ARITHMETIC[type(node.op)](self.value(node.left), self.value(node.right))
            case ast.Call(func=ast.Name(id=name)):
                return _FUNCTIONS[name](*map(self.value, node.args))
            case ast.BoolOp(op=ast.And()):
                return all(map(self.value, node.values))
            case ast.BoolOp():
                return any(map(self.value, node.values))
            case ast.Compare():
                return self._chain_holds(node)
        raise AssertionError(f"_parse let {ast.dump(node)} through")

    def _chain_holds(self, chain: ast.Compare) -> bool:
        values = [self.value(operand) for operand in (chain.left, *chain.comparators)]
        for sign, (left, right) in zip(chain.ops, pairwise(values), strict=True):
            if self._are_close(left, right):
                left = right
            if not _COMPARISONS[type(sign)](left, right):
                return False
        return True

    def _are_close(self, left: Any, right: Any) -> bool:
        if isinstance(left, Decimal | int) and isinstance(right, Decimal | int):
            return abs(Decimal(left) - Decimal(right)) <= self.tolerance
        return False


def _constant(written: Any) -> Any:
    if not isinstance(written, str):
        amount = read_number(written)
        return written if amount is None else amount
    begins_with_year = written[:4].isdigit()
    days = read_date(written, Conventions()) if begins_with_year else ()
    return days[0].isoformat() if days else plain_text(written)


def _field(holder: Any, name: str) -> Any:
    if isinstance(holder, list):
        return [_field(item, name) for item in holder]
    if not isinstance(holder, dict) or holder.get(name) is None:
        raise _MissingField
    return holder[name]
