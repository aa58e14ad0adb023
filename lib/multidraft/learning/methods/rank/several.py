"""Ranks the candidates for a list.

One part of an item, such as its amount, is its anchor. Each candidate for that is judged on its
own. The item's other parts are then ranked among the candidates near each anchor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from scipy.special import expit

from multidraft.formats.values import Conventions
from multidraft.learning.methods.aligning import Located, align
from multidraft.learning.methods.filling import Filled
from multidraft.learning.methods.protocol import Case, Example
from multidraft.learning.methods.rank.candidates import Candidates
from multidraft.learning.methods.rank.features import Integers, Rows
from multidraft.learning.methods.rank.softmax import Choices, Lesson, Weights, chances, fit, scores
from multidraft.learning.methods.rank.target import ASSUMED, Form, Target
from multidraft.learning.methods.slots import Slot, list_from

NEAR_LINES = 3  # above and below an anchor
NEAR_TOKENS = 60
_ASSUMED_OF_ANCHORS = ASSUMED | {"anchor": -4.0}
_ASSUMED_OF_PARTS = ASSUMED | {"lines away 0": 3.0, "overlaps": -6.0}


class _Part(TypedDict):
    form: Form
    weights: Weights


class Learned(TypedDict):
    anchor: int  # its place among the slots
    parts: list[_Part]


@dataclass(frozen=True)
class _Studied:
    """One slot in one example."""

    candidates: Candidates
    values: list[Any]  # one for each item
    places: dict[int, int]  # by item, the candidate that prints its value


def train(slots: Sequence[Slot], examples: Sequence[Example], conventions: Conventions) -> Learned:
    """`slots` are those of one list."""
    located = [Located.of(example, slots) for example in examples]
    aligned = align(located)
    forms = []
    studied: list[list[_Studied]] = []
    for slot in slots:
        target = Target(slot.leaf, conventions)
        known = [(one.case, value) for one in examples for value in slot.values_in(one.answer)]
        forms.append(target.form(known))
        studied.append([])
        for one, runs in zip(located, aligned, strict=True):
            candidates = target.candidates(one.example.case, forms[-1])
            places: dict[int, int] = {}
            for given, run in runs.items():
                if given.slot is slot:
                    printing = target.places(one.example.case, candidates, given.value)
                    places |= _place_at(given.item, candidates, printing, one.tokens.stretch(run))
            studied[-1].append(_Studied(candidates, slot.values_in(one.example.answer), places))
    anchor = max(range(len(slots)), key=lambda place: _fitness(slots[place], studied[place]))
    parts = []
    for place, form in enumerate(forms):
        if place == anchor:
            weights = fit(list(map(_anchor_lesson, studied[anchor])), _ASSUMED_OF_ANCHORS, [0])
        else:
            lessons = list(map(_part_lesson, studied[place], studied[anchor]))
            weights = fit(lessons, _ASSUMED_OF_PARTS, [0])
        parts.append(_Part(form=form, weights=weights))
    return Learned(anchor=anchor, parts=parts)


def find(slots: Sequence[Slot], learned: Learned, case: Case, conventions: Conventions) -> Filled:
    targets = [Target(slot.leaf, conventions) for slot in slots]
    anchor = learned["anchor"]
    form = learned["parts"][anchor]["form"]
    anchors = targets[anchor].candidates(case, form)
    chosen, sureness = _likely_anchors(anchors, learned["parts"][anchor]["weights"])
    items = [{slots[anchor]: targets[anchor].spelling(anchors, index, form)} for index in chosen]
    for slot, target, part in zip(slots, targets, learned["parts"], strict=True):
        if slot is slots[anchor] or not chosen:
            continue
        candidates = target.candidates(case, part["form"])
        choices, groups = _around(candidates, anchors, chosen)
        ends = np.cumsum([len(near) + 1 for near in groups])
        of_groups = np.split(scores(choices, part["weights"]), ends[:-1])
        for item, near, of_rivals in zip(items, groups, of_groups, strict=True):
            likely = chances(of_rivals)
            best = int(likely.argmax())
            sureness *= float(likely[best])
            if best < len(near):
                item[slot] = target.spelling(candidates, near[best], part["form"])
    value, is_whole = list_from(items, slots)
    return Filled(value, sureness if is_whole else 0.0)


def _place_at(
    item: int, candidates: Candidates, printing: list[int], stretch: tuple[int, int]
) -> dict[int, int]:
    """Of the candidates that have an item's value, the one in that stretch of the text."""
    tokens = candidates.layout.tokens
    for index in printing:
        start, end = tokens[candidates.first[index]].start, tokens[candidates.last[index]].end
        if start < stretch[1] and stretch[0] < end:
            return {item: index}
    return {}


def _fitness(slot: Slot, studied: list[_Studied]) -> tuple[float, bool]:
    """The part that is most often printed. Of those that nearly always are, an amount."""
    items = sum(len(one.values) for one in studied)
    printed = sum(len(one.places) for one in studied)
    return min(0.9, printed / max(1, items)), slot.leaf.kind == "money"


def _alone(candidates: Candidates) -> Choices:
    rows = Rows.joined([candidates.rows, Rows.of([["anchor"]])])
    bias = np.full((1, len(candidates)), len(candidates.rows), np.int32)
    signals = np.zeros((1, len(candidates)), np.float32)
    return Choices(rows, np.vstack([candidates.parts, bias]), candidates.runs, signals)


def _anchor_lesson(studied: _Studied) -> Lesson:
    right = np.zeros(len(studied.candidates), bool)
    right[list(studied.places.values())] = True
    return Lesson(_alone(studied.candidates), right)


def _likely_anchors(candidates: Candidates, weights: Weights) -> tuple[list[int], float]:
    """In the order of the text, with the chance that they are the right ones."""
    likely = expit(scores(_alone(candidates), weights))
    is_free = np.ones(len(candidates), bool)
    chosen = []
    for index in np.argsort(-likely, kind="stable")[: np.count_nonzero(likely > 0.5)].tolist():
        if is_free[index]:
            chosen.append(index)
            is_free &= ~_overlap(candidates, candidates.first[index], candidates.last[index])
    return sorted(chosen), float(likely[chosen].prod() * (1 - likely[is_free]).prod())


def _overlap(candidates: Candidates, first: int, last: int) -> Any:
    return (candidates.first <= last) & (candidates.last >= first)


def _part_lesson(part: _Studied, anchor: _Studied) -> Lesson:
    """An item whose part is not printed near its anchor teaches that there is none to take."""
    choices, groups = _around(part.candidates, anchor.candidates, list(anchor.places.values()))
    right: list[bool] = []
    for item, near in zip(anchor.places, groups, strict=True):
        is_it = (near == part.places.get(item, -1)).tolist()
        right += [*is_it, not any(is_it)]
    return Lesson(choices, np.array(right, bool), [len(near) + 1 for near in groups])


def _around(
    candidates: Candidates, anchors: Candidates, chosen: list[int]
) -> tuple[Choices, list[Integers]]:
    """For each anchor in turn: the candidates near it, and then "absent"."""
    lines = np.array([token.line for token in candidates.layout.tokens], np.int32)
    figures = np.cumsum([token.is_figure for token in candidates.layout.tokens])
    row_of: dict[tuple[str, ...], int] = {("absent",): len(candidates.rows)}
    groups = []
    parts = [np.zeros((4, 0), np.int32)]
    runs = [np.zeros((2, 0), np.int32)]
    for index in chosen:
        first, last = int(anchors.first[index]), int(anchors.last[index])
        low, high = np.searchsorted(candidates.first, [first - NEAR_TOKENS, last + NEAR_TOKENS])
        near = np.arange(low, high, dtype=np.int32)
        near = near[np.abs(lines[candidates.first[near]] - lines[first]) <= NEAR_LINES]
        relations = [
            _relation(start, end, first, last, lines, figures)
            for start, end in zip(candidates.first[near], candidates.last[near], strict=True)
        ]
        rows = [row_of.setdefault(one, len(candidates.rows) + len(row_of)) for one in relations]
        parts.append(np.vstack([candidates.parts[:, near], np.array([rows], np.int32)]))
        parts.append(np.array([[0], [0], [0], [len(candidates.rows)]], np.int32))
        runs += [candidates.runs[:, near], np.zeros((2, 1), np.int32)]
        groups.append(near)
    joined = np.hstack(parts)
    signals = np.zeros((1, joined.shape[1]), np.float32)
    all_rows = Rows.joined([candidates.rows, Rows.of(list(row_of))])
    return Choices(all_rows, joined, np.hstack(runs), signals), groups


def _relation(
    start: int, end: int, first: int, last: int, lines: Integers, figures: Any
) -> tuple[str, ...]:
    """How the span from `start` to `end` stands to the anchor from `first` to `last`."""
    if start <= last and end >= first:
        return ("overlaps",)
    side = "before" if end < first else "after"
    nearer, farther = (end, first) if end < first else (last, start)
    away = lines[start] - lines[first]
    between = min(5, figures[farther - 1] - figures[nearer])
    return (
        f"lines away {away}",
        f"{side} and {away} lines away",
        f"{side} by {between} figures and {away} lines",
        f"{side} by {min(8, farther - nearer)} tokens",
    )
