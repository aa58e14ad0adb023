"""Ranks the candidates for a field that has one value, or none."""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypedDict

import numpy as np

from multidraft.learning.methods.filling import Filled
from multidraft.learning.methods.protocol import Case
from multidraft.learning.methods.rank.candidates import Candidates
from multidraft.learning.methods.rank.features import Rows
from multidraft.learning.methods.rank.precedents import (
    Kin,
    Places,
    Precedents,
    Recalled,
    Values,
    constancy,
    match,
    place_features,
    places_of,
)
from multidraft.learning.methods.rank.softmax import (
    Choices,
    Lesson,
    Weights,
    chances,
    fit,
    scores,
)
from multidraft.learning.methods.rank.study import Study
from multidraft.learning.methods.rank.target import ASSUMED, Form, Target

LIKELIEST = 30  # candidates, whose chances are added up by value
HOPELESS = 0.02  # a value with less of a chance is not given
_ASSUMED_CONSTANCY = {"name": 0.7, "text": 0.4}
_ASSUMED_OTHERWISE = 0.1


class Signal(IntEnum):
    """What speaks for a candidate beside its own words. "Kin" are the examples that are alike."""

    NAMED = 0  # the field's name stands before it
    PLACE = 1  # it is placed as the kin's values are
    BEST_PLACE = 2
    KIN_VALUE = 3  # the kin had this value
    CONSTANT = 4  # and the field tends to stay the same among kin
    UNANIMOUS = 5
    KNOWN = 6  # some example had it
    KIN_ABSENT = 7  # the kin had no value
    ALIAS = 8  # the kin printed these very words, and were given this other value
    NEARLY = 9  # the kin's value is printed but for a few letters
    MISREAD = 10  # and the page was read by OCR
    NEVER_PRINTED = 11  # the kin did not print their value either


_ASSUMED_SIGNALS = {
    Signal.NAMED: 1.5,
    Signal.PLACE: 8.0,
    Signal.BEST_PLACE: 2.0,
    Signal.KIN_VALUE: -0.5,
    Signal.CONSTANT: 3.0,
    Signal.UNANIMOUS: 1.0,
    Signal.KNOWN: 1.5,
    Signal.KIN_ABSENT: 2.0,
    Signal.ALIAS: 2.0,
    Signal.NEARLY: -1.0,
    Signal.MISREAD: 3.0,
    Signal.NEVER_PRINTED: 6.0,
}
# The candidates that are no span. "Unlisted" is a value that none of the others is (rule 20).
_ABSENT, _UNLISTED, _UNPRINTED = range(3)
_NO_SPAN = Rows.of([["absent"], ["unlisted"], ["unprinted"]])
_ASSUMED = ASSUMED | {"absent": 1.0, "unlisted": 1.0, "unprinted": -3.0}
_NO_PLACE = 0.35  # a span must match the kin's places better than this to gain on having none


class Memory(TypedDict):
    form: Form
    values: Values
    places: Places
    constancy: float


class Learned(TypedDict):
    memory: Memory
    weights: Weights


@dataclass(frozen=True)
class _Question:
    """Its choices are the candidates, then "absent" and "unlisted", then the recalled values."""

    candidates: Candidates
    recalled: list[Recalled]
    choices: Choices

    @property
    def absent(self) -> int:
        return len(self.candidates)

    @property
    def unlisted(self) -> int:
        return self.absent + 1

    def recalled_at(self, index: int) -> Recalled:
        return self.recalled[index - self.unlisted - 1]


def train(target: Target, study: Study) -> Learned:
    given = [target.field.value_in(example.answer) for example in study.examples]
    keys = [target.key(value) for value in given]
    form = target.form([(case, given[index]) for index, case in study.cases.items()])
    candidates = {index: target.candidates(case, form) for index, case in study.cases.items()}
    printed_keys: list[str | None] = [None] * len(given)
    places: dict[int, list[int]] = {}
    for index, case in study.cases.items():
        places[index] = target.places(case, candidates[index], given[index]) if keys[index] else []
        printed_keys[index] = candidates[index].key(places[index][0]) if places[index] else ""
    features = {index: place_features(candidates[index], found) for index, found in places.items()}
    assumed = _ASSUMED_CONSTANCY.get(target.field.kind, _ASSUMED_OTHERWISE)
    memory = Memory(
        form=form,
        values=Values(given=given, keys=keys, printed_keys=printed_keys),
        places=places_of([features.get(index) for index in range(len(given))]),
        constancy=constancy(keys, study.kin, assumed),
    )
    asker = _Asker(target, memory)
    lessons = []
    for index, kin in study.views():
        question = asker.ask(study.cases[index], candidates[index], kin, own=index)
        lessons.append(_lesson(question, keys[index], places[index]))
    weights = fit(lessons, _ASSUMED, [_ASSUMED_SIGNALS[signal] for signal in Signal])
    return Learned(memory=memory, weights=weights)


def _lesson(question: _Question, key: str, places: list[int]) -> Lesson:
    """A span that only nearly has the value is right, unless the value itself is recalled."""
    recalled = [
        question.unlisted + 1 + order
        for order, known in enumerate(question.recalled)
        if known.key == key
    ]
    right = np.zeros(len(question.choices), bool)
    right[recalled or places or [question.unlisted if key else question.absent]] = True
    return Lesson(question.choices, right, [len(right)])


class Finder:
    def __init__(self, target: Target, learned: Learned) -> None:
        self._target = target
        self._form = learned["memory"]["form"]
        self._asker = _Asker(target, learned["memory"])
        self._weights = learned["weights"]

    def find(self, case: Case, kin: Kin) -> Filled:
        candidates = self._target.candidates(case, self._form)
        question = self._asker.ask(case, candidates, kin)
        likely = chances(scores(question.choices, self._weights))
        by_key: dict[str, list[int]] = defaultdict(list)
        for index in np.argsort(-likely, kind="stable")[:LIKELIEST].tolist():
            if index < question.absent:
                by_key[candidates.key(index)].append(index)
            elif index > question.unlisted:
                by_key[question.recalled_at(index).key].append(index)
        best = max(by_key.values(), key=lambda indexes: likely[indexes].sum(), default=[])
        chance = float(likely[best].sum())
        if chance < HOPELESS or chance < likely[question.absent]:
            return Filled(None, float(likely[question.absent]))
        if best[0] > question.unlisted:
            return Filled(question.recalled_at(best[0]).value, chance)
        return self._spelled(candidates, best[0], chance)

    def _spelled(self, candidates: Candidates, index: int, chance: float) -> Filled:
        """As people spelled it before, if only marks and spaces differ. In a code, marks count."""
        key = candidates.key(index)
        is_words = self._target.field.kind == "name" or key.isalpha()
        given = self._asker.precedents.given_for(key)
        if self._target.is_span and is_words and given is not None:
            return Filled(given, chance)
        value = self._target.spelling(candidates, index, self._form)
        return Filled(value, chance * self._form["fidelity"])


class _Asker:
    """Sets out a document's candidates, with what the precedents say for each."""

    def __init__(self, target: Target, memory: Memory) -> None:
        self._target = target
        self._memory = memory
        self.precedents = Precedents(memory["values"])

    def ask(
        self, case: Case, candidates: Candidates, kin: Kin | None, own: int | None = None
    ) -> _Question:
        """With None for `kin`, the document is taken for a stranger's, and nothing is recalled."""
        count = len(candidates)
        recalled = self.precedents.recalled(kin or [])
        signals = np.zeros((len(Signal), count + 2), np.float32)
        signals[Signal.NAMED, :count] = self._target.is_named(candidates)
        self._note_places(signals, candidates, kin or [])
        if kin is not None and self._target.is_span:
            for key in self.precedents.known_in(candidates.layout.letters, own):
                signals[Signal.KNOWN, candidates.with_key(key)] = self._memory["constancy"]
        unprinted = []
        for known in recalled:
            if not known.key:
                signals[Signal.KIN_ABSENT, count] = known.vote
            elif printing := candidates.with_key(known.key):
                signals[:, printing] += self._for_the_value(known)[:, None]
            elif self._target.is_span or "" in known.printed_keys:
                unprinted.append(known)
        no_span = np.zeros((len(candidates.parts), 3), np.int32)
        no_span[0] = len(candidates.rows) + np.arange(3)
        parts = np.hstack([candidates.parts, no_span])
        runs = np.hstack([candidates.runs, np.zeros((2, 3), np.int32)])
        like = list(range(count + 2))
        columns = [signals]
        for known in unprinted:
            stand_in, column = self._in_other_words(case, candidates, known, signals)
            like.append(count + _UNPRINTED if stand_in is None else stand_in)
            columns.append(column[:, None])
        rows = Rows.joined([candidates.rows, _NO_SPAN])
        choices = Choices(rows, parts[:, like], runs[:, like], np.hstack(columns))
        return _Question(candidates, unprinted, choices)

    def _note_places(self, signals: Any, candidates: Candidates, kin: Kin) -> None:
        matches, kinship = match(candidates, self._memory["places"], kin)
        if kinship:
            best = matches.max()
            signals[Signal.PLACE, : len(matches)] = kinship * (matches - _NO_PLACE)
            signals[Signal.BEST_PLACE, : len(matches)] = kinship * best * (matches > 0.99 * best)

    def _for_the_value(self, known: Recalled) -> Any:
        column = np.zeros(len(Signal), np.float32)
        column[Signal.KIN_VALUE] = known.vote
        column[Signal.CONSTANT] = known.vote * self._memory["constancy"]
        column[Signal.UNANIMOUS] = known.is_unanimous
        return column

    def _in_other_words(
        self, case: Case, candidates: Candidates, known: Recalled, signals: Any
    ) -> tuple[int | None, Any]:
        """The span that stands for a recalled value which is not printed, and its signals."""
        column = self._for_the_value(known)
        aliases = [
            index
            for key in sorted(filter(None, known.printed_keys))
            for index in candidates.with_key(key)
        ]
        if aliases:
            column[Signal.ALIAS] = 1
            return aliases[0], column + signals[:, aliases[0]]
        if nearly := self._target.places(case, candidates, known.value):
            column[Signal.NEARLY] = 1
            column[Signal.MISREAD] = candidates.layout.is_scanned * self._memory["constancy"]
            return nearly[0], column + signals[:, nearly[0]]
        column[Signal.NEVER_PRINTED] = known.vote * ("" in known.printed_keys)
        return None, column
