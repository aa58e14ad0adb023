"""Exact, bounded arithmetic. Nothing is evaluated as Python."""

import ast
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from multidraft.base.errors import Error
from multidraft.base.values import as_text
from multidraft.formats.traits import declare

MAX_LENGTH = 1000
MAX_BITS = 1000
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_SPELLINGS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})  # noqa: RUF001
_LEADING_ZEROS = re.compile(r"(?<![0-9.])0+(?=[0-9])")
_PERCENT_WORD = re.compile(r"per ?cent\b", re.IGNORECASE)
_PERCENT_OF = re.compile(r"% of\b", re.IGNORECASE)
_PERCENTAGE = re.compile(r"([0-9.]+|\([^()]*\)) ?%")
_ARITHMETIC = re.compile(r"[-+*/(). 0-9]+")
_CALL = re.compile(r"[0-9.)] ?\(")


class CalculationError(Error):
    """The expression is not arithmetic, or has no value within bounds."""


def operand(value: object) -> str:
    """A result as part of an expression. A bare -3 before `^ 2` would give -9."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return as_text(value)
    digits = f"{Decimal(str(value)):f}"
    return f"({digits})" if value < 0 else digits


@declare(effect="read", trusted=True, stays_in_workspace=True, pure=True, spell=operand)
def calculator(expression: str) -> int | float:
    """Work out arithmetic: numbers, + - * / ^, brackets, and "10% of 50"."""
    value = calculate(expression)
    return value if abs(value) < 2**63 else float(value)


def calculate(expression: str) -> int | float:
    """The value of numbers joined by + - * / ^ and brackets. `10%` is a tenth."""
    if len(expression) > MAX_LENGTH:
        raise CalculationError(f"the expression is over {MAX_LENGTH} characters. Shorten it.")
    source = _in_python_syntax(expression)
    try:
        value = _evaluate(_parse(source), source)
    except (SyntaxError, RecursionError, MemoryError):
        raise CalculationError(
            f'"{expression[:80]}" is not arithmetic. Use numbers, + - * / ^ % and brackets.'
        ) from None
    except ZeroDivisionError:
        raise CalculationError(f'"{expression[:80]}" divides by zero.') from None
    except OverflowError:
        raise CalculationError(f'"{expression[:80]}" has no real value within bounds.') from None
    return int(value) if value.denominator == 1 else float(value)


def _in_python_syntax(expression: str) -> str:
    source = " ".join(expression.translate(_SPELLINGS).split())
    source = _LEADING_ZEROS.sub("", source)
    source = _PERCENT_WORD.sub("%", source)
    source = _PERCENT_OF.sub("% *", source)
    return _PERCENTAGE.sub(r"(\1/100)", source)


def _parse(source: str) -> ast.expr:
    if not _ARITHMETIC.fullmatch(source) or _CALL.search(source):
        raise SyntaxError
    return ast.parse(source, mode="eval").body


def _evaluate(node: ast.expr, source: str) -> Fraction:
    match node:
        case ast.Constant(value=int() | float()):
            value = Fraction(source[node.col_offset : node.end_col_offset])  # 0.1 stays a tenth
        case ast.UnaryOp(op=ast.UAdd()):
            value = _evaluate(node.operand, source)
        case ast.UnaryOp(op=ast.USub()):
            value = -_evaluate(node.operand, source)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            value = _apply(node.op, _evaluate(node.left, source), _evaluate(node.right, source))
        case _:
            raise SyntaxError
    if _bits(value) > MAX_BITS:
        raise OverflowError
    return value


def _apply(operation: ast.operator, left: Fraction, right: Fraction) -> Fraction:
    if isinstance(operation, ast.Pow) and abs(right) * (_bits(left) - 1) > MAX_BITS:
        raise OverflowError  # before it is worked out, which could take hours
    result = _OPERATORS[type(operation)](left, right)
    if isinstance(result, complex):
        raise OverflowError
    return Fraction(result)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())
