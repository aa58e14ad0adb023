"""The model chooses among spans that are found in the text, by a schema built for each request."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Answer, Context, Percept
from multidraft.base.errors import Abstain
from multidraft.formats import spans as find
from multidraft.formats.schemas import Schema, definitions, types_of
from multidraft.formats.traits import declare
from multidraft.formats.typed_values import coerce, number
from multidraft.reason_plan.strategies import fields
from multidraft.topology import Task

COPY = "Copy each value exactly as it is written in the text."


def _valid(task: Task, spans: fields.Patterns | None = None, **_: Any) -> None:
    fields.check_patterns(task, spans or {})


@declare(uses_model=True, plans="never", validate=_valid)
def select(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    prompt: str = COPY,
    spans: fields.Patterns | None = None,
    words: Annotated[int, Meta(ge=1, le=30)] = 6,
    most: Annotated[int, Meta(ge=1)] = 1000,
) -> Answer | None:
    """Passes if the text has nothing to choose from for a required field."""
    patterns, offered, counts = fields.by_field(spans or {}), {}, []
    for field in fields.fields(task):
        part = field.schema
        is_list = "array" in types_of(part) and isinstance(part.get("items"), dict)
        item = part["items"] if is_list else part
        found = _spans(percept.text, item, patterns.get(field.name), words)
        if found is None:
            offered[field.name] = part
            continue
        options: list[str | None] = [*dict.fromkeys(found)]
        counts.append(f"{field.name} among {min(len(options), most)} spans")
        options = options[:most] + [None] * ("null" in types_of(part))
        if options:
            one = {"enum": options}
            offered[field.name] = {"type": "array", "items": one} if is_list else one
        elif field.required and not is_list:
            raise Abstain(f"the text has nothing that could be the {field.name}")
        elif is_list:
            offered[field.name] = {"const": []}
    if not offered:
        return None
    required = [field.name for field in fields.fields(task) if field.required]
    shared = definitions(task.schema or {})
    schema = {"type": "object", "properties": offered, "required": required, **shared}
    examples = [(each.text, _as_spans(each.answer, each.text)) for each in context.examples]
    chosen = context.ask(
        context.messages(percept.text, f"{prompt}\n{context.form}", examples), schema=schema
    )
    answer = fields.assembled({name: chosen[name] for name in offered if name in chosen}, task)
    return Answer(coerce(answer, task.schema or {}), ", ".join(counts) or None)


def _as_spans(answer: Any, text: str) -> str:
    """An example's answer as the model is to give it: each number as the text writes it."""
    written = {number(span): span for span in map(find.signed, find.numbers(text))}
    named = answer if isinstance(answer, dict) else {fields.WHOLE: answer}
    spans = {
        name: written.get(number(value), str(value)) if type(value) in (int, float) else value
        for name, value in named.items()
    }
    return json.dumps(spans, ensure_ascii=False)


def _spans(text: str, part: Schema, patterns: list[str] | None, words: int) -> Iterable[str] | None:
    """What the text offers for a field. None if the field is not of a kind that is copied."""
    kinds, form = types_of(part) - {"null"}, part.get("format")
    if patterns is not None:
        return (span for pattern in patterns for span in find.matches(pattern, text))
    if part.keys() & {"enum", "const", "$ref"} or kinds & {"boolean", "object", "array"}:
        return None
    if form == "date":
        return (found[0] for found in find.dates(text))
    if form == "money":
        return map(find.signed, find.amounts(text))
    if kinds and "string" not in kinds:
        return map(find.signed, find.numbers(text))
    phrases = find.phrases(text, words)
    return (each for each in phrases if re.search(part.get("pattern", ""), each))
