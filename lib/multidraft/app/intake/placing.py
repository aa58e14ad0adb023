"""Giving each row of a batch its request: one from an earlier run, or a new one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import msgspec

from multidraft.app.inputs import Input
from multidraft.app.intake.handled import Handled
from multidraft.app.intake.item import Item
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.index import LastRequest
from multidraft.app.rows.row import NO_DEMANDS, Demands
from multidraft.base.errors import InputError
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log import Entry
from multidraft.story.result import state_of
from multidraft.story.story import Story, stories
from multidraft.topology import Topology

MOST_UNSUBMITTED_BYTES = 8 * 2**20  # of files, which wait in memory


@dataclass(frozen=True)
class BatchOptions:
    demands: Demands = NO_DEMANDS
    read_only: bool = False
    fresh: bool = False  # ask every row again
    retry_failed: bool = False
    scoring: bool = False  # each row's label becomes feedback once the row is decided
    taught: bool = False  # a new row is only read, since its answer is known
    briefly: bool = False  # a row that was answered before need not come with its story


class Place(NamedTuple):
    """Where some rows come from."""

    origin: str
    inode: str | None = None  # for an uploaded table, the hash of its file


class Placer:
    """Looks rows up together, reads them one at a time, and submits the new ones together."""

    def __init__(
        self, store: RequestStore, topology: Topology, source: Place, options: BatchOptions
    ) -> None:
        self._store = store
        self._index = store.rows()
        self._job = topology.name
        self._source = source
        self._options = options
        asks_more = options.fresh or options.scoring or options.demands != NO_DEMANDS
        self._may_skip_stories = options.briefly and not asks_more
        self._is_another = cache(lambda row: store.declared(row).portable != topology.portable)
        self._earlier_inputs_here = self._index.count_moves_from(self._job, source.origin)
        self._unsubmitted: dict[str, r.Submitted] = {}
        self._unsubmitted_bytes = 0
        self._changed_columns: list[Entry] = []

    def place(self, items: Sequence[Item]) -> list[Handled]:
        """Each row with its request. If that had finished before, it has its story too."""
        names = [item.id for item in items]
        lasts = self._index.last_requests(self._job, self._source.origin, names)
        needed = [last.request for last in lasts.values() if self._needs_story(last)]
        earlier = stories(self._store.log, needed)
        return [self._place(item, lasts.get(item.id), earlier) for item in items]

    def _needs_story(self, last: LastRequest) -> bool:
        return not (self._may_skip_stories and last.status and last.declared)

    def _place(self, item: Item, last: LastRequest | None, earlier: dict[str, Story]) -> Handled:
        try:
            submitted = self._submitted(item, item.load())
        except InputError as error:
            return Handled(item, problem=f"{item.place}: {error}")
        content = submitted.content
        if last and last.content == content:
            story = earlier.get(last.request)
            resumed = self._resume(item, last, story) if story else self._as_indexed(item, last)
            if resumed:
                self._note_columns(submitted, last)
                return resumed
        request = self._new_request_id(item, content, last)
        self._unsubmitted[request] = submitted
        if isinstance(submitted.data, bytes):
            self._unsubmitted_bytes += len(submitted.data)
        if self._unsubmitted_bytes > MOST_UNSUBMITTED_BYTES:
            self.submit_new()
        return Handled(item, request, row_id=last.row_id if last else None)

    def submit_new(self) -> None:
        if self._unsubmitted:
            self._store.submit(self._unsubmitted)
            self._unsubmitted = {}
            self._unsubmitted_bytes = 0
        if self._changed_columns:
            with self._store.log.transaction() as transaction:
                for entry in self._changed_columns:
                    transaction.append(entry)
            self._changed_columns = []

    def _note_columns(self, submitted: r.Submitted, last: LastRequest) -> None:
        if submitted.columns != msgspec.json.decode(last.columns) and not self._options.taught:
            changed = r.ColumnsChanged(submitted.columns)
            self._changed_columns.append(Entry(r.INPUT, changed, last.request))

    def _submitted(self, item: Item, given: Input) -> r.Submitted:
        return r.Submitted(
            job=self._job,
            batch=True,
            taught=self._options.taught,
            row=item.id,
            origin=self._source.origin,
            origin_inode=self._source.inode,
            text=given.text,
            name=given.name,
            media=given.media,
            data=given.data,
            require=self._options.demands.require,
            min_confidence=self._options.demands.min_confidence,
            read_only=self._options.read_only,
            columns={} if self._options.taught else item.columns or {},
        )

    def _as_indexed(self, item: Item, last: LastRequest) -> Handled:
        assert last.status and last.declared
        return Handled(
            item,
            last.request,
            status=last.status,
            row_id=last.row_id,
            resumed=True,
            outdated=self._is_another(last.declared),
        )

    def _resume(self, item: Item, last: LastRequest, story: Story) -> Handled | None:
        """None if the row is to be asked again."""
        if story.submitted.taught and not self._options.taught:
            return None
        if not story.finished:
            return Handled(item, story.id, row_id=last.row_id)
        opening = story.round.opening
        outdated = opening is None or self._is_another(opening.cause)
        if self._must_ask_again(story, outdated):
            return None
        return Handled(item, story.id, story, row_id=last.row_id, resumed=True, outdated=outdated)

    def _must_ask_again(self, story: Story, outdated: bool) -> bool:
        options = self._options
        state = state_of(story)
        if options.fresh or state == "cancelled":
            return True
        if options.retry_failed and state == "failed":
            return True
        if options.taught:  # an answer is learned only with its input
            return story.told_to_forget or story.pruned
        verdict = story.verdict
        is_withdrawn = verdict and verdict.max_error is not None and not verdict.accepted
        if story.pruned and is_withdrawn and story.feedback is None:
            return True
        return options.scoring and (outdated or story.pruned)

    def _new_request_id(self, item: Item, content: str, last: LastRequest | None) -> str:
        """Two batches on one input come to the same id, so a row is asked only once."""
        place = [self._job, self._source.origin, self._earlier_inputs_here, item.id]
        return digest([*place, content, last.request if last else None])
