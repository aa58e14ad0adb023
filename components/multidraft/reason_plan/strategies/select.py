"""The model chooses among spans that are found in the text, by a schema built for each request."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Percept, declare
from multidraft.formats import spans as finding  # `spans` is the name of an option
from multidraft.formats.patterns import Pattern
from multidraft.formats.schemas import Schema, definitions, types_of
from multidraft.formats.typed_values import coerce, number
from multidraft.reason_plan.strategies.fields import (
    WHOLE,
    Field,
    Patterns,
    answer_fields,
    assembled,
    check_patterns,
    patterns_by_field,
)
from multidraft.topology import Task

COPY = "Copy each value exactly as it is written in the text."


@dataclass(frozen=True)
class _Offer:
    """What the model may write in one field."""

    schema: Schema | None  # None leaves the field out
    span_count: int | None = None  # None where the field is not copied from the text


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
) -> Answer | None:
    """Abstains if the text has nothing to choose from for a required field."""
    patterns = patterns_by_field(spans or {})
    offered = {}
    working = []
    for field in answer_fields(task):
        offer = _offer(field, percept.text, patterns.get(field.name), words, most)
        if offer.schema is not None:
            offered[field.name] = offer.schema
        if offer.span_count is not None:
            working.append(f"{field.name} among {offer.span_count} spans")
    if not offered:
        return None

    examples = [(shown.text, _as_spans(shown.answer, shown.text)) for shown in context.examples]
    messages = context.messages(percept.text, f"{prompt}\n{context.form}", examples)
    chosen = context.ask(messages, schema=_reply_schema(offered, task))
    values = {name: chosen[name] for name in offered if name in chosen}
    answer = coerce(assembled(values, task), task.schema or {})
    return Answer(answer, ", ".join(working) or None)


def _offer(field: Field, text: str, patterns: list[str] | None, words: int, most: int) -> _Offer:
    is_list = "array" in types_of(field.schema) and isinstance(field.schema.get("items"), dict)
    value_schema = field.schema["items"] if is_list else field.schema
    if patterns is not None:
        found = _matches(patterns, text)
    elif _is_copied(value_schema):
        found = _spans_of_its_kind(value_schema, text, words)
    else:
        return _Offer(field.schema)

    options: list[str | None] = [*dict.fromkeys(found)]
    del options[most:]
    count = len(options)
    if "null" in types_of(field.schema):
        options.append(None)
    if options and is_list:
        return _Offer({"type": "array", "items": {"enum": options}}, count)
    if options:
        return _Offer({"enum": options}, count)
    if is_list:
        return _Offer({"const": []}, count)
    if field.required:
        raise Abstain(f"the text has nothing that could be the {field.name}")
    return _Offer(None, count)


def _matches(patterns: list[str], text: str) -> Iterable[str]:
    for pattern in patterns:
        yield from finding.matches(pattern, text)


def _is_copied(schema: Schema) -> bool:
    """Whether such a value is written out in a text, as a label or a yes or no is not."""
    if schema.keys() & {"enum", "const", "$ref"}:
        return False
    return not types_of(schema) & {"boolean", "object", "array"}


def _spans_of_its_kind(schema: Schema, text: str, words: int) -> Iterable[str]:
    types = types_of(schema) - {"null"}
    if schema.get("format") == "date":
        return [found[0] for found in finding.dates(text)]
    if schema.get("format") == "money":
        return map(finding.signed, finding.amounts(text))
    if types and "string" not in types:
        return map(finding.signed, finding.numbers(text))
    phrases = finding.phrases(text, words)
    if "pattern" in schema:
        return filter(Pattern(schema["pattern"]).search, phrases)
    return phrases


def _reply_schema(offered: dict[str, Schema], task: Task) -> Schema:
    return {
        "type": "object",
        "properties": offered,
        "required": [field.name for field in answer_fields(task) if field.required],
        **definitions(task.schema or {}),
    }


def _as_spans(answer: Any, text: str) -> str:
    """An example's answer as the model is to give it: each number as the text writes it."""
    written = {number(span): span for span in map(finding.signed, finding.numbers(text))}
    values = dict(answer) if isinstance(answer, dict) else {WHOLE: answer}
    for name, value in values.items():
        if type(value) in (int, float):
            values[name] = written.get(number(value), str(value))
    return json.dumps(values, ensure_ascii=False)
