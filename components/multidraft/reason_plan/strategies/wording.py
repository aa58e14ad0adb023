"""The parts of a prompt that the planning paradigms share."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from multidraft import Context, Percept
from multidraft.base.values import as_text, bounded

RESULT_BYTES = 2000  # about an eighth of a default context

Message = dict[str, str]


class Exchange(NamedTuple):
    """An example for the model. A reply that is not text is shown as JSON."""

    given: str
    reply: Any


def user(content: str) -> Message:
    return {"role": "user", "content": content}


def assistant(content: str) -> Message:
    return {"role": "assistant", "content": content}


def messages(system: str, examples: Iterable[Exchange], turns: Sequence[str]) -> list[Message]:
    """`turns` are the user's and the model's, by turns.

    What every request shares comes first, for the server's prompt cache.
    """
    conversation = [{"role": "system", "content": system}]
    for example in examples:
        conversation.append(user(example.given))
        conversation.append(assistant(as_text(example.reply)))
    for number, turn in enumerate(turns):
        is_users = number % 2 == 0
        conversation.append(user(turn) if is_users else assistant(turn))
    return conversation


def lines(*parts: str | None) -> str:
    """Those of the parts that say something, each on a line."""
    return "\n".join(part for part in parts if part)


def shown(result: Any, room: int = RESULT_BYTES) -> str:
    """A result, cut to a size that a prompt can take."""
    return as_text(bounded(result, room))


def request_text(percept: Percept, context: Context) -> str:
    """The request's own words. In a later round the percept has the observation too."""
    if context.progress and context.progress.objective:
        return context.progress.objective
    return percept.text


def objective(percept: Percept, context: Context) -> str:
    """The request's own words, after what memory has that bears on them."""
    return context.briefing(request_text(percept, context))
