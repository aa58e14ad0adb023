"""The model does the task, at once or after reasoning."""

import re

from multidraft import Answer, Context, Percept
from multidraft.base.values import as_text
from multidraft.formats.traits import declare
from multidraft.model.replies import Unfit, read_value

REASON = 'Reason briefly, step by step. End with a line "Answer: " and the answer alone.'
CONCLUDE = "Now give only the final answer."


@declare(uses_model=True, plans="never")
def direct(
    percept: Percept, context: Context, *, prompt: str | None = None, reasoning: bool = False
) -> Answer:
    if not reasoning:
        return Answer(context.answer(percept.text, prompt))
    examples = [
        (each.text, f"{each.working or ''}\nAnswer: {as_text(each.answer)}".strip())
        for each in context.examples
        if each.working or each in context.task.examples  # a bare answer would teach no reasoning
    ]
    messages = context.messages(percept.text, f"{prompt or ''} {REASON}".strip(), examples)
    reply = context.ask(messages)
    if stated := re.fullmatch(r"(?is)(.*)\banswer:\**\s*(\S.*)", reply):
        working, answer, schema = stated[1].strip(" \n*"), stated[2], context.task.schema
        try:
            return Answer(answer if schema is None else read_value(answer, schema), working or None)
        except Unfit:
            pass
    messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": CONCLUDE}]
    return Answer(context.answer(messages), reply)
