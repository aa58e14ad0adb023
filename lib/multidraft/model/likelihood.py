"""How likely the model found the values of its own reply, from its tokens' log-probabilities.

Servers report them from before the grammar's mask, so a token that the schema forced can score very
low. Each is therefore weighed only against the alternatives that the schema allowed in its place.
Only the likeliest few are reported, so a choice that is not among them gets all that it can have.
"""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from multidraft.formats.schemas import Schema, fields_of, types_of
from multidraft.model.protocol import Token

DIGITS = 6
ROUNDING = 1e-7  # of the chances that a server reports
PATTERN_SECONDS = 0.01  # a user's pattern may be one that backtracks for ever
_BETWEEN = re.compile(r"[\s{,:]*")
_ENDS_A_VALUE = " \n\t,}"
_NUMBER_START = re.compile(r"-?[0-9]*\.?[0-9]*(?:[\s,}].*)?", re.DOTALL)

CanBegin = Callable[[str], bool]  # whether a value, and what follows it, can begin with this text


class _Field(NamedTuple):
    name: str
    start: int  # where its value may begin, just after the colon
    end: int
    spelling: str  # of its value


class _Place(NamedTuple):
    """A token that has a part of a value in it."""

    token: Token
    lead: str  # what it has before the value's place begins
    written: str  # what the value has before it

    def continued_by(self, text: str) -> str | None:
        """The value as far as it would be with this token instead."""
        if not text.startswith(self.lead):
            return None
        return (self.written + text.removeprefix(self.lead)).lstrip()


def field_likelihoods(tokens: Sequence[Token], schema: Schema) -> dict[str, float]:
    """For each field of a reply that is a JSON object. Empty if the tokens spell none.

    A token that only cuts the same text in another place counts for the value, not against it.
    """
    schemas = fields_of(schema)
    likelihoods = {}
    for field in _fields_in(tokens):
        own_schema = schemas.get(field.name, {})
        choices = _choices_in(own_schema)
        can_begin = _one_of(choices) if choices else _grammar_of(own_schema)
        chance = 1.0
        for place in _places(tokens, field):
            shares = _shares(place, can_begin, choices)
            fitting = [(start, share) for start, share in shares if _fits(start, field.spelling)]
            chance *= sum(share * _own_part(start, place, choices) for start, share in fitting)
        likelihoods[field.name] = round(min(chance, 1.0), DIGITS)
    return likelihoods


def option_likelihoods(tokens: Sequence[Token], name: str, options: Sequence[Any]) -> list[float]:
    """For a field that is one of these options, how likely each was. Empty if that is not known.

    Where the model passed over a token that several options begin with, they share its chance.
    """
    field = next((field for field in _fields_in(tokens) if field.name == name), None)
    spellings = [_spelled(option) for option in options]
    if field is None or field.spelling not in spellings:
        return []
    chances = dict.fromkeys(spellings, 0.0)
    along_the_reply = 1.0
    for place in _places(tokens, field):
        shares = _shares(place, _one_of(spellings), spellings)
        for start, share in shares:
            if not _fits(start, field.spelling):
                fitting = [spelling for spelling in spellings if _fits(start, spelling)]
                for spelling in fitting:
                    chances[spelling] += along_the_reply * share / len(fitting)
        along_the_reply *= sum(share for start, share in shares if _fits(start, field.spelling))
    chances[field.spelling] = along_the_reply
    return [round(chances[spelling], DIGITS) for spelling in spellings]


def _fields_in(tokens: Sequence[Token]) -> Iterator[_Field]:
    text = "".join(token.text for token in tokens)
    decode = json.JSONDecoder(strict=False).raw_decode
    position = text.find("{", text.rfind("</think>") + 1)
    while position >= 0:
        try:
            name, position = decode(text, _past_punctuation(text, position))
            start = text.index(":", position) + 1
            value_start = len(text) - len(text[start:].lstrip())
            _, position = decode(text, value_start)
        except (ValueError, RecursionError):
            return
        name = str(name).lstrip(" ")  # see key_order.py for the spaces
        yield _Field(name, start, position, text[value_start:position])


def _past_punctuation(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    return match.end() if match else position


def _places(tokens: Sequence[Token], field: _Field) -> Iterator[_Place]:
    text = "".join(token.text for token in tokens)
    end = 0
    for token in tokens:
        start = end
        end += len(token.text)
        if end > field.start and start < field.end:
            yield _Place(token, text[start : field.start], text[field.start : start])


def _shares(place: _Place, can_begin: CanBegin, choices: Sequence[str]) -> list[tuple[str, float]]:
    """For each token that was allowed here, how the value would then begin, and its chance."""
    token = place.token
    allowed = []
    for text, logprob in {**token.alternatives, token.text: token.logprob}.items():
        start = place.continued_by(text)
        if start is not None and (text == token.text or can_begin(start)):
            allowed.append((start, logprob))
    allowed += _unreported(place, choices, [start for start, _ in allowed])
    highest = max(logprob for _, logprob in allowed)
    total = sum(math.exp(logprob - highest) for _, logprob in allowed)
    return [(start, math.exp(logprob - highest) / total) for start, logprob in allowed]


def _unreported(
    place: _Place, choices: Sequence[str], reported: Sequence[str]
) -> list[tuple[str, float]]:
    """The choices that were still open and that no reported token begins, each with its ceiling.

    Without them, a model that wanted none of the choices would seem sure of the one it got.
    """
    still_open = [choice for choice in choices if _fits(place.written.lstrip(), choice)]
    missing = [one for one in still_open if not any(_fits(start, one) for start in reported)]
    if not missing:
        return []
    logprobs = {**place.token.alternatives, place.token.text: place.token.logprob}.values()
    chance_left = 1 - sum(map(math.exp, logprobs))
    ceiling = min(*logprobs, math.log(max(chance_left, ROUNDING) / len(missing)))
    return [(choice, ceiling) for choice in missing]


def _own_part(start: str, place: _Place, choices: Sequence[str]) -> float:
    """A token that begins other choices than the written one does is shared with those."""
    written = place.continued_by(place.token.text) or ""
    begun = [choice for choice in choices if _fits(start, choice)]
    return sum(_fits(written, choice) for choice in begun) / len(begun) if begun else 1.0


def _choices_in(schema: Schema) -> list[str]:
    if "enum" in schema or "const" in schema:
        return [_spelled(option) for option in schema.get("enum", [schema.get("const")])]
    return ["true", "false"] if types_of(schema) == {"boolean"} else []


def _grammar_of(schema: Schema) -> CanBegin:
    types = types_of(schema)
    if types and types <= {"number", "integer"}:
        return lambda start: bool(_NUMBER_START.fullmatch(start))
    if "pattern" in schema:
        return _matching(schema["pattern"])
    if types == {"string"}:
        return lambda start: start[:1] in ("", '"')
    return lambda start: True


def _one_of(spellings: Sequence[str]) -> CanBegin:
    return lambda start: any(_fits(start, spelling) for spelling in spellings)


def _fits(start: str, spelling: str) -> bool:
    if start.startswith(spelling):
        return start[len(spelling) :][:1] in _ENDS_A_VALUE
    return spelling.startswith(start)


def _matching(pattern: str) -> CanBegin:
    """For a pattern as `grammar.fit_schema` leaves it."""
    import regex  # slow to import; `re` cannot match a beginning

    whole = regex.compile(f'"(?:{pattern[1:-1]})".*', regex.DOTALL)

    def can_begin(start: str) -> bool:
        try:
            return bool(whole.fullmatch(start, partial=True, timeout=PATTERN_SECONDS))
        except TimeoutError:
            return True

    return can_begin


def _spelled(option: Any) -> str:
    return json.dumps(option, ensure_ascii=False)
