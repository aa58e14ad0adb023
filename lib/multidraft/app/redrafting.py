"""Having rows that still wait drafted again with what was learned, without flooding the log."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from multidraft.app.forecasting import LARGE_PILE, Forecaster, Outlook, sample_of
from multidraft.app.request_store import RequestStore
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log.base import PAGE, Kinds
from multidraft.story.story import Story, stories
from multidraft.topology import Topology

GROWTH = 2  # of the examples, before a row that would still wait is given another answer


class Redrafter:
    def __init__(self, store: RequestStore, topology: Topology) -> None:
        self._store = store
        self._topology = topology

    def submit_those_due(self) -> list[str]:
        """Returns the new requests."""
        forecaster = Forecaster(self._store, self._topology)
        if forecaster.learned is None:
            return []
        examples = forecaster.learned.examples
        waiting = self._store.rows().waiting(self._topology.name, unless_by=forecaster.version)
        is_large = len(waiting) > LARGE_PILE
        if is_large and not self.due(forecaster.outlooks(sample_of(waiting)), examples):
            return []
        due = []
        for start in range(0, len(waiting), PAGE):
            due += self.due(forecaster.outlooks(waiting[start : start + PAGE]), examples)
        return self.submit(due)

    def due(self, outlooks: Mapping[str, Outlook], examples: int) -> list[str]:
        """A row is due if it would now be accepted, which happens once.

        It is due too if its answer would change and the examples have doubled, so at most 11
        times on the way to 1,000.
        """
        return [request for request, one in outlooks.items() if self._is_due(one, examples)]

    def submit(self, requests: Sequence[str], ahead: bool = False) -> list[str]:
        """A new request for the row of each one, if that still waits. Returns the new ones."""
        if not requests:
            return []
        waiting = self._store.rows().waiting_among(requests)
        wanted = [request for request in requests if request in waiting]
        submitted: list[str] = []
        for start in range(0, len(wanted), PAGE):
            kinds: Kinds = [r.Submitted, r.ColumnsChanged]
            page = stories(self._store.log, wanted[start : start + PAGE], kinds)
            # Whoever redrafts a request comes to the same id, so it is done only once.
            again = {digest(["redraft", story.id]): _again(story) for story in page.values()}
            self._store.submit(again, ahead=ahead)
            submitted += again
        return submitted

    def _is_due(self, outlook: Outlook, examples: int) -> bool:
        if not outlook.stale:
            return False
        if outlook.meets_the_rule and self._topology.accept.max_error is None:
            return True
        return outlook.changes_answer and examples >= GROWTH * outlook.examples_then


def _again(story: Story) -> r.Submitted:
    """Nobody asked for this request, so it may cause no effect."""
    earlier = story.submitted
    return replace(
        earlier,
        batch=True,
        read_only=True,
        columns=story.columns,
        retry_of=story.id,
        redraft_of=(story.id, *earlier.redraft_of),
    )
