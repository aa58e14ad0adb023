"""The calls that wait for news of a request."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from multidraft.gateway.responses import Refusal

MOST_WAITERS = 1000


class Waiters:
    """`wake` is called on the runner's thread, and all else on the server's."""

    def __init__(self) -> None:
        self._events: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._count = 0

    def require_room(self) -> None:
        if self._count >= MOST_WAITERS:
            raise Refusal(429, "too_many_requests", f"{MOST_WAITERS} callers are waiting already.")

    @contextmanager
    def waiting_for(self, request: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever the request has a new row."""
        self._loop = asyncio.get_running_loop()
        event = asyncio.Event()
        self._events[request].add(event)
        self._count += 1
        try:
            yield event
        finally:
            self._count -= 1
            self._events[request].discard(event)
            if not self._events[request]:
                del self._events[request]

    def wake(self, request: str) -> None:
        if self._loop and request in self._events:
            self._loop.call_soon_threadsafe(self._set_events, request)

    def _set_events(self, request: str) -> None:
        for event in self._events.get(request, ()):
            event.set()
