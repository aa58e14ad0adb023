"""The model writes arithmetic over the input's own numbers, and the calculator does it."""

import functools
import itertools
import json
import math
from contextlib import suppress
from typing import Any

from msgspec import Struct

from multidraft import Answer, Context, Percept, Plan
from multidraft.base.values import as_text
from multidraft.formats import spans
from multidraft.formats.schemas import types_of
from multidraft.formats.traits import declare
from multidraft.formats.typed_values import number
from multidraft.reason_plan.strategies import fields
from multidraft.reason_plan.strategies.arithmetic import as_plan
from multidraft.tools.calculator import CalculationError, calculate
from multidraft.topology import spec

MOST_NUMBERS = 40
MOST_OPERATIONS = 5
SEARCHED_NUMBERS = 6
INSTRUCTION = (
    "Write one arithmetic expression that answers the question. Use only the numbers that matter."
)
METHOD_FIRST = "First say in words how to work out the answer. "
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


@declare(uses_model=True, plans="on_request")
def compute(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    reasoning: bool = False,
    examples: tuple[Example, ...] = EXAMPLES,
    constants: tuple[float, ...] = (),
) -> Answer | Plan | None:
    """Passes unless the text has two numbers and the answer can be one number."""
    task = context.task
    at_hand = [turn.answer for turn in context.conversation[-2:]] + [
        f.value for f in context.facts()
    ]
    numbers = spans.numbers_in(" ".join([*map(as_text, at_hand), percept.text]))
    numbers += [f"{constant:g}" for constant in constants]
    field, *others = fields.answer_fields(task)
    kinds = types_of(field.schema) or {"number"}
    is_sum = kinds & {"number", "integer"} or field.schema.get("format") == "money"
    if len(numbers) < 2 or others or not is_sum:
        return None
    may_decline = task.schema is None  # nothing says that the answer is a number
    if may_decline:
        examples = (*examples[:2], NO_SUM, *examples[2:])
    known = {each.text for each in examples}
    examples += tuple(
        _from_task(each, field.name) for each in context.examples if each.text not in known
    )
    properties: dict[str, Any] = (
        {"method": {"type": "string", "maxLength": 160}} if reasoning else {}
    )
    properties["expression"] = {"type": "string", "pattern": _pattern(numbers, may_decline)}
    shown = [
        (e.text, json.dumps({name: getattr(e, name) for name in properties})) for e in examples
    ]
    reply = context.ask(
        context.messages(percept.text, prompt or METHOD_FIRST * reasoning + INSTRUCTION, shown),
        schema={"type": "object", "properties": properties, "required": list(properties)},
    )
    if reply["expression"] == NOT_ARITHMETIC:
        return None
    if context.plan_only:
        return as_plan(reply["expression"])
    working = ": ".join(reply[name] for name in properties)
    return Answer(fields.assembled({field.name: calculate(reply["expression"])}, task), working)


def _from_task(example: spec.Example, field: str) -> Example:
    answer = example.answer.get(field) if isinstance(example.answer, dict) else example.answer
    value = number(answer, money=True)
    expression = NOT_ARITHMETIC if value is None else _giving(example.text, float(value))
    return Example(example.text, expression, example.working or "")


@functools.cache
def _giving(text: str, value: float) -> str:
    """A task's example has no expression: find a shortest one, or else use its answer."""
    numbers = spans.numbers_in(text)[:SEARCHED_NUMBERS]
    for form, count in (("{}{}{}", 2), ("{}{}{}{}{}", 3), ("({}{}{}){}{}", 3)):
        for first, *rest in itertools.permutations(numbers, count):
            for signs in itertools.product("+-*/", repeat=count - 1):
                expression = form.format(first, *itertools.chain(*zip(signs, rest, strict=True)))
                with suppress(CalculationError):
                    if math.isclose(calculate(expression), value):
                        return expression
    return f"{value:.15g}"


def _pattern(numbers: list[str], may_decline: bool) -> str:
    """Those numbers joined by signs, with no more of them than the text has."""
    known = list(dict.fromkeys(numbers))[:MOST_NUMBERS]
    one, sign = f"({'|'.join(each.replace('.', '[.]') for each in known)})", "[-+*/]"
    most = min(MOST_OPERATIONS, len(numbers) - 1)
    forms = [f"{one}({sign}{one}){{1,{most}}}"]
    if most > 1:
        more = f"({sign}{one}){{1,{most - 1}}}"
        forms += [f"[(]{one}{more}[)]{more}", f"{one}{sign}[(]{one}{more}[)]"]
    return f"^({'|'.join(forms + [NOT_ARITHMETIC] * may_decline)})$"
