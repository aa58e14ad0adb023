"""What the reading of an input leaves in doubt about an answer, however many voices gave it.

Voices that were handed the same misreading agree on it, so their agreement shows nothing (rule 20).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.formats.answers import Leaf, leaves_of
from multidraft.formats.document import E_INVOICE, UNREAD, Document
from multidraft.formats.values import Found, Source, read_date, source_of
from multidraft.formats.values.blind_spots import may_be_a_piece, trace_of, unread_value
from multidraft.formats.values.found import Value
from multidraft.story.round import Round
from multidraft.topology import Task

# OCR's score for a word, below which its value is doubtful. See docs/reference/documents.md
SURE = 0.8
TYPED = ("date", "money")


class Reading(NamedTuple):
    by: str
    source: Source


def doubts_in(
    round_: Round, winner: str, submitted: r.Submitted, task: Task
) -> tuple[r.Doubt, ...]:
    """For the winning draft of a round."""
    draft = round_.draft(winner)
    is_worth_a_look = submitted.media or task.schema
    if not is_worth_a_look or draft is None or draft.record.form == "plan" or round_.observation:
        return ()
    rivals = [round_.answer(other) for other in round_.drafts.values() if other is not draft]
    readings = list(readings_of(round_, submitted, task))
    return doubts_about(round_.answer(draft), rivals, readings, task)


def doubts_about(
    answer: Any, rivals: Sequence[Any], readings: Sequence[Reading], task: Task
) -> tuple[r.Doubt, ...]:
    """At most one for each field. `rivals` are the other drafts' answers, rejected or not."""
    rival_leaves = [leaf for rival in rivals for leaf in leaves_of(rival, task.schema)]
    has_pages = any(reading.source.document.layout for reading in readings) or len(readings) > 1
    causes: dict[str, str] = {}
    if part := _unread_part(readings):
        causes[""] = f"the attachment {part} could not be read"
    for leaf in leaves_of(answer, task.schema):
        is_figure = leaf.kind in TYPED or (leaf.kind == "number" and bool(leaf.path))
        is_label = "enum" in leaf.schema  # that its word is printed somewhere is chance
        if leaf.path in causes or is_label or not (is_figure or has_pages):
            continue
        same_field = [rival for rival in rival_leaves if rival.path == leaf.path]
        if cause := _Inquiry(leaf, same_field, readings).cause():
            causes[leaf.path] = cause
    return tuple(r.Doubt(field, cause) for field, cause in causes.items())


def _unread_part(readings: Sequence[Reading]) -> str | None:
    pages = [page for reading in readings for page in reading.source.document.layout]
    return next((page.part for page in pages if page.read_by == UNREAD), None)


def ocr_scores(answer: Any, readings: Sequence[Reading], task: Task) -> dict[str, float]:
    """For each value that only OCR has read, by its path: the score of its clearest print."""
    sources = [reading.source for reading in readings if reading.source.document.layout]
    lowest: dict[str, float] = {}
    for leaf in leaves_of(answer, task.schema) if sources else ():
        places = [
            source.place(found)
            for source in sources
            for found in source.find(leaf.value, leaf.kind)
        ]
        scores = [place.score for place in places if place.score is not None]
        if scores and len(scores) == len(places) and "enum" not in leaf.schema:
            lowest[leaf.path] = min(max(scores), lowest.get(leaf.path, 1.0))
    return lowest


def readings_of(round_: Round, submitted: r.Submitted, task: Task) -> Iterator[Reading]:
    """The unlike readings of the input's own words."""
    if not submitted.media:
        yield Reading("the input", source_of(Document(submitted.text), task.conventions))
        return
    percepts = {name: round_.percepts[name].record for name in sorted(round_.percepts)}
    whole = {name: percept for name, percept in percepts.items() if percept.is_whole}
    seen = set()
    for name, percept in (whole or dict(list(percepts.items())[:1])).items():
        if percept.document not in seen:
            seen.add(percept.document)
            yield Reading(name, source_of(percept.document, task.conventions))


@dataclass
class _Inquiry:
    """Into one value of the answer."""

    leaf: Leaf
    rivals: list[Leaf]
    readings: Sequence[Reading]

    def __post_init__(self) -> None:
        self._places = {
            reading.by: reading.source.find(self.leaf.value, self.leaf.kind)
            for reading in self.readings
        }

    def cause(self) -> str | None:
        return (
            self._two_fair_readings()
            or self._only_a_piece()
            or self._readers_disagree()
            or self._e_invoice_disagrees()
            or self._ocr_is_unsure()
            or self._blind_spot()
        )

    def _sightings(self) -> list[tuple[Source, Found]]:
        return [
            (reading.source, found)
            for reading in self.readings
            for found in self._places[reading.by]
        ]

    def _two_fair_readings(self) -> str | None:
        sightings = self._sightings()
        if not sightings and self.leaf.kind == "date" and self.readings:
            days = read_date(self.leaf.value, self.readings[0].source.conventions)
            return _either(str(self.leaf.value), days) if len(days) > 1 else None
        if not sightings or any(self._is_plain(found) for _, found in sightings):
            return None
        source, found = sightings[0]
        if found.is_ambiguous:
            return _either(found.printed, found.readings)
        return f'"{preview(source.line_at(found.start))}" could be one amount or two'

    def _is_plain(self, found: Found) -> bool:
        return not found.is_ambiguous and not (found.is_loose and self.leaf.kind == "money")

    def _only_a_piece(self) -> str | None:
        sightings = self._sightings() if self.leaf.kind == "money" else []
        if not sightings or not all(may_be_a_piece(found, source) for source, found in sightings):
            return None
        source, found = sightings[0]
        return f'it may be only a part of the amount in "{preview(source.line_at(found.start))}"'

    def _readers_disagree(self) -> str | None:
        having = [reading for reading in self.readings if self._places[reading.by]]
        if not having:
            return None
        for other in self.readings:
            if not self._places[other.by] and (instead := self._instead(having[0], other)):
                printed = self._places[having[0].by][0].printed
                return f'{having[0].by} reads "{preview(printed)}", and {other.by} {instead}'
        return None

    def _instead(self, having: Reading, other: Reading) -> str | None:
        """None if the other reading only missed that part of the page."""
        places = [having.source.place(found) for found in self._places[having.by]]
        texts = [other.source.document.text_at(place) for place in places]
        if words := next(filter(None, texts), None):
            return f'reads "{preview(words)}" there'
        return "does not have it" if None in texts else None

    def _e_invoice_disagrees(self) -> str | None:
        """A hybrid invoice says it all twice: on its pages, and in its XML."""
        if self.leaf.kind not in TYPED:
            return None
        for reading in self.readings:
            source = reading.source
            if not any(page.read_by == E_INVOICE for page in source.document.layout):
                continue
            halves = {_is_xml(source, found) for found in source.of_kind(self.leaf.kind)}
            with_the_value = {_is_xml(source, found) for found in self._places[reading.by]}
            if len(halves) == 2 and with_the_value == {True}:
                return "it is in the e-invoice's XML, but not on its pages"
            if len(halves) == 2 and with_the_value == {False}:
                return "it is on the pages, but not in the e-invoice's XML"
        return None

    def _ocr_is_unsure(self) -> str | None:
        scores = {}
        for source, found in self._sightings():
            score = source.place(found).score
            if score is None or score >= SURE:
                return None
            scores[score] = found
        if not scores:
            return None
        best = max(scores)
        return f'OCR is only {best:.0%} sure of "{preview(scores[best].printed)}"'

    def _blind_spot(self) -> str | None:
        kind = self.leaf.kind
        if kind not in TYPED:
            return None
        for reading in self.readings:
            source = reading.source
            missed = [rival for rival in self.rivals if not source.find(rival.value, kind)]
            traces = (trace_of(rival.value, source, kind) for rival in missed)
            unread = next(filter(None, traces), None)
            unread = unread or unread_value(source, kind, self.leaf.path, self._places[reading.by])
            if unread:
                return f'it may be in "{preview(unread)}", which could not be read'
        return None


def _is_xml(source: Source, found: Found) -> bool:
    document = source.document
    return document.page_layouts[source.place(found).page - 1].read_by == E_INVOICE


def _either(printed: str, readings: Sequence[Value]) -> str:
    values = [f"{value}" if isinstance(value, date | str) else f"{value:f}" for value in readings]
    return f'"{printed}" could be {" or ".join(values)}. [task] locale may settle such a value'
