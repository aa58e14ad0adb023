"""The schema that holds a model to the spans of one text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain

from multidraft import Abstain
from multidraft.formats.answers import kind_of
from multidraft.formats.patterns import Pattern
from multidraft.formats.schemas import Schema, plain, types_of
from multidraft.formats.spans import matches, phrases
from multidraft.formats.values import Found, Kind, Source
from multidraft.reason_plan.strategies.shortlist import Shortlist
from multidraft.reason_plan.strategies.word_spans import names_in, passages_in
from multidraft.topology.fields import DEEPEST, Field, fields_in

NONE_OF_THESE = "none of these"


@dataclass
class Offers:
    """Builds the schema of what the model may write. None leaves a field out."""

    source: Source
    root: Schema
    patterns: dict[str, list[str]]
    words: int
    most: int
    shortlist: Shortlist | None = None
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
            offer = self.for_value(wanted.schema, path)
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

    def for_value(self, schema: Schema, path: str) -> Schema:
        """Raises Abstain if the text has nothing that could be the value."""
        inner_fields = fields_in(schema, self.root)
        if path.count(".") >= DEEPEST or (inner_fields and self._holds_itself(path)):
            raise Abstain(f"the {path} is nested too deeply")
        if inner_fields:
            return self.for_object(inner_fields, f"{path}.")
        if "array" in types_of(schema) and isinstance(schema.get("items"), dict):
            return self._for_list(schema, path)
        if path not in self.patterns and not _is_copied(schema):
            self._show_all_lines()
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
        self._show_all_lines()
        every_span = replace(self, shortlist=None)  # items stand anywhere, and share one label
        try:
            offer = every_span.for_value(item, path)
        except Abstain:
            return {"const": []}
        return schema if offer is item else {"type": "array", "items": offer}

    def _spans(self, schema: Schema, path: str) -> Iterable[str]:
        kind = kind_of(schema)
        if path in self.patterns:
            self._show_all_lines()
            found = (matches(pattern, self.source, kind) for pattern in self.patterns[path])
            return [span for spans in found for span in spans]
        if kind in ("name", "text"):
            wordings = self._wordings(kind, path)
            if "pattern" in schema:
                return filter(Pattern(schema["pattern"]).search, wordings)
            return wordings
        values = self.source.choices(kind)
        if kind == "date" and not values:
            values = self.source.with_loose(kind)
        if kind == "money":
            values = sorted({*values, *self._labelled(path)}, key=lambda value: value.start)
        if self.shortlist:
            values = self.shortlist.narrowed(values, path, kind)
        return map(self.source.spelling, values)

    def _wordings(self, kind: Kind, path: str) -> Iterable[str]:
        every_phrase = phrases(self.source.text, self.words)
        if kind == "name":
            names = names_in(self.source)
            if self.shortlist and names:
                return _on_one_line(self.shortlist.narrowed(names, path, kind))
            self._show_all_lines()
            return chain(_on_one_line(names), every_phrase)
        if self.shortlist is None:
            return every_phrase
        self._show_all_lines()
        passages = passages_in(self.source)
        labelled = self.shortlist.labelled(passages, path)
        return chain(_on_one_line(labelled + passages)[: self.most // 2], every_phrase)

    def _show_all_lines(self) -> None:
        if self.shortlist:
            self.shortlist.need_all_lines()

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


def _on_one_line(spans: list[Found]) -> list[str]:
    return [" ".join(span.text.split()) for span in spans]
