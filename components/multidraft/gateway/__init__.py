"""The gateway: the console and the HTTP APIs. It follows the log, to wake those who wait on it."""

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from multidraft.app import tracing
from multidraft.base.errors import Error, describe
from multidraft.formats import records as r
from multidraft.gateway.app import application
from multidraft.gateway.server import serve_in_background
from multidraft.gateway.service import Service
from multidraft.log import Entry, Row
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.topology import spec

TRACED_WITHIN = 3600.0  # seconds, so that a new gateway does not send the whole past

# By instance name. A component may be made anew, and its server must outlive that.
_serving: dict[str, Service] = {}


class Gateway:
    subscription = Subscription((r.INPUT, "percept.", "candidate.", "action."))
    busy = False

    def __init__(self, services: ProcessServices, instance: spec.Gateway) -> None:
        if instance.traces:
            tracing.require_extra()
        if services.name not in _serving:
            _serving[services.name] = _start_serving(services, instance)
        self._services = services
        self._service = _serving[services.name]
        self._collector = instance.traces
        self._trace_sender = ThreadPoolExecutor(1)

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        for row in rows:
            if row.request is None:
                continue
            self._service.waiters.wake(row.request)
            if self._collector and _is_recent_reply(row):
                self._trace_sender.submit(self._send_trace, row.request, self._collector)
        return ()

    def tick(self, now: float) -> Sequence[Write]:
        return ()

    def _send_trace(self, request: str, collector: str) -> None:
        try:
            story = self._service.story(request)
            tracing.send(tracing.trace_of(story, time.time()), collector)
        except Error as error:
            self._services.error = describe(error)
        else:
            self._services.error = None


def _start_serving(services: ProcessServices, instance: spec.Gateway) -> Service:
    service = Service(services.home, services.topology, instance, services.counters)
    url = serve_in_background(application(service), instance.listen, instance.port)
    services.last = {"url": url, "text": url, "listen": instance.listen}
    return service


def _is_recent_reply(row: Row[Any]) -> bool:
    return isinstance(row.record, r.Replied) and time.time() - row.at < TRACED_WITHIN
