"""Imagination: tries each plan that writes in a throw-away copy of the workspace, for Action."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from multidraft import records as r
from multidraft.errors import Error, InputError, describe
from multidraft.imagination import sandbox
from multidraft.imagination.copying import copy_workspace
from multidraft.imagination.script import Script
from multidraft.log import Entry, Row
from multidraft.plan.references import LOST
from multidraft.runtime.component import Station, Stopping, Write
from multidraft.story import WITHOUT_CALLS, Story, stories
from multidraft.tools.invocation import Invocation, execute
from multidraft.tools.toolbox import workspace_of
from multidraft.topology import spec

WATCH = 0.1


class Imagination:
    topics = ("action.",)
    kinds = (r.Judged,)
    busy = False

    def __init__(self, station: Station, instance: spec.Imagination) -> None:
        self._station, self._instance = station, instance
        self._space = workspace_of(station.topology, station.home)
        self._sandbox = None if instance.sandbox == "off" else sandbox.find()
        if instance.sandbox == "required" and self._sandbox is None:
            raise InputError('bubblewrap does not run here. Install it, or set sandbox = "auto".')

    def handle(self, row: Row[Any]) -> Iterator[Entry]:
        station = self._station
        if not (isinstance(row.record, r.Judged) and row.record.imaginer == station.name):
            return
        story = stories(station.log, [row.request or ""], WITHOUT_CALLS)[row.request or ""]
        draft = story.draft(row.cause or "")
        if draft is None or story.has_closed(row.round):
            return
        station.flush()
        with station.door.activity:
            job = station.start(lambda halt: self._imagine(story, draft, halt))
            while not job.done.wait(WATCH):
                if station.stopping.is_set():
                    raise Stopping
                ends = station.log.about([story.id], [r.Decided, r.Cancelled])
                if any(end.round in (0, row.round) for end in ends):
                    station.leave(job)
        imagined = job.value() or r.Imagined(unknown={"*": describe(job.error or Exception())})
        imagined = msgspec.structs.replace(imagined, sandbox=bool(self._sandbox))
        station.counters["plans"] += 1
        station.last = {"request": story.id, "text": imagined.failure or imagined.diff[:80]}
        yield Entry(self._instance.topic, imagined, story.id, row.round, draft.id)

    def tick(self, now: float) -> Sequence[Write]:
        return ()

    def _imagine(self, story: Story, draft: Row[r.Drafted], halt: Event) -> r.Imagined:
        space, topology = self._space, self._station.topology.for_request(story.submitted)
        course = story.course(before=draft.round)
        course.lay(
            story.plan_of(draft), draft.id, draft.round, story.rounds[draft.round].observation
        )
        with tempfile.TemporaryDirectory(
            prefix="multidraft-imagined-", ignore_cleanup_errors=True
        ) as made:
            scratch = Path(made).resolve()
            copy_workspace(space, scratch / "copy", self._instance.copy_bytes)
            script = Script(
                topology,
                story.id,
                story.source_text(),
                [each.step for each in course.in_order() if not course.is_done(each.step.id)],
                {name: value for name, value in course.items() if value is not LOST},
                [
                    name
                    for name, each in course.steps.items()
                    if course.traces.at(each.place, r.ToolBegan)
                ],
                course.answer,
                course.open,
                real=str(space.root),
                # In the sandbox the copy is mounted in the workspace's place.
                workspace=str(space.root if self._sandbox else scratch / "copy"),
                original=str(scratch / "original" if self._sandbox else space.root),
                home=str(space.home),
            )
            command = [sys.executable, "-P", "-m", "multidraft.imagination.rehearsal"]
            if self._sandbox:
                command = [*sandbox.around(self._sandbox, space, scratch), *command]
            (scratch / "tmp").mkdir()
            call = Invocation({}, space, self._instance.timeout, 10**7, halt=halt)
            env = {"TMPDIR": str(scratch / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"}
            ended = execute(command, msgspec.json.encode(script), call, env, call.most)
        if ended.code:
            raise Error(f"the rehearsal exited with {ended.code}{ended.last_words}")
        return msgspec.json.decode(ended.output, type=r.Imagined)
