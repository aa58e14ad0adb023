"""Answers an input that is nothing but a sum, such as "What is 2 plus 2?", with no model."""

import re

from multidraft import Answer, Context, Percept, Plan, declare
from multidraft.tools.calculator import CalculationError, calculate

_MOST_CHARACTERS = 2000
_ASKING = r"^(please )?(what is|what's|how much is|calculate|compute|work out)\b|[?=.! ]+$"
_SIGN_BY_WORDS = {
    r"\bplus\b": "+",
    r"\bminus\b": "-",
    r"\btimes\b|\bmultiplied by\b|(?<=[0-9 ])x(?=[0-9 ])": "*",
    r"\bdivided by\b": "/",
    r"\bto the power of\b": "^",
    r"(?<=[0-9]),(?=[0-9]{3}\b)": "",
}


@declare(uses_model=False, plans="on_request")
def arithmetic(percept: Percept, context: Context) -> Answer | Plan | None:
    if context.rejected:  # it would come to the same again
        return None
    expression = _as_expression(percept.text)
    numbers = re.findall(r"[0-9.]+", expression)
    if len(numbers) < 2:
        return None
    try:
        value = calculate(expression)
    except CalculationError:
        return None
    if context.plan_only:
        return calculator_plan(expression)
    return Answer(value, working=expression)


def calculator_plan(expression: str) -> Plan:
    args = {"expression": expression}
    step = {"id": "a", "goal": "work it out", "tool": "calculator", "args": args}
    return Plan.from_dict({"steps": [step]})


def _as_expression(text: str) -> str:
    question = " ".join(text[:_MOST_CHARACTERS].lower().split())
    expression = re.sub(_ASKING, "", question).strip()
    for words, sign in _SIGN_BY_WORDS.items():
        expression = re.sub(words, sign, expression)
    return expression
