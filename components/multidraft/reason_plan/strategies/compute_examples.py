"""The worked sums that `compute` shows the model."""

import functools
import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from multidraft.formats import spans
from multidraft.formats.values import read_number
from multidraft.tools.calculator import CalculationError, calculate

SEARCHED_NUMBERS = 6
SIGNS = "+-*/"
NOT_ARITHMETIC = "none"


class Example(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    expression: str
    method: str = ""


EXAMPLES = (
    Example(
        "A shelf holds 14 mugs and 9 plates. Nora takes 5 mugs away. "
        "How many mugs are left on the shelf?",
        "14-5",
        "Mugs left = mugs at first - mugs taken",
    ),
    Example(
        "A van carries 6 crates. Each crate holds 12 bottles. How many bottles does the van carry?",
        "6*12",
        "Bottles = crates * bottles in each crate",
    ),
    Example(
        "Omar had some stamps. He gave 7 to his aunt and now has 18. "
        "How many stamps did he have at first?",
        "18+7",
        "Stamps at first = stamps now + stamps given",
    ),
    Example(
        "A cafe sold 31 teas, 47 coffees and 20 juices. "
        "How many more coffees than teas did it sell?",
        "47-31",
        "More coffees than teas = coffees - teas",
    ),
    Example(
        "A gardener has 56 tulips and 3 spades. She plants the tulips in rows of 8. "
        "How many rows does she plant?",
        "56/8",
        "Rows = tulips / tulips in each row",
    ),
    Example(
        "Ines ran 15 laps. She ran 4 more laps than Theo. How many laps did Theo run?",
        "15-4",
        "Theo's laps = Ines's laps - the extra laps",
    ),
    Example(
        "A tank held 40 litres. 13 litres leaked out and then 22 litres were poured in. "
        "How many litres are in the tank now?",
        "40-13+22",
        "Litres now = litres at first - leaked + poured in",
    ),
    Example(
        "A printer has 50 posters to print and has finished 20. It prints 5 posters an hour. "
        "How many more hours does it need?",
        "(50-20)/5",
        "Hours = (posters - finished) / posters an hour",
    ),
)
NO_SUM = Example("Who chaired the club from 1998 to 2003?", NOT_ARITHMETIC, "It asks for a name")


def worked_out(text: str, answer: object, working: str | None) -> Example:
    """A task's example has no expression. This finds a shortest one, or else uses its answer."""
    value = read_number(answer, money=True)
    expression = NOT_ARITHMETIC if value is None else _expression_giving(float(value), text)
    return Example(text, expression, working or "")


@functools.cache
def _expression_giving(value: float, text: str) -> str:
    numbers = spans.numbers_in(text)[:SEARCHED_NUMBERS]
    for expression in _expressions_over(numbers):
        with suppress(CalculationError):
            if math.isclose(calculate(expression), value):
                return expression
    return f"{value:.15g}"


def _expressions_over(numbers: list[str]) -> Iterator[str]:
    """Those of two numbers, then of three, then of three with brackets."""
    for a, b in itertools.permutations(numbers, 2):
        for sign in SIGNS:
            yield f"{a}{sign}{b}"
    for form in ("{}{}{}{}{}", "({}{}{}){}{}"):
        for a, b, c in itertools.permutations(numbers, 3):
            for first, second in itertools.product(SIGNS, repeat=2):
                yield form.format(a, first, b, second, c)
