"""From the likely spans of each slot to one value for each field."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from multidraft.formats.answers import normalise
from multidraft.formats.values import Conventions
from multidraft.learning.methods.filling import Filled
from multidraft.learning.methods.slots import Slot, list_from
from multidraft.learning.methods.tag.crf import UNLIKELY, Span
from multidraft.learning.methods.tag.spelling import Speller

MOST_OPTIONS = 6  # for one field
BEAM = 30


@dataclass(frozen=True)
class Option:
    value: Any
    runs: tuple[range, ...]  # each place that has it, the likeliest first
    chance: float


def options_of(
    slot: Slot, spans: Sequence[Span], speller: Speller, conventions: Conventions
) -> list[Option]:
    """A single field's possible values, with None for its absence."""
    places: dict[str, list[Span]] = {}
    values: dict[str, Any] = {}
    for span in sorted(spans, key=lambda span: -span.chance)[: 3 * MOST_OPTIONS]:
        value = speller.value(slot, span.run)
        if value is not None:
            same = str(normalise(value, slot.leaf.schema, conventions))
            values.setdefault(same, value)
            places.setdefault(same, []).append(span)
    chances = {same: sum(span.chance for span in found) for same, found in places.items()}
    total = sum(chances.values())
    options = [
        Option(values[same], tuple(span.run for span in places[same]), chance / max(1.0, total))
        for same, chance in chances.items()
    ]
    options = sorted(options, key=lambda option: -option.chance)[:MOST_OPTIONS]
    if not slot.leaf.required:
        options.append(Option(None, (), max(UNLIKELY, 1 - total)))
    return options


def likeliest_together(options: Sequence[Sequence[Option]]) -> list[Option] | None:
    """One option of each field, such that no two need the same token."""
    beam: list[tuple[float, list[Option], frozenset[int]]] = [(0.0, [], frozenset())]
    for of_field in options:
        longer = []
        for score, chosen, taken in beam:
            for option in of_field:
                free = [run for run in option.runs if taken.isdisjoint(run)]
                if free or option.value is None:
                    used = taken.union(*free[:1])
                    longer.append((score + math.log(option.chance), [*chosen, option], used))
        beam = sorted(longer, key=lambda path: -path[0])[:BEAM]
    return beam[0][1] if beam else None


def list_of(slots: Sequence[Slot], spans: Sequence[Span], speller: Speller) -> Filled:
    """The list that the likely spans of one field's slots make, in the order of the text."""
    by_number = {slot.number: slot for slot in slots}
    taken: set[int] = set()
    values = []
    sureness = 1.0
    for span in sorted(spans, key=lambda span: -span.chance):
        if not taken.isdisjoint(span.run):
            continue
        value = speller.value(by_number[span.slot], span.run)
        rivals = (
            sum(other.chance for other in spans if span.run.start in other.run)
            if span.chance > 0.2
            else 0
        )
        if value is not None and rivals > 0.5:
            taken.update(span.run)
            values.append((span.run.start, by_number[span.slot], value))
            sureness *= span.chance
        else:
            sureness *= 1 - span.chance
    values.sort(key=lambda placed: placed[0])
    value, is_whole = list_from(_items([(slot, value) for _, slot, value in values]), slots)
    return Filled(value, sureness if is_whole else 0.0)


def _items(values: Sequence[tuple[Slot, Any]]) -> list[dict[Slot, Any]]:
    """A new item begins where a part comes again."""
    items: list[dict[Slot, Any]] = []
    for slot, value in values:
        if not items or slot in items[-1]:
            items.append({})
        items[-1][slot] = value
    return items
