"""What every route shares: the application layer of one home, and following a request in it."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from litestar.concurrency import sync_to_thread
from msgspec.structs import replace

from multidraft.app.bounding.carrying import with_verdict
from multidraft.app.inputs import Input, input_of_file, make_input
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import Admission, Submitter
from multidraft.app.terms import Terms
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.gateway.logins import Logins
from multidraft.gateway.responses import Refusal
from multidraft.gateway.waiters import Waiters
from multidraft.gateway.workbench import Workbench
from multidraft.runtime.wake import SLOW_POLL
from multidraft.story.story import Story, stories
from multidraft.topology import Topology, spec


class Attachment(NamedTuple):
    """A file that came with a call. No file is ever opened by its name."""

    name: str
    content: bytes


class Service:
    def __init__(
        self, home: Home, topology: Topology, instance: spec.Gateway, counters: Counter[str]
    ) -> None:
        self.home = home
        self.topology = topology
        self.instance = instance
        self.counters = counters  # those of the process's snapshot
        self.store = RequestStore(home)
        self.submitter = Submitter(self.store, topology)
        self.waiters = Waiters()
        self.logins = Logins(home, self.store.log)
        self.workbench = Workbench(self.store, topology)

    def submit(
        self,
        store: RequestStore,
        given: Input,
        terms: Terms,
        idempotency_key: str | None,
        row: str | None = None,
    ) -> Admission:
        """Submit a caller's input, which is untrusted. The same key or row gives the same request.

        `store` is the one that acts for the caller.
        """
        submitter = Submitter(store, self.topology)
        terms = replace(terms, via="a caller of the gateway")
        most_open = self.instance.open_requests
        if row is None:
            admission = submitter.admit(given, terms, idempotency_key, most_open)
        else:
            admission = submitter.admit_row(row, given, terms, most_open)
        if admission.is_new:
            self.counters["submitted"] += 1
        return admission

    def read_input(self, text: str, file: Attachment | None = None) -> Input:
        """`make_input` refuses these as well, but with no 413, and with talk of flags."""
        limits = self.topology.limits
        size = len(text.encode())
        if size > limits.input_bytes:
            message = f"the input is {size:,} bytes, over {limits.input_bytes:,}."
            raise Refusal(413, "too_large", message)
        if file and len(file.content) > limits.file_bytes:
            raise Refusal(413, "too_large", f"{file.name} is over {limits.file_bytes:,} bytes.")
        if file:
            return input_of_file(file.content, PurePosixPath(file.name), self.topology, text)
        if not text.strip():
            raise InputError("the input is empty. Give some text.")
        return make_input(text, None, self.topology)

    def story(self, request: str) -> Story:
        """The story of the request with just this id."""
        story = stories(self.store.log, [request]).get(request)
        if story is None:
            raise Refusal(404, "not_found", f'there is no request "{request}".')
        return story

    def follow(self, request: str) -> aclosing[AsyncGenerator[Story, None]]:
        """The story at once, then whenever it may have grown, and each second, until it ends.

        async with service.follow(request) as updates:
            async for story in updates: ...
        """
        return aclosing(self._updates(request))

    def _story_with_verdict(self, request: str) -> Story:
        return with_verdict(self.store, self.topology, self.story(request))

    async def _updates(self, request: str) -> AsyncGenerator[Story, None]:
        with self.waiters.waiting_for(request) as new_row:
            while True:
                new_row.clear()
                story = await sync_to_thread(self._story_with_verdict, request)
                yield story
                if story.finished:
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(new_row.wait(), SLOW_POLL)
