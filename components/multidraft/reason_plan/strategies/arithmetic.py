"""Answers an input that is nothing but a sum, such as "What is 2 plus 2?", with no model."""

import re

from multidraft import Answer, Context, Percept, Plan
from multidraft.formats.traits import declare
from multidraft.tools.calculator import CalculationError, calculate

_ASKING = r"^(please )?(what is|what's|how much is|calculate|compute|work out)\b|[?=.! ]+$"
_WORDS = {
    r"\bplus\b": "+",
    r"\bminus\b": "-",
    r"\btimes\b|\bmultiplied by\b|(?<=[0-9 ])x(?=[0-9 ])": "*",
    r"\bdivided by\b": "/",
    r"\bto the power of\b": "^",
    r"(?<=[0-9]),(?=[0-9]{3}\b)": "",
}


@declare(uses_model=False, plans="on_request")
def arithmetic(percept: Percept, context: Context) -> Answer | Plan | None:
    if context.rejected:
        return None
    expression = re.sub(_ASKING, "", " ".join(percept.text[:2000].lower().split())).strip()
    for words, sign in _WORDS.items():
        expression = re.sub(words, sign, expression)
    if len(re.findall(r"[0-9.]+", expression)) < 2:
        return None
    try:
        value = calculate(expression)
    except CalculationError:
        return None
    return as_plan(expression) if context.plan_only else Answer(value, working=expression)


def as_plan(expression: str) -> Plan:
    step: dict[str, object] = {"id": "a", "goal": "work it out", "tool": "calculator"}
    return Plan.from_dict({"steps": [step | {"args": {"expression": expression}}]})
