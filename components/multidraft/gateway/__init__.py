"""The gateway: the console and the HTTP APIs. It follows the log, to wake those who wait on it."""

import socket
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvicorn

from multidraft.app import tracing
from multidraft.base.errors import Error, InputError, describe
from multidraft.formats import records as r
from multidraft.gateway.app import application
from multidraft.gateway.service import Service
from multidraft.log import Entry, Row
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import stories
from multidraft.topology import spec

_services: dict[str, Service] = {}  # a component may be made anew, and its server must outlive that
TRACED_WITHIN = 3600.0  # a new gateway does not send the whole past


class Gateway:
    subscription = Subscription((r.INPUT, "percept.", "candidate.", "action."))
    busy = False

    def __init__(self, services: ProcessServices, instance: spec.Gateway) -> None:
        self._services, self._traces = services, instance.traces
        if instance.traces:
            tracing.require()
        self._sender = ThreadPoolExecutor(1)
        if services.name not in _services:
            _services[services.name] = _serve(services, instance)
        self._service = _services[services.name]

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        for row in rows:
            self._handle_row(row)
        return ()

    def _handle_row(self, row: Row[Any]) -> None:
        self._service.news.tell(row.request)
        is_end = isinstance(row.record, r.Replied) and time.time() - row.at < TRACED_WITHIN
        if self._traces and is_end:
            self._sender.submit(self._trace, row.request or "", self._traces)

    def tick(self, now: float) -> Sequence[Write]:
        return ()

    def _trace(self, request: str, endpoint: str) -> None:
        try:
            story = stories(self._services.log, [request])[request]
            tracing.send(tracing.recorded(story, time.time()), endpoint)
            self._services.error = None
        except Error as error:
            self._services.error = describe(error)


def _serve(services: ProcessServices, instance: spec.Gateway) -> Service:
    service = Service(services, instance)
    try:
        listening = socket.create_server(("127.0.0.1", instance.port), backlog=1024)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {instance.port}: {error.strerror}. Try another, or 0 for any."
        ) from None
    url = f"http://127.0.0.1:{listening.getsockname()[1]}"
    services.last = {"url": url, "text": url}
    config = uvicorn.Config(
        application(service),
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=30,
    )
    threading.Thread(target=uvicorn.Server(config).run, args=([listening],), daemon=True).start()
    return service
