"""The Learner: trains a job's learned voices and its score whenever its examples change.

It is one more observer (rule 21). All that it knows comes from the log, so after a kill it looks
at the examples again, and trains if no version on record is theirs.
"""

import logging
import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from multidraft.app.redrafting import Redrafter
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import Error, describe
from multidraft.formats import records as r
from multidraft.learner.training import Trainer
from multidraft.learning.examples import Examples, Snapshot
from multidraft.learning.versions import Versions, version_of
from multidraft.learning.weights import WeightStore
from multidraft.log import Entry, Row
from multidraft.runtime.component import Subscription, Write, appending
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.topology import spec

logger = logging.getLogger(__name__)

CATCH_UP_SECONDS_PER_TURN = 0.2
QUIET_SECONDS = 0.25  # labels come in bursts, and one training serves a whole burst
LONGEST_WAIT_FOR_QUIET = 5.0
SECONDS_AFTER_A_FAILURE = 15.0
QUIET_SECONDS_BEFORE_REDRAFTING = 5.0
GROWTH_BEFORE_REDRAFTING = 1.25  # of the examples, since waiting rows were last looked at


class Learner:
    # The examples read these topics themselves. Subscribing to them only wakes the process.
    subscription = Subscription(Examples.topics, Examples.kinds)

    def __init__(self, services: ProcessServices, instance: spec.Learner) -> None:
        self._services = services
        self._topic = instance.topic
        job = services.topology.name
        self._examples = Examples(services.home, services.log, job)
        self._versions = Versions(services.log, services.topology)
        self._weights = WeightStore(services.home, job)
        self._trainer = Trainer(services, self._examples, self._weights)
        self._training: Job[r.Learned] | None = None
        self._redrafting: Job[None] | None = None
        self._snapshot = Snapshot([], {})
        self._wanted: str | None = None  # the version of that snapshot
        self._has_news = True
        self._changed_at = -math.inf
        self._behind_since: float | None = None
        self._paused_until = -math.inf
        self._examples_to_redraft_with = 0
        self._examples_last_redrafted_with = 0

    @property
    def busy(self) -> bool:
        return self._training is not None or self._behind_since is not None

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        self._has_news = True
        return ()

    def tick(self, now: float) -> Sequence[Write]:
        if self._training:
            return self._finish_training(self._training, now)
        if not self._look_at_examples(now):
            self._services.nudge()
        elif not self._is_current():
            self._train_when_quiet(now)
        else:
            self._behind_since = None
            self._weights.drop_replaced(self._wanted or "")
            self._redraft_when_quiet(now)
        return []

    def _look_at_examples(self, now: float) -> bool:
        """False while the log has more that is yet to be read."""
        if not self._has_news:
            return True
        if not self._examples.catch_up(CATCH_UP_SECONDS_PER_TURN):
            return False
        self._has_news = False
        self._snapshot = self._examples.snapshot()
        version = version_of(self._versions.basis, self._snapshot.examples)
        if self._wanted not in (None, version):
            self._changed_at = now
        self._wanted = version
        self._services.counters["examples"] = len(self._snapshot.examples)
        return True

    def _is_current(self) -> bool:
        latest = self._versions.latest()
        if latest is None:
            return not self._snapshot.examples
        return latest.record.name == self._wanted and self._weights.has(self._wanted)

    def _train_when_quiet(self, now: float) -> None:
        if self._behind_since is None:
            self._behind_since = now
        is_quiet = now - self._changed_at >= QUIET_SECONDS
        has_waited_enough = now - self._behind_since >= LONGEST_WAIT_FOR_QUIET
        if (is_quiet or has_waited_enough) and now >= self._paused_until:
            self._services.error = None
            train = partial(self._trainer.train, self._versions.basis, self._snapshot)
            self._training = self._services.jobs.start(train)

    def _finish_training(self, training: Job[r.Learned], now: float) -> list[Write]:
        if not training.done.is_set():
            return []
        self._training = None
        self._behind_since = now
        learned = training.value()
        if learned is None:
            self._report(training.error)
            self._paused_until = now + SECONDS_AFTER_A_FAILURE
            return []
        self._services.counters["versions"] += 1
        self._services.last = {"version": learned.name, "examples": learned.examples}
        self._examples_to_redraft_with = learned.examples
        latest = self._versions.latest()
        if latest and latest.record.name == learned.name:  # only its weights were missing
            return []
        return appending([Entry(self._topic, learned)])

    def _redraft_when_quiet(self, now: float) -> None:
        if self._redrafting:
            if self._redrafting.done.is_set():
                self._report(self._redrafting.error)
                self._redrafting = None
            return
        if self._services.topology.accept.max_error is not None:
            return  # review has each row drafted again when it needs that
        count = self._examples_to_redraft_with
        has_grown = count > GROWTH_BEFORE_REDRAFTING * self._examples_last_redrafted_with
        if has_grown and now - self._changed_at >= QUIET_SECONDS_BEFORE_REDRAFTING:
            self._examples_last_redrafted_with = count
            self._redrafting = self._services.jobs.start(lambda _halt: self._redraft())

    def _redraft(self) -> None:
        services = self._services
        with RequestStore(services.home) as store:
            redrafted = Redrafter(store, services.topology).submit_those_due()
        services.counters["redrafts"] += len(redrafted)

    def _report(self, error: BaseException | None) -> None:
        if error is None:
            return
        if not isinstance(error, Error):
            logger.error("learning failed", exc_info=error)
        self._services.error = describe(error)
