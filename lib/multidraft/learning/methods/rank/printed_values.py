"""The dates and numbers that a document prints, each with what sets it apart from the others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import combinations

from multidraft.formats.values import Conventions, Found, Kind, Source, read_date, read_number
from multidraft.formats.values.amounts import in_plain_digits
from multidraft.formats.values.found import Value
from multidraft.learning.methods.rank.context import Context

_OTHER_PLACES = 4  # of the same value, whose labels count
_NEIGHBOURS = 3  # amounts on either side, among which sums are looked for


@dataclass(frozen=True)
class PrintedValue:
    first: int
    last: int
    key: str  # equal for equal values
    spelling: str
    features: list[str]


def key_of(value: object, kind: Kind, conventions: Conventions) -> str:
    """The key of the printed values that are this one."""
    if kind == "date":
        return _key(read_date(value, conventions))
    number = read_number(value, conventions, money=True)
    return "" if number is None else _key((number,))


def printed_values(source: Source, context: Context, kind: Kind) -> list[PrintedValue]:
    placed = [
        (found, tokens)
        for found in source.with_loose(kind)
        if (tokens := context.layout.covering(found.start, found.end))
    ]
    all_found = [found for found, _ in placed]
    labels = [context.label(first) for _, (first, _) in placed]
    relations = _Relations(all_found)
    values = []
    for index, (found, (first, last)) in enumerate(placed):
        features = context.surroundings(first, last) + _form(found) + relations.of(index)
        others = [other for other in relations.places[found.value] if other != index]
        if found.value:
            words = {word for other in others[-_OTHER_PLACES:] for word in labels[other]}
            features += [f"elsewhere {word}" for word in sorted(words)]
        for key, spelling, reading in _readings(found, source):
            values.append(PrintedValue(first, last, key, spelling, [*features, reading]))
    return values


def _key(readings: tuple[Value, ...]) -> str:
    return " or ".join(
        f"{value.normalize() + 0:f}" if isinstance(value, Decimal) else str(value)
        for value in readings
    )


def _readings(found: Found, source: Source) -> Iterator[tuple[str, str, str]]:
    """As it is printed, and then each way in which people may have meant it in their answers."""
    is_date = found.kind == "date"
    yield _key(found.readings if is_date else (found.value,)), source.spelling(found), "as printed"
    for order, value in enumerate(found.readings):
        if isinstance(value, date) and found.is_ambiguous:
            is_day_first = found.text.lstrip("0").startswith(str(value.day))
            yield _key((value,)), value.isoformat(), f"read with day first {is_day_first}"
        elif isinstance(value, Decimal) and order:
            yield _key((value,)), in_plain_digits(value), "read otherwise"
        elif isinstance(value, Decimal) and value < 0:
            yield _key((-value,)), in_plain_digits(-value), "read without its sign"


def _form(found: Found) -> list[str]:
    features = [
        f"kind {found.kind}",
        f"affixes {bool(found.before.strip())} {bool(found.after.strip())}",
    ]
    if found.is_loose:
        features.append("loose")
    if isinstance(found.value, Decimal):
        features.append(f"sign {found.value.compare(0)}")
        features.append(f"magnitude {min(7, found.value.adjusted())}")
    return features


class _Relations:
    """How each value stands to the others: its rank, its repeats, and the sums that it is in."""

    def __init__(self, all_found: list[Found]) -> None:
        self._found = all_found
        self.places: dict[Value, list[int]] = defaultdict(list)
        self._peers = [
            index
            for index, found in enumerate(all_found)
            if found.kind != "number" and not found.is_loose
        ] or list(range(len(all_found)))
        self._order = {index: order for order, index in enumerate(self._peers)}
        for index, found in enumerate(all_found):
            self.places[found.value].append(index)
        distinct = sorted({all_found[index].value for index in self._peers}, reverse=True)
        self._ranks = {value: rank for rank, value in enumerate(distinct)}

    def of(self, index: int) -> list[str]:
        value = self._found[index].value
        places = self.places[value]
        features = [
            f"repeats {min(4, len(places))}",
            f"is first {index == places[0]} and last {index == places[-1]}",
        ]
        if value in self._ranks:
            rank = self._ranks[value]
            features.append(f"from the largest {min(3, rank)}")
            features.append(f"from the smallest {min(2, len(self._ranks) - 1 - rank)}")
        if index in self._order:
            order = self._order[index]
            features.append(f"from the first {min(3, order)}")
            features.append(f"from the last {min(3, len(self._peers) - 1 - order)}")
            if isinstance(value, Decimal) and value:
                features += self._sums(value, order)
        return features

    def _sums(self, value: Decimal, order: int) -> Iterator[str]:
        before = self._amounts(max(0, order - _NEIGHBOURS), order)
        after = self._amounts(order + 1, order + 1 + _NEIGHBOURS)
        size = abs(value)
        if any(one + other == size for one, other in combinations(before, 2)):
            yield "sum of two before"
        if any(one - other == size for one, other in combinations(before, 2)):
            yield "difference of two before"
        if any(one + other == size for one, other in combinations(after, 2)):
            yield "sum of two after"
        if any(one - other == size for one, other in combinations(after, 2)):
            yield "difference of two after"
        if any(size + one == other for one, other in combinations(after, 2)):
            yield "part of a sum after"
        if any(size - one == other for one, other in combinations(after, 2)):
            yield "lessened after"
        if any(size + one == other for one in before for other in after):
            yield "added to one before"

    def _amounts(self, start: int, end: int) -> list[Decimal]:
        values = (self._found[index].value for index in self._peers[start:end])
        return [abs(value) for value in values if isinstance(value, Decimal) and value]
