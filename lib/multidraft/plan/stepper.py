"""The one executor: it runs a plan's ready steps side by side, each on a thread of its own."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from multidraft import records as r
from multidraft.context import Context, Scene
from multidraft.errors import Error, Halted, describe
from multidraft.log import Row
from multidraft.memory.recollection import Recollection
from multidraft.model.door import Caller
from multidraft.plan.course import Course, Placed
from multidraft.plan.grounds import allowed_to, grounds_of, seat_of, unapproved, writes_elsewhere
from multidraft.plan.shape import Plan, check_graph
from multidraft.plan.stepping import Orphan, Stepping
from multidraft.plan.vetting import vet_steps
from multidraft.plan.view import Progress, step_view
from multidraft.runtime.component import Job, Station
from multidraft.specialists import narrowed, roster
from multidraft.story import Story
from multidraft.tools.door import Order, Spent
from multidraft.tools.invocation import WATCH, Invocation, Unknown
from multidraft.tools.toolbox import Tool, own_work
from multidraft.values import as_text

Rows = list[Row[Any]]


class Stepper:
    """For one thread. With `trial`, it runs that draft's steps as far as they only read."""

    def __init__(
        self,
        station: Station,
        story: Story,
        fence: int | None,
        trial: str | None = None,
    ) -> None:
        self._station, self._story, self._fence, self._trial = station, story, fence, trial
        self._door = station.tools
        self._jobs: dict[r.Place, Job[Rows]] = {}
        self._held: set[r.Place] = set()
        self._changed = threading.Event()

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def advance(self, course: Course, start: bool = True) -> None:
        """Take in the steps that have come to rest, and start those that are ready."""
        for place, job in list(self._jobs.items()):
            if job.done.is_set():
                del self._jobs[place]
                if job.value() is None and not isinstance(job.error, Halted):
                    raise job.error or AssertionError
                course.traces.extend(job.value() or ())
                if self._trial or job.error:  # else a reply is what lets it go on
                    self._held.add(place)
        course.expand()
        room = self._station.topology.limits.concurrent_steps - len(self._jobs)
        for each in course.ready() if start and room else ():
            mine = self._trial in (None, each.draft)
            if mine and each.place not in self._jobs and each.place not in self._held:
                self._jobs[each.place] = self._start(course, each)
                if not (room := room - 1):
                    break

    def run(self, course: Course, halt: threading.Event) -> None:
        """Until no step can go on."""
        try:
            while not halt.is_set():
                self._changed.clear()
                self.advance(
                    course, start=not any(p.draft == self._trial for p, _ in course.troubles())
                )
                if not self.busy:
                    return
                self._changed.wait(WATCH)
            raise Halted
        finally:
            self.halt()

    def halt(self) -> None:
        """Reads stop. A write that is under way runs to its end, and is recorded."""
        for job in self._jobs.values():
            job.halt.set()

    def _start(self, course: Course, placed: Placed) -> Job[Rows]:
        """All that the thread needs is copied here, since the story goes on changing."""
        story, toolbox = self._story, self._door.toolbox
        writes = toolbox.writes(placed.step.tool)
        stepping = Stepping(
            placed,
            {name: course[name] for name in placed.needs},
            course.traces.only(placed.place),
            grounds_of(story, course, placed, writes),
            writes_elsewhere(story, placed) if writes else frozenset(),
            unapproved(story, placed),
            toolbox.get,
            toolbox.workspace,
            self._door.topology,
            trial=bool(self._trial),
        )
        work = partial(self._work, stepping, _progress_within(course, placed))
        return self._station.start(work, self._changed.set)

    def _work(self, stepping: Stepping, progress: Progress | None, halt: threading.Event) -> Rows:
        placed, door, rows = stepping.placed, self._door, Rows()
        caller = Caller(
            self._story.id, placed.round, placed.scope, halt, place=placed.place, fence=self._fence
        )
        stepping = replace(
            stepping,
            tool=self._finder(placed, caller, progress),
            known=Recollection(self._station, caller).known,
        )
        while then := stepping.next(time.time()):
            try:
                if isinstance(then, Order):
                    new = door.call(caller, then)
                elif isinstance(then, Orphan):
                    new = door.settle(caller, then.began, then.timeout)
                else:
                    new = door.write(caller, *then)
            except Spent as spent:
                ended = r.StepEnded(placed.place, "blocked", str(spent), fatal=True)
                new = door.write(caller, (ended, placed.scope))
            stepping.traces.extend(new)
            rows += new
        return rows

    def _finder(
        self, placed: Placed, caller: Caller, progress: Progress | None
    ) -> Callable[[str], Tool]:
        """A delegated step is called like a tool that only reads."""
        topology, step = self._station.topology, placed.step
        name = f"specialist:{step.delegate}"
        consult = partial(self._consult, placed, caller, progress)
        specialist = own_work(name, consult, topology.decide.deadline)
        return lambda wanted: specialist if wanted == name else self._door.toolbox.get(wanted)

    def _consult(
        self, placed: Placed, caller: Caller, progress: Progress | None, call: Invocation
    ) -> Any:
        station, story, step = self._station, self._story, placed.step
        if verdict := station.blame.verdict(story.id, station.name):
            raise Error(verdict)
        if seat := seat_of(story, placed.author):
            caller = replace(caller, model=seat.model, voice=seat.voice)
        allowed = allowed_to(story, placed.author, station.topology)
        task = station.topology.for_request(story.submitted).task
        scene = Scene(self._door, story.submitted.read_only, allowed=allowed, task=task)
        given = call.args["given"]
        goal = call.args["goal"] + (f"\n\nGiven: {as_text(given)}" if given else "")

        def work(halt: threading.Event) -> Any:
            own = replace(caller, halt=halt)
            context = Context(station.door, own, story.request, task, scene=scene)
            with station.blame.on(story.id):
                return context.delegate(step.delegate or "", goal, step.reply, progress=progress)

        job, give_up = station.start(work), time.monotonic() + call.timeout
        while not job.done.wait(WATCH):
            if call.halt.is_set() or time.monotonic() > give_up:
                station.leave(job)
                if call.halt.is_set():
                    raise Unknown("it was stopped")
                raise Error(f"it did not finish within the deadline of {call.timeout:g} s")
        reply = job.value()
        if job.error:
            raise job.error if isinstance(job.error, Error) else Error(describe(job.error))
        if isinstance(reply, Plan):
            earlier = [each.id.rpartition("/")[2] for each in progress.steps] if progress else []
            check_graph(reply.steps, [*reply.inputs, *earlier], reply.result)
            allowed = narrowed(allowed, roster(station.topology)[step.delegate or ""])
            vet_steps(reply.steps, reply.inputs, self._door.toolbox, allowed)
        return reply


def _progress_within(course: Course, placed: Placed) -> Progress | None:
    """For a specialist that is called again: the steps that it gave before, which are now done."""
    if not (placed.resumed and placed.step.delegate):
        return None
    own = [each for each in course.steps.values() if each.parent == placed.step.id]
    steps = [step_view(course, each) for each in own]
    return Progress(objective="", steps=steps, trigger="its steps are done", surprise=False)
