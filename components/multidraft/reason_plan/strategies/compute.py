"""The model writes arithmetic over the input's own numbers, and the calculator does it."""

import json

from multidraft import Answer, Context, Percept, Plan, declare
from multidraft.base.values import as_text
from multidraft.formats import spans
from multidraft.formats.schemas import Schema, types_of
from multidraft.reason_plan.strategies import shapes
from multidraft.reason_plan.strategies.arithmetic import calculator_plan
from multidraft.reason_plan.strategies.compute_examples import (
    EXAMPLES,
    NO_SUM,
    NOT_ARITHMETIC,
    Example,
    worked_out,
)
from multidraft.tools.calculator import calculate
from multidraft.topology.fields import Field, answer_fields, assembled

INSTRUCTION = (
    "Write one arithmetic expression that answers the question. Use only the numbers that matter."
)
METHOD_FIRST = "First say in words how to work out the answer. "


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
    """Abstains unless the text has two numbers and the answer can be one number."""
    numbers = _numbers_at_hand(percept, context) + [f"{constant:g}" for constant in constants]
    field, *other_fields = answer_fields(context.task)
    if len(numbers) < 2 or other_fields or not _can_be_a_number(field.schema):
        return None
    may_decline = context.task.schema is None  # nothing says that the answer is a number
    if may_decline:
        examples = (*examples[:2], NO_SUM, *examples[2:])
    examples += _tasks_examples(context, field, besides=examples)

    if not prompt:
        prompt = METHOD_FIRST + INSTRUCTION if reasoning else INSTRUCTION
    shown = [(example.text, _as_reply(example, reasoning)) for example in examples]
    pattern = shapes.expression_over(numbers, or_else=NOT_ARITHMETIC if may_decline else None)
    schema = _reply_schema(pattern, reasoning)
    reply = context.reply(context.messages(percept.text, prompt, shown), schema=schema)

    expression = reply.value["expression"]
    if expression == NOT_ARITHMETIC:
        return None
    if context.plan_only:
        return calculator_plan(expression)
    working = f"{reply.value['method']}: {expression}" if reasoning else expression
    answer = assembled({field.name: calculate(expression)}, context.task)
    chance = reply.likelihood.get("expression")
    return Answer(answer, working, likelihood=None if chance is None else {field.name: chance})


def _numbers_at_hand(percept: Percept, context: Context) -> list[str]:
    """Those of the last two answers in the conversation, of the known facts, and of the text."""
    texts = [as_text(turn.answer) for turn in context.conversation[-2:]]
    texts += [as_text(fact.value) for fact in context.facts()]
    texts.append(percept.text)
    return spans.numbers_in(" ".join(texts))


def _can_be_a_number(schema: Schema) -> bool:
    types = types_of(schema)
    return not types or bool(types & {"number", "integer"}) or schema.get("format") == "money"


def _tasks_examples(
    context: Context, field: Field, besides: tuple[Example, ...]
) -> tuple[Example, ...]:
    known = {example.text for example in besides}
    return tuple(
        worked_out(example.text, field.value_in(example.answer), example.working)
        for example in context.examples
        if example.text not in known
    )


def _as_reply(example: Example, reasoning: bool) -> str:
    if reasoning:
        return json.dumps({"method": example.method, "expression": example.expression})
    return json.dumps({"expression": example.expression})


def _reply_schema(pattern: str, reasoning: bool) -> Schema:
    expression = {"type": "string", "pattern": pattern}
    if reasoning:
        method = {"type": "string", "maxLength": 160}
        return shapes.record({"method": method, "expression": expression})
    return shapes.record({"expression": expression})
