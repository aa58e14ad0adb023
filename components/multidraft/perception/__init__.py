"""Perception: reads the input, or what a plan observed, for each round that asks it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from msgspec.structs import replace

from multidraft.base.errors import InputError
from multidraft.base.text import decode
from multidraft.base.values import as_text, storable, within
from multidraft.drafting.builder import ContextBuilder
from multidraft.formats import media
from multidraft.formats import records as r
from multidraft.formats.document import Document
from multidraft.formats.extension_api import Percept, Request, amended
from multidraft.formats.traits import traits_of
from multidraft.log import Entry, Row
from multidraft.runtime.component import Checkpoint, Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.worker import Work, Worker
from multidraft.story.story import Story
from multidraft.topology import Reader
from multidraft.topology.extensions import bind, find


class Perception:
    subscription = Subscription(("action.",), (r.Opened,))
    busy = False

    def __init__(self, services: ProcessServices, instance: Reader) -> None:
        self._services = services
        self._instance = instance
        topology = services.topology
        offered = {"task": topology.task, "topology_folder": topology.folder, **instance.offered}
        self._reader = bind("reader", instance.reader, topology.folder, instance.options, offered)
        function = find("reader", instance.reader, Path(topology.folder))
        self._reads_markup = traits_of(function).reads_markup
        self._worker = Worker(services, instance.topic, self._work_for)

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry | Checkpoint]:
        return self._worker.handle(rows)

    def tick(self, now: float) -> Sequence[Write]:
        return self._worker.late_output()

    def _work_for(self, opening: Row[r.Opened], story: Story) -> Iterator[Work]:
        name = self._services.name
        if name in opening.record.readers and not story.rounds[opening.round].has_read(name):
            read = partial(self._read, story, opening)
            yield Work(story, opening.round, opening.id, read, r.NoPercept)

    def _read(self, story: Story, opening: Row[r.Opened], halt: Event) -> r.Perceived | None:
        builder = ContextBuilder(self._services, story)
        context = builder.for_reader(opening, self._instance.model, halt)
        request = context.request if self._reads_markup else _markup_as_text(context.request)
        reading = self._reader(request, context)
        if reading is None:
            return None
        perceived = _as_record(reading)
        most = self._services.topology.limits.draft_bytes
        for part in (perceived.text, perceived.raw, perceived.intent, perceived.whole):
            within(part or "", "the percept", most, "Raise [limits] draft_bytes.")
        return perceived


def _markup_as_text(request: Request) -> Request:
    if request.media not in media.MARKED_UP or request.data is None:
        return request
    material = decode(request.data, request.name or "the file").strip()
    text = f"{material}\n\n{request.text}" if request.text.strip() else material
    return amended(request, text=text, media=None, data=None)


def _as_record(reading: object) -> r.Perceived:
    """What a reader returned, as it is stored."""
    if isinstance(reading, Document):
        reading = Percept(reading.text, raw=reading.text, document=reading)
    if isinstance(reading, Percept):
        words = {"text": reading.text, "raw": reading.raw, "intent": reading.intent}
        return _with_document(_as_record(words), reading.document)
    if isinstance(reading, str):
        reading = {"text": reading}
    elif not isinstance(reading, Mapping):
        raise InputError(
            f"the reader returned a {type(reading).__name__}. "
            "Return text, a Document, a Percept or None."
        )
    fields = storable(reading)
    raw = _text_or_none(fields.get("raw"))
    intent = _text_or_none(fields.get("intent"))
    text = _text_or_none(fields.get("text"))
    implied_text = intent if raw is None else raw
    if text is None and implied_text is None:
        text = as_text(fields)
    return r.Perceived(raw, intent, None if text == implied_text else text)


def _with_document(perceived: r.Perceived, document: Document | None) -> r.Perceived:
    if document is None:
        return perceived
    whole = None if document.text == perceived.raw else storable(document.text)
    return replace(perceived, whole=whole, layout=document.layout)


def _text_or_none(value: object) -> str | None:
    return None if value is None else as_text(value)
