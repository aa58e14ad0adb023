"""Perception: reads the input, or what a plan observed, for each round that asks it."""

from collections.abc import Iterator, Mapping, Sequence
from threading import Event

from multidraft.base.errors import InputError
from multidraft.base.values import as_text, storable
from multidraft.drafting.context import Context
from multidraft.formats import records as r
from multidraft.formats.extension_api import Percept, Request
from multidraft.log import Row
from multidraft.log.caller import Caller
from multidraft.runtime.component import Write
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.worker import Work, Worker
from multidraft.story.plan_view import observation_in_words, progress_of
from multidraft.story.story import Story
from multidraft.topology import Reader
from multidraft.topology.extensions import bind


class Perception:
    topics = ("action.",)
    kinds = (r.Opened,)
    busy = False

    def __init__(self, services: ProcessServices, instance: Reader) -> None:
        self._services, self._instance = services, instance
        topology = services.topology
        offered = {"task": topology.task, **instance.offered}
        self._read = bind("reader", instance.reader, topology.folder, instance.options, offered)
        self._worker = Worker(services, instance.topic, self._works)
        self.prepare, self.handle = self._worker.prepare, self._worker.handle

    def _works(self, row: Row[r.Opened], story: Story) -> Iterator[Work]:
        services = self._services
        if services.name not in row.record.readers or story.rounds[row.round].has_read(
            services.name
        ):
            return
        request, task = story.request, services.topology.for_request(story.submitted).task
        if progress := progress_of(story, row.round):
            request = Request(story.id, observation_in_words(progress))

        def read(halt: Event) -> r.Perceived | None:
            caller = Caller(request.id, row.round, row.id, halt, self._instance.model)
            context = Context(services.model_client, caller, request, task)
            return _record(self._read(request, context))

        closed = story.has_closed(row.round)
        yield Work(request.id, row.round, row.id, read, r.NoPercept, closed)

    def tick(self, now: float) -> Sequence[Write]:
        return self._worker.late()


def _record(reading: object) -> r.Perceived | None:
    if reading is None:
        return None
    if isinstance(reading, Percept):
        reading = vars(reading)
    elif isinstance(reading, str):
        reading = {"text": reading}
    elif not isinstance(reading, Mapping):
        raise InputError(
            f"the reader returned a {type(reading).__name__}. Return text, a Percept or None."
        )
    fields = storable(reading)
    raw, intent, text = (
        None if fields.get(name) is None else as_text(fields[name])
        for name in ("raw", "intent", "text")
    )
    implied = intent if raw is None else raw
    if text is None and implied is None:
        text = as_text(fields)
    return r.Perceived(raw, intent, None if text == implied else text)
