"""What every route shares: taking in a request within the limits, and waiting for news of one."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from starlette.concurrency import run_in_threadpool

from multidraft.app.inputs import make_input
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import KeyReused, Submitter
from multidraft.app.terms import Terms
from multidraft.base.errors import Backlog, Error, InputError
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.wake import SLOW_POLL
from multidraft.story.story import Story, stories
from multidraft.topology import spec

VIA = "a caller of the gateway"
MOST_WAITERS = 1000


class Refusal(Error):
    """An HTTP status, with the API's name for the cause."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param


class News:
    """`tell` comes from the runner's thread, and the waiters are on the server's."""

    def __init__(self) -> None:
        self._waiters: dict[str | None, set[asyncio.Event]] = defaultdict(set)
        self._loop: asyncio.AbstractEventLoop | None = None
        self.count = 0

    def tell(self, request: str | None) -> None:
        if self._loop and request in self._waiters:
            self._loop.call_soon_threadsafe(self._wake, request)

    def _wake(self, request: str | None) -> None:
        for event in self._waiters.get(request, ()):
            event.set()

    @contextmanager
    def on(self, request: str) -> Iterator[asyncio.Event]:
        self._loop, event = asyncio.get_running_loop(), asyncio.Event()
        self._waiters[request].add(event)
        self.count += 1
        try:
            yield event
        finally:
            self.count -= 1
            self._waiters[request].discard(event)
            if not self._waiters[request]:
                del self._waiters[request]


class Service:
    def __init__(self, services: ProcessServices, instance: spec.Gateway) -> None:
        self.services, self.instance, self.topology = services, instance, services.topology
        self.store, self.news = RequestStore(services.home), News()
        self.submitter = Submitter(self.store, self.topology)

    def submit(self, text: str, key: str | None, **terms: Any) -> tuple[str, bool]:
        """The request's id, and whether it is new. The same key gives the same request."""
        submitter, limits = self.submitter, self.topology.limits
        if (size := len(text.encode(errors="replace"))) > limits.input_bytes:
            raise Refusal(
                413, "too_large", f"the input is {size:,} bytes, over {limits.input_bytes:,}."
            )
        if not text.strip():
            raise InputError("the input is empty. Give some text.")
        given = make_input(text, None, limits)
        made = submitter.admit(given, Terms(via=VIA, **terms), key, self.instance.open_requests)
        self.services.counters["submitted"] += made.is_new
        return made.request, made.is_new

    def key_for_a_chat(self, key: str | None) -> str | None:
        return key and self.submitter.key_after_cancels(key)

    def story(self, request: str) -> Story:
        if not (found := stories(self.store.log, [request])):
            raise Refusal(404, "not_found", f'there is no request "{request}".')
        return found[request]

    def make_room_for_a_waiter(self) -> None:
        if self.news.count >= MOST_WAITERS:
            raise Refusal(429, "too_many_requests", f"{MOST_WAITERS} callers are waiting already.")

    async def following(self, request: str) -> AsyncGenerator[Story, None]:
        """The story at once, then whenever it may have grown, and each second, until it ends."""
        with self.news.on(request) as event:
            while True:
                event.clear()
                yield (story := await run_in_threadpool(self.story, request))
                if story.finished:
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(event.wait(), SLOW_POLL)


def refusal_of(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, KeyReused):
        return Refusal(409, "key_reused", str(error))
    if isinstance(error, Backlog):
        return Refusal(429, "too_many_requests", str(error))
    if isinstance(error, InputError):
        return Refusal(400, "invalid_request", str(error))
    return Refusal(503, "unavailable", str(error))
