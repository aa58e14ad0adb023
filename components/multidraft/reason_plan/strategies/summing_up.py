"""The specialist that answers a request from the results of its calls."""

from typing import Any

from multidraft import Context, ModelError, Percept, declare
from multidraft.base.values import preview
from multidraft.reason_plan.strategies import wording
from multidraft.reason_plan.strategies.calling import examples, manners, replies


@declare(uses_model=True, plans="never")
def summing_up(percept: Percept, context: Context) -> Any:
    """Its prompt begins as `rewoo`'s others do, so the server need not read the examples again."""
    orders = wording.lines(manners.ORDERS, context.task.instruction)
    question = manners.which_answer(percept.text, [], context.form if context.task.schema else "")
    messages = wording.messages(orders, examples.built_in(manners.CASE_BY_CASE), [question])
    if context.task.schema:
        return context.answer(messages)
    reply = context.ask(messages, schema={"type": "string"}, raw=True)
    is_plain_text = not reply.startswith(("{", "`"))  # not every server enforces a schema
    answer = reply if is_plain_text else (replies.read(reply) or {}).get("answer")
    if answer is None or not str(answer).strip():
        raise ModelError(f'the reply "{preview(reply)}" is no answer. Try another model.')
    return answer
