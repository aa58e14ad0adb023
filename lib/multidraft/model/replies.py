"""The shape in which a model is asked to reply, and reading the value out of its reply."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from multidraft.base.errors import InputError, ModelError
from multidraft.base.values import preview, storable
from multidraft.formats.answers import coerce
from multidraft.formats.schemas import Schema, definitions, resolve, types_of, violation
from multidraft.model import grammar, likelihood
from multidraft.model.protocol import Token

BOX = "answer"
_FENCED_BLOCK = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL)


class Unfit(ModelError):
    """The reply is not what the schema asks for. `value` is the best reading of it."""

    def __init__(self, value: Any, problem: str) -> None:
        super().__init__(f"the reply {preview(value)} does not fit the schema: {problem}")
        self.value = value


@dataclass(frozen=True)
class Reply:
    """What `Context.reply` returns. `tokens` is empty if the server gives no log-probabilities.

    A value that is no object has the one field "answer".
    """

    text: str
    tokens: Sequence[Token]
    schema: Schema | None = None

    @property
    def value(self) -> Any:
        """The text, or the value that fits the schema. Raises ModelError if there is none."""
        return self.text if self.schema is None else read_value(self.text, self.schema)

    @property
    def likelihood(self) -> dict[str, float]:
        """How likely the model found each field's value, among what the schema allowed."""
        if self.schema is not None:
            return likelihood.field_likelihoods(self.tokens, grammar.fit_schema(boxed(self.schema)))
        if not self.tokens:
            return {}
        logprob = min(0.0, sum(token.logprob for token in self.tokens))
        return {BOX: round(math.exp(logprob), likelihood.DIGITS)}

    def chances(self, options: Sequence[str], field: str = BOX) -> dict[str, float]:
        """For a field that is one of these options, how likely each of them was."""
        chances = likelihood.option_likelihoods(self.tokens, field, options)
        return dict(zip(options, chances, strict=False))


def split_thinking(text: str) -> tuple[str, str]:
    """A reply without its leading think block, and that block."""
    if not _starts_with_thinking(text):
        return text.strip(), ""
    thinking, _, answer = text.partition("</think>")
    return answer.strip(), thinking.replace("<think>", "", 1).strip()


def _starts_with_thinking(text: str) -> bool:
    before, closing_tag, _ = text.partition("</think>")
    if before.lstrip().startswith("<think>"):
        return True
    # Some templates open the block themselves, so that the reply only closes it.
    only_closes = bool(closing_tag) and "<think>" not in before
    return only_closes and not _is_json(text)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def needs_box(schema: Schema) -> bool:
    """Whether the value is asked for as {"answer": ...}. Models end only an object cleanly."""
    return types_of(resolve(schema, schema)) != {"object"}


def boxed(schema: Schema) -> Schema:
    """An object's schema as it is, and any other inside {"answer": ...}."""
    if not needs_box(schema):
        return schema
    shared = definitions(schema)  # they stay at the top, where references look for them
    inner = {key: value for key, value in schema.items() if key not in shared}
    return {"type": "object", "properties": {BOX: inner}, "required": [BOX], **shared}


def read_value(text: str, schema: Schema) -> Any:
    """The value in a reply, which may be boxed, bare or in a fenced block. Raises Unfit."""
    readings = _readings(text, schema)
    for reading in readings:
        value = coerce(reading, schema)
        if violation(value, schema) is None:
            return value
    likeliest = readings[0]
    raise Unfit(likeliest, violation(likeliest, schema) or "")


def _readings(text: str, schema: Schema) -> list[Any]:
    """Each value that the reply could be taken for, the likeliest first."""
    blocks = _FENCED_BLOCK.findall(text)
    readings = []
    for candidate in (text, *reversed(blocks)):
        try:
            value = storable(json.loads(candidate))
        except (ValueError, RecursionError, InputError):
            continue
        if isinstance(value, dict) and BOX in value and needs_box(schema):
            readings.append(value[BOX])
        readings.append(value)
    readings.append(text)
    return readings
