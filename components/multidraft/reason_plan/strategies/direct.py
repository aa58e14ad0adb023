"""The model does the task, at once or after reasoning."""

import re

from multidraft import Answer, Context, ModelError, Percept, declare
from multidraft.base.values import as_text

REASON = 'Reason briefly, step by step. End with a line "Answer: " and the answer alone.'
CONCLUDE = "Now give only the final answer."
_CONCLUDED = re.compile(r"(?is)(?P<working>.*)\banswer:\**\s*(?P<answer>\S.*)")


@declare(uses_model=True, plans="never")
def direct(
    percept: Percept, context: Context, *, prompt: str | None = None, reasoning: bool = False
) -> Answer:
    if not reasoning:
        return context.weighed_answer(percept.text, prompt)
    instruction = f"{prompt or ''} {REASON}".strip()
    messages = context.messages(percept.text, instruction, _worked_examples(context))
    reply = context.ask(messages)
    if answer := _stated_answer(reply, context):
        return answer
    messages.append({"role": "assistant", "content": reply})
    messages.append({"role": "user", "content": CONCLUDE})
    return Answer(context.answer(messages), working=reply)


def _worked_examples(context: Context) -> list[tuple[str, str]]:
    """A recalled answer with no working is left out: it would teach the model not to reason."""
    examples = []
    for example in context.examples:
        if example.working or example in context.task.examples:
            reply = f"{example.working or ''}\nAnswer: {as_text(example.answer)}"
            examples.append((example.text, reply.strip()))
    return examples


def _stated_answer(reply: str, context: Context) -> Answer | None:
    """What follows the last "Answer:", if that fits the task."""
    parts = _CONCLUDED.fullmatch(reply)
    if parts is None:
        return None
    try:
        value = context.parse(parts["answer"])
    except ModelError:
        return None
    return Answer(value, parts["working"].strip(" \n*") or None)
