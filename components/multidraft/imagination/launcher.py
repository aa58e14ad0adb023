"""Making a copy of the workspace, and having a process of its own rehearse a plan there."""

import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import msgspec

from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.checks.request import check_request
from multidraft.formats import records as r
from multidraft.formats.plan.references import LOST
from multidraft.imagination.assignment import Assignment, Places
from multidraft.imagination.copying import copy_workspace
from multidraft.imagination.sandbox import find_sandbox
from multidraft.log import Row
from multidraft.story.story import Story
from multidraft.tools.invocation import Invocation, execute
from multidraft.tools.toolbox import workspace_of
from multidraft.topology import Topology, spec

LONGEST_REPORT = 10_000_000


class RehearsalLauncher:
    def __init__(self, topology: Topology, home: Home, instance: spec.Imagination) -> None:
        self._topology = topology
        self._instance = instance
        self._workspace = workspace_of(topology, home)
        self._sandbox = None if instance.sandbox == "off" else find_sandbox()
        if instance.sandbox == "required" and self._sandbox is None:
            raise InputError('bubblewrap does not run here. Install it, or set sandbox = "auto".')

    @property
    def is_sandboxed(self) -> bool:
        return self._sandbox is not None

    def rehearse(self, story: Story, draft: Row[r.Drafted], halt: Event) -> r.Imagined:
        """Raises Error if the copy cannot be made, or the process gives no report."""
        workspace = self._workspace
        command = [sys.executable, "-P", "-m", "multidraft.imagination.rehearsal"]
        with TemporaryDirectory(prefix="multidraft-imagined-", ignore_cleanup_errors=True) as name:
            scratch = Path(name).resolve()
            copy = scratch / "copy"
            copy_workspace(workspace, copy, self._instance.copy_bytes)
            if self._sandbox:
                original = scratch / "original"
                original.mkdir()
                command = self._sandbox.around(command, workspace, copy, original)
                places = Places(workspace.root, workspace.root, original, workspace.home)
            else:
                places = Places(workspace.root, copy, workspace.root, workspace.home)
            return self._run(command, self._assignment(story, draft, places), scratch, halt)

    def _assignment(self, story: Story, draft: Row[r.Drafted], places: Places) -> Assignment:
        plan_state = story.plan_state(before=draft.round)
        observation = story.rounds[draft.round].observation
        plan_state.lay(story.plan_of(draft), draft.id, draft.round, observation)
        left = [
            plan_step
            for plan_step in plan_state.in_order()
            if not plan_state.is_done(plan_step.step.id)
        ]
        return Assignment(
            topology=self._topology.for_request(story.submitted),
            places=places,
            request=check_request(story, None, places.copy),
            steps=[plan_step.step for plan_step in left],
            begun={plan_step.step.id for plan_step in left if plan_state.has_begun(plan_step)},
            values={name: value for name, value in plan_state.items() if value is not LOST},
            answer=plan_state.answer,
            open=plan_state.open,
        )

    def _run(
        self, command: list[str], assignment: Assignment, scratch: Path, halt: Event
    ) -> r.Imagined:
        (scratch / "tmp").mkdir()
        env = {"TMPDIR": str(scratch / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"}
        call = Invocation({}, self._workspace, self._instance.timeout, LONGEST_REPORT, halt=halt)
        # A pickle goes only that way. The process runs a model's code, so its report is JSON.
        ended = execute(command, pickle.dumps(assignment), call, env)
        if ended.code:
            raise Error(f"the rehearsal exited with {ended.code}{ended.last_words}")
        return msgspec.json.decode(ended.output, type=r.Imagined)
