"""Imagination: rehearses each plan that writes in a throw-away copy of the workspace, for Action.

`launcher` makes the copy and starts a process. There `rehearsal` runs the steps and the checks.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from multidraft.base.errors import describe
from multidraft.formats import records as r
from multidraft.imagination.launcher import RehearsalLauncher
from multidraft.log import Entry, Row
from multidraft.runtime.component import Checkpoint, Stopping, Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import spec

WATCH = 0.1  # seconds between looks at whether a rehearsal is still wanted


class Imagination:
    subscription = Subscription(("action.",), (r.Judged,))
    busy = False

    def __init__(self, services: ProcessServices, instance: spec.Imagination) -> None:
        self._services = services
        self._topic = instance.topic
        self._launcher = RehearsalLauncher(services.topology, services.home, instance)

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry | Checkpoint]:
        for handled, row in enumerate(rows):
            if row.record.imaginer == self._services.name:
                yield Checkpoint(rows_handled=handled)
                yield from self._imagine(row)

    def tick(self, now: float) -> Sequence[Write]:
        return ()

    def _imagine(self, judged: Row[r.Judged]) -> Iterator[Entry]:
        services = self._services
        request = judged.request or ""
        story = stories(services.log, [request], WITHOUT_CALLS)[request]
        draft = story.draft(judged.cause or "")
        if draft is None or story.has_closed(judged.round):
            return
        with services.activity:
            imagined = self._rehearse_while_wanted(story, draft)
        imagined = replace(imagined, sandbox=self._launcher.is_sandboxed)
        services.counters["plans"] += 1
        services.last = {"request": story.id, "text": imagined.failure or imagined.diff[:80]}
        yield Entry(self._topic, imagined, story.id, judged.round, draft.id)

    def _rehearse_while_wanted(self, story: Story, draft: Row[r.Drafted]) -> r.Imagined:
        job = self._services.jobs.start(partial(self._launcher.rehearse, story, draft))
        while not job.done.wait(WATCH):
            if self._services.stopping.is_set():
                raise Stopping
            if self._has_closed(story.id, draft.round):
                job.abandon()
        imagined = job.value()
        if imagined is None:
            assert job.error
            return r.Imagined(unknown={"*": describe(job.error)})
        return imagined

    def _has_closed(self, request: str, round_: int) -> bool:
        """A cancel is in round 0, and closes every round."""
        endings = self._services.log.about([request], [r.Decided, r.Cancelled])
        return any(ending.round in (0, round_) for ending in endings)
