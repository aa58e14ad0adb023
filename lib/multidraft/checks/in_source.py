"""The check that each value of an answer is written in the input."""

import re
from decimal import Decimal

from multidraft.checks.values import Leaf, leaves, named_fields, require_fields
from multidraft.formats import spans
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.traits import declare
from multidraft.formats.typed_values import day, letters_and_digits, number, plain_text
from multidraft.topology import Topology


def _validate(topology: Topology, field: str | None = None, fields: tuple[str, ...] = ()) -> None:
    require_fields(topology.task, named_fields(field, fields))


@declare(validate=_validate)
def in_source(
    answer: object,
    request: Request,
    *,
    topology: Topology,
    field: str | None = None,
    fields: tuple[str, ...] = (),
) -> bool | Reject | None:
    """Each value is written in the input. Dates and numbers may be written another way."""
    values = leaves(answer, topology.task, named_fields(field, fields))
    if not values:
        return None
    for leaf in values:
        if not _appears(leaf, request.text, topology.task.day_first):
            return Reject(f"{leaf.in_words()} is not in the source")
    return True


def _appears(leaf: Leaf, text: str, day_first: bool | None) -> bool:
    form = leaf.schema.get("format")
    if form == "date" and _has_day(text, leaf.value, day_first):
        return True
    if form == "money" or not isinstance(leaf.value, str):
        amount = number(leaf.value, money=True)
        if amount is not None:
            return _has_number(text, amount)
    if form == "name":
        return _has_name(text, str(leaf.value))
    return _has_words(text, str(leaf.value))


def _has_day(text: str, value: object, day_first: bool | None) -> bool:
    wanted = day(value, day_first)
    if wanted is None:
        return False
    for found in spans.dates(text):
        printed = day(found[0], day_first) or ""
        if wanted == printed or wanted in printed.split(" or "):
            return True
    return False


def _has_number(text: str, wanted: Decimal) -> bool:
    printed = (*spans.numbers(text), *spans.amounts(text))
    return any(number(spans.signed(found)) == wanted for found in printed)


def _has_name(text: str, name: str) -> bool:
    bare = letters_and_digits(name)
    return bool(bare) and bare in letters_and_digits(text)


def _has_words(text: str, wanted: str) -> bool:
    words = plain_text(wanted)
    if not words:
        return False
    # Whole words and numbers only: 12 is not in 120. Scripts without spaces have no such edge.
    whole = rf"(?<![0-9a-z]){re.escape(words)}(?![0-9a-z])"
    return re.search(whole, plain_text(text)) is not None
