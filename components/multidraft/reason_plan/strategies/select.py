"""The model chooses among spans that are found in the text, by a schema built for each request."""

import json
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Percept, declare
from multidraft.formats.answers import Leaf, changing_leaves, leaves_of
from multidraft.formats.document import Document
from multidraft.formats.schemas import definitions
from multidraft.formats.values import Source, read_number
from multidraft.reason_plan.strategies.fields import (
    Patterns,
    check_patterns,
    patterns_by_field,
    source_for,
)
from multidraft.reason_plan.strategies.offers import NONE_OF_THESE, Offers
from multidraft.reason_plan.strategies.shortlist import Shortlist
from multidraft.topology import Task
from multidraft.topology.fields import WHOLE, answer_fields, assembled

COPY = "Copy each value exactly as it is written in the text."
OR_NONE = f'If a value is not there, write "{NONE_OF_THESE}".'


class _NoneTaken(Abstain):
    """The model took none of a field's spans."""


def _validate(task: Task, spans: Patterns | None = None, **other_options: object) -> None:
    check_patterns(task, spans or {})


@declare(uses_model=True, plans="never", validate=_validate)
def select(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    prompt: str = COPY,
    spans: Patterns | None = None,
    words: Annotated[int, Meta(ge=1, le=30)] = 6,
    most: Annotated[int, Meta(ge=1)] = 1000,
    shortlist: bool = False,
) -> Answer | None:
    """Abstains if a required field has no span, or the model takes none of them (rule 20).

    With `shortlist`, the model first sees only the likeliest spans, in their own lines.
    """
    source = source_for(percept, task)
    offers = Offers(source, task.schema or {}, patterns_by_field(spans or {}), words, most)
    if not shortlist:
        return _choose(offers, context, task, prompt)
    likeliest = Shortlist(source)
    prompt = f"{prompt} {OR_NONE}"
    try:
        return _choose(replace(offers, shortlist=likeliest), context, task, prompt)
    except _NoneTaken:
        if not likeliest.left_out_spans:
            raise
    return _choose(offers, context, task, prompt)


def _choose(offers: Offers, context: Context, task: Task, prompt: str) -> Answer | None:
    fields = answer_fields(task)
    reply_schema = offers.for_object(fields, "")
    if not reply_schema["properties"]:
        return None

    examples = [
        (shown.text, _as_spans(shown.answer, shown.text, task)) for shown in context.examples
    ]
    text = offers.shortlist.text if offers.shortlist else offers.source.text
    messages = context.messages(text, f"{prompt}\n{context.form}", examples)
    reply = context.reply(messages, schema=reply_schema | definitions(offers.root))
    chosen = reply.value
    for leaf in leaves_of(chosen, None):
        if leaf.value == NONE_OF_THESE and leaf.path in offers.counts:
            count = offers.counts[leaf.path]
            raise _NoneTaken(f"the {leaf.path} is none of the {count} spans found")
    values = {name: chosen[name] for name in reply_schema["properties"] if name in chosen}
    working = [f"{path} among {count} spans" for path, count in offers.counts.items()]
    likelihood = reply.likelihood or None
    return Answer(assembled(values, task), ", ".join(working) or None, likelihood=likelihood)


def _as_spans(answer: Any, text: str, task: Task) -> str:
    """An example's answer as the model is to give it: each number as the text writes it."""
    source = Source(Document(text), task.conventions)
    written = {found.value: source.spelling(found) for found in source.numbers}

    def as_written(leaf: Leaf) -> Any:
        number = None if isinstance(leaf.value, str) else read_number(leaf.value)
        return leaf.value if number is None else written.get(number, str(leaf.value))

    values = answer if isinstance(answer, dict) else {WHOLE: answer}
    return json.dumps(changing_leaves(values, None, as_written), ensure_ascii=False)
