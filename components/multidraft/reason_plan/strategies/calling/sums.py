"""The calculator's one argument, which a model writes well only after many examples."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from multidraft import Context
from multidraft.formats.schemas import Schema
from multidraft.formats.spans import numbers_in
from multidraft.reason_plan.strategies import shapes, wording
from multidraft.reason_plan.strategies.calling.manners import Manner, compact
from multidraft.reason_plan.strategies.calling.units import factors_in
from multidraft.reason_plan.strategies.wording import Exchange

CALCULATOR = "calculator"
ORDERS = (
    "Give the calculator one expression that answers the request. Skip numbers that do not matter."
)
_AVERAGE = re.compile(r"\b(?:average|mean) of\b", re.IGNORECASE)
_POWER = re.compile(r"\^|\b(?:squared|cubed|square of|root of|power of|compound)", re.IGNORECASE)
_ANY_SUM = "^[-+*/%().0-9a-z${}^]{1,120}$"


class _Example(NamedTuple):
    request: str
    method: str
    expression: str


# Not those of `compute`, so that the two are not one voice under two names.
EXAMPLES = (
    _Example(
        "A bus had 32 riders and 2 drivers. 9 riders got off. How many riders are left?",
        "riders at first - riders who got off",
        "32-9",
    ),
    _Example(
        "Lena buys 7 packs of cards. Each pack has 15 cards. How many cards does she buy?",
        "packs * cards in each pack",
        "7*15",
    ),
    _Example(
        "A farm has 64 goats, 18 cows and 41 sheep. How many more goats than sheep does it have?",
        "goats - sheep",
        "64-41",
    ),
    _Example(
        "Ravi had some coins. He spent 6 and now has 21. How many coins did he have at first?",
        "coins now + coins spent",
        "21+6",
    ),
    _Example(
        "A baker has 72 buns and 4 ovens. He puts 9 buns in each bag. How many bags does he fill?",
        "buns / buns in each bag",
        "72/9",
    ),
    _Example(
        "Add up parcels of 35, 18 and 7 kg, then take 25 percent of that.",
        "(the parcels added up) * the percentage",
        "(35+18+7)*25%",
    ),
    _Example(
        "Mia read 28 pages. She read 11 more pages than Jon. How many pages did Jon read?",
        "Mia's pages - the extra pages",
        "28-11",
    ),
    _Example(
        "A shop had 45 hats. It sold 17 and then got 30 new ones. How many hats does it have now?",
        "hats at first - sold + new",
        "45-17+30",
    ),
    _Example(
        "A trip is 90 km long and 30 km are done. At 20 km an hour, how many hours are left?",
        "(whole trip - done) / km an hour",
        "(90-30)/20",
    ),
)


def operands_in(text: str) -> list[str]:
    percentages = re.findall(r"([0-9]+(?:\.[0-9]+)?) ?(?:%|per ?cent)", text)
    numbers = numbers_in(text)
    count = [str(len(numbers))] if _AVERAGE.search(text) else []
    return [*numbers, *(f"{number}%" for number in percentages), *count, *factors_in(text)]


def pattern_for(request: str, operands: Sequence[str]) -> str:
    """`operands` are numbers, and references to earlier results.

    Where those and the four signs may not be enough, to hold the model to them would force a wrong
    sum.
    """
    is_long = len(numbers_in(request)) > shapes.MOST_OPERATIONS
    if is_long or _POWER.search(request):
        return _ANY_SUM
    return shapes.expression_over(operands)


def expression_for(
    question: str, pattern: str, manner: Manner, orders: str, context: Context
) -> str:
    """The model's reply."""
    shown = [Exchange(example.request, _reply(example, manner)) for example in EXAMPLES]
    messages = wording.messages(wording.lines(orders, ORDERS), shown, [question])
    reply: str = context.ask(messages, schema=_schema(pattern, manner), raw=True)
    return reply


def _reply(example: _Example, manner: Manner) -> str:
    before = {
        "nothing": {},
        "method": {"method": example.method},
        "numbers": {"numbers": ", ".join(operands_in(example.expression))},
    }
    return compact({**before[manner.before_a_sum], "expression": example.expression})


def _schema(pattern: str, manner: Manner) -> Schema:
    expression = {"expression": {"type": "string", "pattern": pattern}}
    if manner.before_a_sum == "nothing":
        return shapes.record(expression)
    return shapes.record({manner.before_a_sum: shapes.text(120), **expression})
