"""Waiting until a running topology has delivered all that it can."""

import time

from msgspec import Struct

from multidraft.app.delivery.deliveries import Deliveries, Failure
from multidraft.app.delivery.settlements import record_settlements
from multidraft.app.running_job import DECISION_TOPICS, RESTS, RunningJob
from multidraft.base.errors import Error
from multidraft.runtime.peers import Peers
from multidraft.topology.spec import DELIVERER

PATIENCE = 10.0  # long enough for a Deliverer that has died to be restarted
LOOK_INTERVAL = 0.1


class DeliveryReport(Struct, frozen=True):
    """The rows, by how the delivery of their latest settlement stands."""

    delivered: int
    waiting: int  # for the operator
    due: int  # behind those that wait, or are to be tried again
    failed: list[Failure]


def wait_for_deliveries(job: RunningJob, retry: bool = False) -> DeliveryReport:
    """With `retry`, each failed delivery is first begun again. It waits for no later retry."""
    deliveries = Deliveries(job.store, job.topology)
    peers = Peers(job.store.home)
    seen_at = time.monotonic()
    for _ in job.progress(DECISION_TOPICS, kinds=RESTS):
        while record_settlements(job.store, job.topology):
            pass
        if retry:
            retry = False
            deliveries.begin([failure.position for failure in deliveries.standing().failures])
        standing = deliveries.standing()
        if standing.is_at_rest:
            break
        if peers.alive(DELIVERER.name):
            seen_at = time.monotonic()
        elif time.monotonic() - seen_at > PATIENCE:
            raise Error(f"{DELIVERER.name} is not running. See `multidraft status`.")
        time.sleep(LOOK_INTERVAL)
    counts = deliveries.counts()
    return DeliveryReport(
        counts.get("delivered", 0), standing.waiting, counts.get("due", 0), standing.failures
    )
