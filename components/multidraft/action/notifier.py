"""Running the operator's hook, `[operator] notify`, once for each question."""

import json
from collections.abc import Sequence
from functools import partial
from threading import Event

from multidraft.action.moves import Move
from multidraft.base.errors import Error, describe
from multidraft.formats import records as r
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.plan_state import PlanState
from multidraft.story.plan_view import Question, question_view
from multidraft.story.story import Story
from multidraft.tools.commands import program
from multidraft.tools.invocation import Invocation, execute
from multidraft.topology import Topology

HOOK_SECONDS = 30.0
HOOK_OUTPUT_BYTES = 1000


class Notifier:
    """For one request."""

    def __init__(self, services: ProcessServices) -> None:
        self._services = services
        self._running: dict[str, Job[None]] = {}  # by question

    @staticmethod
    def require_program(topology: Topology) -> None:
        if topology.operator.notify:
            program(topology.operator.notify, topology.folder)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def start(self, story: Story, plan_state: PlanState) -> None:
        """Run the hook for each open question that it has not been run for."""
        command = self._services.topology.operator.notify
        if not command:
            return
        history = story.step_history
        for question in history.open_questions():
            if question.id not in history.notified and question.id not in self._running:
                task = partial(self._run, command, question_view(story, plan_state, question))
                self._running[question.id] = self._services.jobs.start(task)

    def collect(self) -> list[Move]:
        """A row for each hook that has ended."""
        moves: list[Move] = []
        for question, job in list(self._running.items()):
            if job.done.is_set():
                del self._running[question]
                error = describe(job.error) if job.error else None
                self._services.error = error
                moves.append((r.Notified(error), question))
        return moves

    def close(self) -> None:
        for job in self._running.values():
            job.abandon()

    def _run(self, command: Sequence[str], question: Question, halt: Event) -> None:
        services = self._services
        environment = {
            "MULTIDRAFT_QUESTION": question.id,
            "MULTIDRAFT_REQUEST": question.request,
            "MULTIDRAFT_HOME": str(services.home.path),
        }
        workspace = services.tools.toolbox.workspace
        call = Invocation({}, workspace, HOOK_SECONDS, HOOK_OUTPUT_BYTES, halt=halt)
        resolved = [program(command[:1], services.topology.folder), *command[1:]]
        stdin = json.dumps(question.to_dict()).encode()
        ended = execute(resolved, stdin, call, environment)
        if ended.code:
            raise Error(f"[operator] notify exited with {ended.code}{ended.last_words}")
