"""What one process knows of one server: its models, its slots, and the quirks that it has shown."""

import threading
import time
from dataclasses import dataclass
from functools import cached_property

from multidraft.base.home import Home
from multidraft.model.protocol import ChatCall, InstalledModel, StreamedReply
from multidraft.model.servers import model_server
from multidraft.model.slots import CallSlots
from multidraft.topology.spec import Limits, Server

LOOKUP_SECONDS = 30.0  # how long a model's digest is believed
MOST_SLOTS = 64


@dataclass(frozen=True)
class _Lookup:
    model: InstalledModel
    made_at: float


class Channel:
    def __init__(self, table: Server, home: Home, limits: Limits) -> None:
        self.table = table
        self.server = model_server(table)
        self.sorts_keys = False
        self.must_think: set[str] = set()  # the models that cannot be told not to
        self._home = home
        self._declared_slots = table.concurrent_calls or limits.concurrent_calls
        self._lookups: dict[str | None, _Lookup] = {}

    def find_model(self, name: str | None) -> InstalledModel:
        now = time.monotonic()
        lookup = self._lookups.get(name)
        if lookup is None or now - lookup.made_at > LOOKUP_SECONDS:
            lookup = _Lookup(self.server.find_model(name), made_at=now)
            self._lookups[name] = lookup
        return lookup.model

    def chat(self, call: ChatCall, reply: StreamedReply, halt: threading.Event) -> None:
        """As the server's own, but a key that the reply repeats is taken out."""
        endpoint = self.server.endpoint
        try:
            self.server.chat(call, reply, halt)
        finally:
            reply.text = endpoint.without_key(reply.text)
            reply.thinking = endpoint.without_key(reply.thinking)

    def forget_models(self) -> None:
        self._lookups.clear()

    @cached_property
    def slots(self) -> CallSlots:
        """Use it only once a model has been found: a server that is down cannot tell its slots."""
        count = self._declared_slots or min(max(self.server.slots(), 1), MOST_SLOTS)
        return CallSlots(self._home, self.server.endpoint.url, count)
