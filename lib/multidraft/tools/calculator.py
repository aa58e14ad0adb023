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


class CalculationError(Error):
    """The expression is not arithmetic, or has no value within bounds."""


def calculator(expression: str) -> int | float:
    """Work out arithmetic: numbers, + - * / ^, brackets, and "10% of 50"."""
    value = calculate(expression)
    return value if abs(value) < 2**63 else float(value)


def operand(value: object) -> str:
    """A result as part of an expression. A bare -3 before `^ 2` would give -9."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return as_text(value)
    digits = f"{Decimal(str(value)):f}"
    return f"({digits})" if value < 0 else digits


def calculate(expression: str) -> int | float:
    """The value of numbers joined by + - * / ^ and brackets. `10%` is a tenth."""
    if len(expression) > MAX_LENGTH:
        raise CalculationError(f"the expression is over {MAX_LENGTH} characters. Shorten it.")
    source = " ".join(expression.translate(_SPELLINGS).split())
    source = re.sub(r"(?<![0-9.])0+(?=[0-9])", "", source)
    source = re.sub(r"(?i)(%|per ?cent\b)( of\b)?", lambda m: "% *" if m[2] else "%", source)
    source = re.sub(r"([0-9.]+|\([^()]*\)) ?%", r"(\1/100)", source)
    try:
        if not re.fullmatch(r"[-+*/(). 0-9]+", source) or re.search(r"[0-9.)] ?\(", source):
            raise SyntaxError
        value = _value(ast.parse(source, mode="eval").body, source)
    except (SyntaxError, RecursionError, MemoryError):
        raise CalculationError(
            f'"{expression[:80]}" is not arithmetic. Use numbers, + - * / ^ % and brackets.'
        ) from None
    except ZeroDivisionError:
        raise CalculationError(f'"{expression[:80]}" divides by zero.') from None
    except OverflowError:
        raise CalculationError(f'"{expression[:80]}" has no real value within bounds.') from None
    return int(value) if value.denominator == 1 else float(value)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _value(node: ast.expr, source: str) -> Fraction:
    match node:
        case ast.Constant(value=int() | float()):
            result: Any = source[node.col_offset : node.end_col_offset]  # 0.1 stays a tenth
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            result = _value(node.operand, source) * (-1 if isinstance(node.op, ast.USub) else 1)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            left, right = _value(node.left, source), _value(node.right, source)
            if isinstance(node.op, ast.Pow) and abs(right) * (_bits(left) - 1) > MAX_BITS:
                raise OverflowError
            result = _OPERATORS[type(node.op)](left, right)
        case _:
            raise SyntaxError
    if isinstance(result, complex) or _bits(value := Fraction(result)) > MAX_BITS:
        raise OverflowError
    return value
