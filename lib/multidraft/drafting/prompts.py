"""The wording of what the model is told: pure functions from a task and a text to messages."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from multidraft.base.values import as_text, bounded
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.formats.schemas import Schema, fields_of, violation
from multidraft.memory.episode import Episode
from multidraft.model import replies
from multidraft.topology.spec import Example

Message = Mapping[str, Any]
FACT_BYTES = 300


def lines(*parts: str | None) -> str:
    """Those of the parts that say something, each on a line."""
    return "\n".join(part for part in parts if part)


def describe_form(schema: Schema) -> str:
    """The descriptions and choices in a schema, in words. A schema itself only constrains."""
    described = []
    for name, part in {"": schema, **fields_of(schema)}.items():
        description = part.get("description", "")
        if "enum" in part:
            description += f" One of: {', '.join(map(as_text, part['enum']))}."
        description = description.strip()
        if description:
            described.append(f"{name}: {description}" if name else description)
    return lines(*described, "Reply in JSON.")


def briefing(text: str, facts: Sequence[r.Fact], turns: Sequence[Episode]) -> str:
    """The text, after the facts that bear on it and the conversation so far."""
    parts = []
    if facts:
        known = [f"- {fact.name}: {as_text(bounded(fact.value, FACT_BYTES))}" for fact in facts]
        parts.append(lines("Known:", *known))
    if turns:
        so_far = [f"Q: {turn.text}\nA: {as_text(turn.answer)}" for turn in turns]
        parts.append(lines("So far:", *so_far))
        text = f"Now: {text}"
    return "\n\n".join([*parts, text])


def conversation(
    text: str,
    orders: str,
    examples: Sequence[tuple[str, str]],
    rejected: Sequence[tuple[str, str]],
) -> list[Message]:
    """`examples` are inputs with their replies, and `rejected` are replies with the reasons."""
    turns: list[tuple[str, str]] = []
    if examples:  # what every request shares comes first, for the server's prompt cache
        if orders:
            turns.append(("system", orders))
        for example_input, example_reply in examples:
            turns.append(("user", example_input))
            turns.append(("assistant", example_reply))
        turns.append(("user", text))
    elif orders:  # small models heed what they read last
        turns.append(("user", f"{text}\n\n{orders}"))
    else:
        turns.append(("user", text))
    for reply, reason in rejected:
        turns.append(("assistant", reply))
        turns.append(("user", f"That answer was rejected ({reason}). Give a different one."))
    return [{"role": role, "content": content} for role, content in turns]


def as_reply(answer: Any, schema: Schema | None) -> str:
    """An answer as the model would have written it."""
    if isinstance(answer, Plan):
        return as_text(answer.to_dict())
    if schema is None:
        return as_text(answer)
    if replies.needs_box(schema):
        answer = {"answer": answer}
    return json.dumps(answer, ensure_ascii=False)


def examples_from(
    episodes: Iterable[Episode], schema: Schema | None, characters: int
) -> list[Example]:
    """Those that fit the schema and the room. They come most similar first, and leave it last."""
    examples = []
    for episode in episodes:
        size = len(episode.text) + len(as_text(episode.answer))
        if episode.acted or size > characters:
            continue
        if schema and violation(episode.answer, schema):
            continue
        examples.append(Example(text=episode.text, answer=episode.answer, working=episode.working))
        characters -= size
    return examples[::-1]
