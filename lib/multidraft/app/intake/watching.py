"""A watched input's rows also change by feedback, audits and redrafts, and by leaving it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from multidraft.app.intake.handled import Ending, Handled
from multidraft.app.intake.sources import Source
from multidraft.app.request_store import RequestStore
from multidraft.base.values import digest
from multidraft.log.base import PAGE
from multidraft.story.story import stories


class _Standing(NamedTuple):
    """Of a row in the index. All that its result says follows from these."""

    row_id: int
    request: str
    status: str
    feedback: int | None


class _Told(NamedTuple):
    ending: Ending
    result: str  # a hash


class Watch:
    """Remembers what was last said of each row."""

    def __init__(self, store: RequestStore, source: Source) -> None:
        self._store = store
        self._source = source
        self._told: dict[str, _Told] = {}
        self._standings: dict[str, _Standing] = {}
        self._heads: dict[str, int] = {}

    def note(self, handled: Handled, ending: Ending) -> bool:
        """Returns whether that is news."""
        correction = handled.feedback.answer if handled.feedback else None
        now = _Told(ending, digest([handled.request, correction]))
        is_news = self._told.get(handled.item.id) != now
        self._told[handled.item.id] = now
        return is_news

    def endings(self) -> Counter[Ending]:
        """Of the rows that the input has now."""
        present = (self._told.get(name) for name in self._source.ids())
        return Counter(told.ending for told in present if told)

    def touched(self) -> Iterator[Handled]:
        """The answered rows that may have changed in the log since the last call."""
        changed = list(self._new_standings().items())
        for start in range(0, len(changed), PAGE):
            page = changed[start : start + PAGE]
            found = stories(self._store.log, [standing.request for _, standing in page])
            for name, standing in page:
                if item := self._source.item(name):
                    yield Handled(
                        item, standing.request, found[standing.request], row_id=standing.row_id
                    )

    def _new_standings(self) -> dict[str, _Standing]:
        heads = self._store.log.heads()
        if heads == self._heads:
            return {}
        self._heads = heads
        sql = """SELECT name, id, request, status, feedback FROM rows
            WHERE job = ? AND origin = ? AND request IS NOT NULL
                AND status NOT IN ('unfinished', 'taught')"""
        found = self._store.rows().tables.select(
            sql, self._source.topology.name, self._source.origin
        )
        earlier = self._standings
        self._standings = {name: _Standing(*rest) for name, *rest in found if name in self._told}
        return {name: now for name, now in self._standings.items() if earlier.get(name) != now}
