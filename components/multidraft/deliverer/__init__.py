"""The Deliverer: submits the plan of `[deliver]` for each settlement. Action carries it out."""

import functools
import math
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

from multidraft.app.bounding.settling import settle
from multidraft.app.delivery.deliveries import Deliveries
from multidraft.app.delivery.settlements import record_settlements
from multidraft.app.delivery.vetting import check_plans
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import spec

INDEXING_SECONDS = 1.0  # in one turn, so that a long catching up is not taken for a stall
LEAST_INTERVAL = 0.1  # so that many rows share each look
_CHANGES = (
    *(r.Replied, r.Cancelled, r.Waiting, r.Reassessed, r.ColumnsChanged),
    *(r.Feedback, r.Entered, r.Retracted, r.Unreadable, r.Moved, r.Settlement),
)

# A component may be made anew, and a store has files and sockets open.
_store_of = functools.cache(RequestStore)


class Deliverer:
    subscription = Subscription((r.INPUT, "action."), _CHANGES)

    def __init__(self, services: ProcessServices, instance: spec.Deliverer) -> None:
        topology = services.topology
        if topology.deliver is None:
            raise InputError("the topology has nothing to deliver with. Add [deliver].")
        with closing(Toolbox(topology, services.home, calling=False)) as toolbox:
            check_plans(topology, toolbox)
        self.busy = True
        self._services = services
        self._store = _store_of(services.home)
        self._deliveries = Deliveries(self._store, topology)
        self._has_begun = False
        self._rest_until = 0.0
        self._next_retry_at = math.inf

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        self.busy = True
        return ()

    def tick(self, now: float) -> Sequence[Write]:
        is_due = self.busy or time.time() >= self._next_retry_at
        if is_due and now >= self._rest_until:
            self.busy = not self._store.catch_rows_up(INDEXING_SECONDS) or self._deliver()
            ended = time.monotonic()  # it rests as long as it worked, so as to leave Action a core
            self._rest_until = ended + max(LEAST_INTERVAL, ended - now)
        return ()

    def _deliver(self) -> bool:
        """Returns whether there may be more to do at once."""
        topology = self._services.topology
        if not self._has_begun:  # the bound may be new, or tighter than the verdicts on record
            settle(self._store, topology.name, topology.accept)
            self._has_begun = True
        if record_settlements(self._store, topology):
            return True  # a settlement that is due may yet be overtaken
        standing = self._deliveries.standing()
        for request in standing.overtaken:
            self._store.cancel(request)
        self._deliveries.begin(standing.ready)
        self._services.counters["begun"] += len(standing.ready)

        failures = standing.failures
        retries = [failure.retry_at for failure in failures if failure.retry_at]
        self._next_retry_at = min(retries, default=math.inf)
        self._services.flags = []
        if failures:
            self._services.flags = [f"{len(failures)} failed. See `multidraft deliver`"]
        return False
