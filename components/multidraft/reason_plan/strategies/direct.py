"""The model does the task, at once or after reasoning."""

from multidraft import Answer, Context, Percept

REASON = "Reason briefly, step by step."
CONCLUDE = "Now give only the final answer."


def direct(
    percept: Percept, context: Context, *, prompt: str | None = None, reasoning: bool = False
) -> Answer:
    if not reasoning:
        return Answer(context.answer(percept.text, prompt))
    messages = context.messages(percept.text, f"{prompt or ''} {REASON}".strip(), examples=())
    working = context.ask(messages)
    messages += [{"role": "assistant", "content": working}, {"role": "user", "content": CONCLUDE}]
    return Answer(context.answer(messages), working)
