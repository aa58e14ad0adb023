"""Imagination: tries each plan that writes in a throw-away copy of the workspace, for Action."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from multidraft.base.errors import Error, InputError, describe
from multidraft.formats import records as r
from multidraft.formats.plan.references import LOST
from multidraft.imagination import sandbox
from multidraft.imagination.copying import copy_workspace
from multidraft.imagination.script import Script
from multidraft.log import Entry, Row
from multidraft.runtime.component import Checkpoint, Stopping, Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import WITHOUT_CALLS, Story, stories
from multidraft.tools.invocation import Invocation, execute
from multidraft.tools.toolbox import workspace_of
from multidraft.topology import spec

WATCH = 0.1


class Imagination:
    subscription = Subscription(("action.",), (r.Judged,))
    busy = False

    def __init__(self, services: ProcessServices, instance: spec.Imagination) -> None:
        self._services, self._instance = services, instance
        self._space = workspace_of(services.topology, services.home)
        self._sandbox = None if instance.sandbox == "off" else sandbox.find()
        if instance.sandbox == "required" and self._sandbox is None:
            raise InputError('bubblewrap does not run here. Install it, or set sandbox = "auto".')

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry | Checkpoint]:
        for number, row in enumerate(rows):
            if row.record.imaginer == self._services.name:
                yield Checkpoint(rows_handled=number)
                yield from self._try_plan(row)

    def _try_plan(self, row: Row[r.Judged]) -> Iterator[Entry]:
        services = self._services
        story = stories(services.log, [row.request or ""], WITHOUT_CALLS)[row.request or ""]
        draft = story.draft(row.cause or "")
        if draft is None or story.has_closed(row.round):
            return
        with services.activity:
            job = services.jobs.start(lambda halt: self._imagine(story, draft, halt))
            while not job.done.wait(WATCH):
                if services.stopping.is_set():
                    raise Stopping
                ends = services.log.about([story.id], [r.Decided, r.Cancelled])
                if any(end.round in (0, row.round) for end in ends):
                    job.abandon()
        imagined = job.value() or r.Imagined(unknown={"*": describe(job.error or Exception())})
        imagined = msgspec.structs.replace(imagined, sandbox=bool(self._sandbox))
        services.counters["plans"] += 1
        services.last = {"request": story.id, "text": imagined.failure or imagined.diff[:80]}
        yield Entry(self._instance.topic, imagined, story.id, row.round, draft.id)

    def tick(self, now: float) -> Sequence[Write]:
        return ()

    def _imagine(self, story: Story, draft: Row[r.Drafted], halt: Event) -> r.Imagined:
        space, topology = self._space, self._services.topology.for_request(story.submitted)
        plan_state = story.plan_state(before=draft.round)
        plan_state.lay(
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
                [
                    each.step
                    for each in plan_state.in_order()
                    if not plan_state.is_done(each.step.id)
                ],
                {name: value for name, value in plan_state.items() if value is not LOST},
                [
                    name
                    for name, each in plan_state.steps.items()
                    if plan_state.step_history.at(each.place, r.ToolBegan)
                ],
                plan_state.answer,
                plan_state.open,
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
