"""The review of a home's jobs, one after another."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from multidraft.app.bounding.pile import Pile
from multidraft.app.jobs import JobAtHand
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.report import Report, report_on
from multidraft.app.reviewing.review import Review
from multidraft.app.rows.review import ReviewItem, review_queue
from multidraft.app.rows.row import Demands
from multidraft.app.session import Session
from multidraft.base.errors import InputError


@dataclass(frozen=True)
class ReviewOptions:
    demands: Demands
    spot_checks: float
    model: str | None


class HomeReview:
    """A job is started if it learns, has a bound or must be waited for. It runs until `close`."""

    def __init__(
        self,
        store: RequestStore,
        jobs: list[JobAtHand],
        options: ReviewOptions,
        on_waiting: Callable[[int], None],
    ) -> None:
        self.skipped: set[int] = set()  # the ids of the rows that are not to be offered again
        self._store = store
        self._jobs = list(jobs)  # those that may still need a person
        self._names = [job.topology.name for job in jobs]
        self._options = options
        self._on_waiting = on_waiting
        self._running = ExitStack()
        self._review: Review | None = None

    def close(self) -> None:
        self._review = None
        self._running.close()

    @property
    def examples(self) -> int:
        return self._review.examples if self._review else 0

    def next(self, most: int) -> list[ReviewItem]:
        while self._jobs:
            if items := self._next_of(self._jobs[0], most):
                return items
            self.close()
            del self._jobs[0]
        return []

    def count_pruned_and_waiting(self) -> int:
        index = self._store.rows()
        return sum(Pile(index, job).count_pruned_and_waiting() for job in self._names)

    def report_if_out_of_reach(self) -> Report | None:
        """The report on the job in hand, if no audit is likely to show its bound."""
        if self._review is None or not self._review.is_out_of_reach:
            return None
        return report_on(self._store, self._jobs[0].topology)

    def _next_of(self, job: JobAtHand, most: int) -> list[ReviewItem]:
        if not job.plans_its_review:
            name = job.topology.name
            items = self._standing_queue(name, most)
            if items or not Pile(self._store.rows(), name).count_under_way():
                return items
        if self._review is None:
            self._review = self._start(job)
        return self._review.next(most, self.skipped)

    def _standing_queue(self, job: str, most: int) -> list[ReviewItem]:
        queue = review_queue(
            self._store,
            job,
            spot_checks=self._options.spot_checks,
            require=self._options.demands.require,
            min_confidence=self._options.demands.min_confidence,
            limit=most + len(self.skipped),
        )
        return [item for item in queue.items if item.row_id not in self.skipped][:most]

    def _start(self, job: JobAtHand) -> Review:
        if job.file is None and not job.is_default:
            raise InputError(
                f'the topology of "{job.topology.name}" cannot be found or read. Name it with -t.'
            )
        options = self._options
        session = Session(self._store.home, job.file, options.model, self._store.user)
        self._running.enter_context(session)
        return Review(session, options.demands, options.spot_checks, self._on_waiting)
