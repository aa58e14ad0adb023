"""Which tokens of an example are its answer. A person gave the values, and not their places."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from multidraft.learning.methods.locating import locate
from multidraft.learning.methods.protocol import Example
from multidraft.learning.methods.slots import Slot
from multidraft.learning.methods.tokens import Tokens

MOST_PLACES = 200  # of one value: a quantity of 1 may be printed all over a long document


@dataclass(frozen=True, eq=False)
class Given:
    """One value of an answer, with each run of tokens that prints it."""

    slot: Slot
    item: int  # its place in its list
    value: object
    runs: list[range]


@dataclass(frozen=True)
class Located:
    example: Example
    tokens: Tokens
    values: list[Given]

    @classmethod
    def of(cls, example: Example, slots: Sequence[Slot]) -> "Located":
        source = example.case.source
        tokens = Tokens.of(source.text)
        values = []
        for slot in slots:
            for item, value in enumerate(slot.values_in(example.answer)):
                if value is None:
                    continue
                places = locate(source, value, slot.leaf.kind)[:MOST_PLACES]
                runs = [tokens.within(found.start, found.end) for found in places]
                values.append(Given(slot, item, value, [run for run in runs if run]))
        return cls(example, tokens, values)


def align(examples: Sequence[Located]) -> list[dict[Given, range]]:
    """One place for each value, with no token in two.

    Of several, it is the one whose surroundings that field most often has in all the examples.
    """
    usual: Counter[tuple[int, str]] = Counter()
    for located in examples:
        for given in located.values:
            for run in given.runs:
                for sign in _surroundings(located.tokens, run):
                    usual[given.slot.number, sign] += 1 / len(given.runs)  # type: ignore[assignment]
    return [_places(located, usual) for located in examples]


def _surroundings(tokens: Tokens, run: range) -> Iterator[str]:
    for distance in (1, 2, 3):
        if run.start >= distance and (word := tokens.word(run.start - distance)).isalpha():
            yield f"before {distance > 1} {word.casefold()}"
    yield f"left {tokens.gap_before(run.start)}"
    yield f"right {tokens.gap_before(run.stop)}"


def _places(located: Located, usual: Counter[tuple[int, str]]) -> dict[Given, range]:
    places: dict[Given, range] = {}
    taken: set[int] = set()
    items: dict[tuple[str, int], int] = {}  # where the first value placed of each item is
    tokens = located.tokens

    def fit(given: Given, run: range) -> tuple[float, ...]:
        signs = sum(usual[given.slot.number, sign] for sign in _surroundings(tokens, run))
        if not given.slot.is_part:
            return (signs,)
        anchor = items.get((given.slot.field.name, given.item))
        if anchor is None:
            return (run.start > items.get((given.slot.field.name, given.item - 1), -1), -run.start)
        start, end = sorted((tokens.starts[anchor], tokens.starts[run.start]))
        return (-tokens.text.count("\n", start, end), signs, start - end)

    printed = [given for given in located.values if given.runs]
    # A long value may have a short one inside it, and an item is best told by its rarest value.
    for given in sorted(printed, key=lambda given: (-len(given.runs[0]), len(given.runs))):
        if free := [run for run in given.runs if taken.isdisjoint(run)]:
            run = max(free, key=lambda run: fit(given, run))
            places[given] = run
            taken.update(run)
            items.setdefault((given.slot.field.name, given.item), run.start)
    return places
