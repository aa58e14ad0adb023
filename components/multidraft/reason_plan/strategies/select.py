"""The model chooses among spans that are found in the text, by a schema built for each request."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Percept, declare
from multidraft.formats.answers import Leaf, changing_leaves, kind_of, leaves_of
from multidraft.formats.document import Document
from multidraft.formats.patterns import Pattern
from multidraft.formats.schemas import Schema, definitions, plain, types_of
from multidraft.formats.spans import matches, phrases
from multidraft.formats.values import Found, Source, read_number
from multidraft.reason_plan.strategies.fields import (
    Patterns,
    check_patterns,
    patterns_by_field,
    source_for,
)
from multidraft.topology import Task
from multidraft.topology.fields import DEEPEST, WHOLE, Field, answer_fields, assembled, fields_in

COPY = "Copy each value exactly as it is written in the text."
NONE_OF_THESE = "none of these"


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
    """Abstains if a required field has no span, or the model takes none of them (rule 20)."""
    root = task.schema or {}
    offers = _Offers(source_for(percept, task), root, patterns_by_field(spans or {}), words, most)
    reply_schema = offers.for_object(answer_fields(task), "")
    if not reply_schema["properties"]:
        return None

    examples = [
        (shown.text, _as_spans(shown.answer, shown.text, task)) for shown in context.examples
    ]
    messages = context.messages(percept.text, f"{prompt}\n{context.form}", examples)
    chosen = context.ask(messages, schema=reply_schema | definitions(root))
    for leaf in leaves_of(chosen, None):
        if leaf.value == NONE_OF_THESE and leaf.path in offers.counts:
            raise Abstain(f"the {leaf.path} is none of the {offers.counts[leaf.path]} spans found")
    values = {name: chosen[name] for name in reply_schema["properties"] if name in chosen}
    working = [f"{path} among {count} spans" for path, count in offers.counts.items()]
    return Answer(assembled(values, task), ", ".join(working) or None)


@dataclass
class _Offers:
    """Builds the schema of what the model may write. None leaves a field out."""

    source: Source
    root: Schema
    patterns: dict[str, list[str]]
    words: int
    most: int
    counts: dict[str, int] = field(default_factory=dict)  # of spans, for each copied field

    def for_object(self, fields: list[Field], prefix: str) -> Schema:
        offered = {}
        for inner in fields:
            offer = self._for_field(inner, prefix + inner.name)
            if offer is not None:
                offered[inner.name] = offer
        required = [inner.name for inner in fields if inner.required]
        return {"type": "object", "properties": offered, "required": required}

    def _for_field(self, wanted: Field, path: str) -> Schema | None:
        may_be_null = "null" in types_of(wanted.schema)
        try:
            offer = self._for_value(wanted.schema, path)
        except Abstain:
            if may_be_null:
                return {"enum": [None]}
            if wanted.required:
                raise
            return None
        if offer is wanted.schema or not may_be_null:
            return offer
        if "enum" in offer:
            return {"enum": [*offer["enum"], None]}
        return {"anyOf": [offer, {"type": "null"}]}

    def _for_value(self, schema: Schema, path: str) -> Schema:
        """Raises Abstain if the text has nothing that could be the value."""
        inner_fields = fields_in(schema, self.root)
        if path.count(".") >= DEEPEST or (inner_fields and self._holds_itself(path)):
            raise Abstain(f"the {path} is nested too deeply")
        if inner_fields:
            return self.for_object(inner_fields, f"{path}.")
        if "array" in types_of(schema) and isinstance(schema.get("items"), dict):
            return self._for_list(schema, path)
        if path not in self.patterns and not _is_copied(schema):
            return schema
        options = [*dict.fromkeys(self._spans(schema, path))][: self.most]
        self.counts[path] = len(options)
        if not options:
            raise Abstain(f"the text has nothing that could be the {path}")
        return {"enum": [*options, NONE_OF_THESE]}

    @staticmethod
    def _holds_itself(path: str) -> bool:
        steps = path.split(".")
        return steps[-1] in steps[:-1]

    def _for_list(self, schema: Schema, path: str) -> Schema:
        item = plain(schema["items"], self.root)
        try:
            offer = self._for_value(item, path)
        except Abstain:
            return {"const": []}
        return schema if offer is item else {"type": "array", "items": offer}

    def _spans(self, schema: Schema, path: str) -> Iterable[str]:
        kind = kind_of(schema)
        if path in self.patterns:
            found = (matches(pattern, self.source, kind) for pattern in self.patterns[path])
            return [span for spans in found for span in spans]
        if kind == "money":
            return map(self.source.spelling, self.source.choices(kind) + self._labelled(path))
        if kind not in ("name", "text"):
            return map(self.source.spelling, self.source.choices(kind))
        every_phrase = phrases(self.source.text, self.words)
        if "pattern" in schema:
            return filter(Pattern(schema["pattern"]).search, every_phrase)
        return every_phrase

    def _labelled(self, path: str) -> list[Found]:
        """The 640 of "Total 640" does not look like an amount, but its label says that it is."""
        label = re.escape(path.rpartition(".")[2].replace("_", " "))
        return [
            number
            for number in self.source.numbers
            if re.match(rf"\W*{label}\W*\d[\d.,]*\s*$", self.source.line_at(number.start), re.I)
        ]


def _is_copied(schema: Schema) -> bool:
    """Whether such a value is written out in a text, as a label or a yes or no is not."""
    if schema.keys() & {"enum", "const"}:
        return False
    return not types_of(schema) & {"boolean", "object", "array"}


def _as_spans(answer: Any, text: str, task: Task) -> str:
    """An example's answer as the model is to give it: each number as the text writes it."""
    source = Source(Document(text), task.conventions)
    written = {found.value: source.spelling(found) for found in source.numbers}

    def as_written(leaf: Leaf) -> Any:
        number = None if isinstance(leaf.value, str) else read_number(leaf.value)
        return leaf.value if number is None else written.get(number, str(leaf.value))

    values = answer if isinstance(answer, dict) else {WHOLE: answer}
    return json.dumps(changing_leaves(values, None, as_written), ensure_ascii=False)
