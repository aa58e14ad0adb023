"""Tagging: a conditional random field says of each token which field it belongs to, if any."""

import random
from collections.abc import Sequence
from itertools import chain
from typing import Any

from multidraft.learning.methods.aligning import Located, align
from multidraft.learning.methods.filling import Fill, Filled
from multidraft.learning.methods.protocol import Case, Example
from multidraft.learning.methods.slots import Slot, slots_of
from multidraft.learning.methods.tag import crf
from multidraft.learning.methods.tag.choosing import likeliest_together, list_of, options_of
from multidraft.learning.methods.tag.features import features_of
from multidraft.learning.methods.tag.spelling import Speller, marks_kept
from multidraft.learning.methods.tokens import Tokens
from multidraft.topology.fields import Field
from multidraft.topology.settings import Task

FEWEST = 3  # examples with a value that is printed
STUDIED_CHARACTERS = 250_000
STUDIED_AT_LEAST = 12


class Tagger:
    def __init__(self, task: Task) -> None:
        self._task = task

    def train(self, fields: Sequence[Field], examples: Sequence[Example]) -> Any | None:
        slots = slots_of(fields, self._task)
        kinds = {slot.leaf.kind for slot in slots}
        located = [Located.of(example, slots) for example in _studied(examples)]
        places = align(located)
        if sum(map(bool, places)) < FEWEST:
            return None
        sequences = (
            (
                features_of(one.example.case.source, one.tokens, kinds),
                crf.tags_of(
                    len(one.tokens), {run: given.slot.number for given, run in placed.items()}
                ),
            )
            for one, placed in zip(located, places, strict=True)
        )
        marks = marks_kept(
            (one.tokens, given, run)
            for one, placed in zip(located, places, strict=True)
            for given, run in placed.items()
        )
        return {"crf": crf.train(sequences), "marks": marks}

    def load(self, fields: Sequence[Field], learned: Any) -> Fill:
        return _Reader(slots_of(fields, self._task), learned).fill


def _studied(examples: Sequence[Example]) -> list[Example]:
    """As many as the limit allows: in turn the newest, and one from anywhere among them."""
    newest_first = range(len(examples) - 1, -1, -1)
    scattered = random.Random(0).sample(newest_first, len(examples))
    chosen: list[int] = []
    spent = 0
    for index in dict.fromkeys(chain.from_iterable(zip(newest_first, scattered, strict=True))):
        if spent >= STUDIED_CHARACTERS and len(chosen) >= STUDIED_AT_LEAST:
            break
        chosen.append(index)
        spent += len(examples[index].case.source.text)
    return [examples[index] for index in sorted(chosen)]


class _Reader:
    def __init__(self, slots: list[Slot], learned: Any) -> None:
        self._slots = slots
        self._crf = crf.Crf(learned["crf"])
        self._marks = frozenset(learned["marks"])

    def fill(self, case: Case) -> dict[str, Filled] | None:
        source = case.source
        tokens = Tokens.of(source.text)
        if not tokens:
            return None
        features = features_of(source, tokens, {slot.leaf.kind for slot in self._slots})
        spans = self._crf.spans(features, len(self._slots))
        speller = Speller(source, tokens, self._marks)
        single = [slot for slot in self._slots if not slot.repeats]
        options = [
            options_of(slot, spans[slot.number], speller, source.conventions) for slot in single
        ]
        chosen = likeliest_together(options)
        if chosen is None:
            return None
        filled = {
            slot.field.name: Filled(option.value, option.chance)
            for slot, option in zip(single, chosen, strict=True)
        }
        for name in dict.fromkeys(slot.field.name for slot in self._slots if slot.repeats):
            own = [slot for slot in self._slots if slot.field.name == name]
            filled[name] = list_of(
                own, [span for slot in own for span in spans[slot.number]], speller
            )
        return filled
