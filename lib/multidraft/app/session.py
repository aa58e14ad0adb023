"""A client's time with a topology, which lives at least as long."""

import logging
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

from multidraft.app.bounding.settling import settle
from multidraft.app.learner_watch import LearnerStuck
from multidraft.app.request_store import RequestStore
from multidraft.app.running_job import RunningJob
from multidraft.app.submitter import Submitter
from multidraft.base.errors import Error
from multidraft.base.home import Home, StrPath
from multidraft.runtime.attachment import Attachment

if TYPE_CHECKING:
    from multidraft.app.delivery.waiting import DeliveryReport

logger = logging.getLogger(__name__)


class Session(RunningJob):
    """Joins the topology that runs in a home, and starts it if none does."""

    def __init__(
        self, home: Home, file: StrPath | None, model: str | None, user: str | None = None
    ) -> None:
        self._has_waited_for_deliveries = False
        with ExitStack() as on_failure:
            self.attachment = Attachment(home, file, model)
            on_failure.callback(self.attachment.close)
            store = RequestStore(home, user)
            on_failure.callback(store.close)
            super().__init__(store, self.attachment.topology, self.attachment.absence)
            if self.attachment.has_started:  # else it might stop again before it had learned
                self._learn_if_possible()
            if self.topology.accept.max_error is not None:  # it may be new, or tighter
                settle(self.store, self.topology.name, self.topology.accept)
            on_failure.pop_all()
        self.submitter = Submitter(self.store, self.topology)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.close(at_once=error_type is not None)

    def close(self, at_once: bool = False) -> None:
        """A topology that may stop with this client is first let deliver what it can."""
        try:
            if self.topology.deliver and self.attachment.is_transient and not at_once:
                self._deliver_if_possible()
        finally:
            self.store.close()
            self.attachment.close()

    def finish_deliveries(self, retry: bool = False) -> "DeliveryReport":
        """For a client that says how they stand in its own words, as the last thing it does."""
        # Imported here for start-up time: most topologies deliver nothing.
        from multidraft.app.delivery.waiting import wait_for_deliveries

        self._has_waited_for_deliveries = True
        return wait_for_deliveries(self, retry)

    def _deliver_if_possible(self) -> None:
        if self._has_waited_for_deliveries:
            return
        try:
            report = self.finish_deliveries()
        except Error as error:
            logger.warning("rows may be undelivered: %s", error)
            return
        if report.failed or report.waiting:
            logger.warning("some rows are not delivered. See `multidraft deliver`.")

    def _learn_if_possible(self) -> None:
        try:
            self.wait_until_learned()
        except LearnerStuck as error:
            logger.warning("%s", error)
