"""A whole topology in the test's own process, for tests of what is done and not of wiring.

The components, the log and the tools are real. Only the processes and their wake-ups are left out.
"""

import time
from contextlib import ExitStack, closing

from multidraft import deliverer
from multidraft.action import Action
from multidraft.app import questions
from multidraft.app.inputs import make_input
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import Submitter
from multidraft.app.terms import Terms
from multidraft.formats.plan.shape import Plan
from multidraft.imagination import Imagination
from multidraft.learner import Learner
from multidraft.log import open_log
from multidraft.perception import Perception
from multidraft.reason_plan import ReasonPlan
from multidraft.runtime.runner import Runner
from multidraft.runtime.services import ProcessServices
from multidraft.story.result import result_of
from multidraft.topology import load

COMPONENTS = {
    "action": Action,
    "deliverer": deliverer.Deliverer,
    "imagination": Imagination,
    "learner": Learner,
    "perception": Perception,
    "reason_plan": ReasonPlan,
}
PATIENCE = 60


class Pipeline:
    """Runs the world's multidraft.toml, but only while one of its methods waits.

    A tool's call is still a process. `terms` are fields of `Terms`. The kinds of
    component in `without` are down.
    """

    def __init__(self, world, without=()):
        self._world = world
        self._topology = load(world.path / "multidraft.toml")
        self._cleanup = ExitStack()
        self._store = self._cleanup.enter_context(RequestStore(world.home.create()))
        self._submitter = Submitter(self._store, self._topology)
        self._runners = [
            self._start(instance)
            for instance in self._topology.instances
            if instance.kind not in without
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def submit(self, text="q", file=None, **terms):
        given = make_input(text, file, self._topology)
        return self._submitter.ask(given, Terms(**terms))

    def ask(self, text="q", file=None, **terms):
        return self.result(self.submit(text, file, **terms))

    def submit_plan(self, plan, **terms):
        return self._submitter.run_plan(Plan.from_dict(plan), Terms(**terms))

    def run(self, plan, **terms):
        return self.result(self.submit_plan(plan, **terms))

    def retry(self, result):
        return self.result(self._submitter.retry(self._store.find(result.request)))

    def respond(self, result, reply):
        """Reply to a result's one question, and return the result that follows."""
        (question,) = result.questions
        questions.respond(self._store, question.id, reply, "test")
        return self.result(result.request)

    def result(self, request):
        """Once it has finished, or waits for the operator."""

        def is_at_rest():
            story = self._store.find(request)
            return story.finished or story.waiting

        self.run_until(is_at_rest)
        return self.explain(request)

    def explain(self, request):
        return result_of(self._store.find(request))

    def run_until(self, condition):
        give_up = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < give_up, "the condition did not come true in time"
            self.turn()

    def turn(self):
        heads = self._store.log.heads()
        for runner in self._runners:
            runner.turn()
        if self._store.log.heads() == heads:
            time.sleep(0.01)  # the work is on other threads, or in a tool's process

    def _start(self, instance):
        home = self._world.home
        self._cleanup.enter_context(closing(self._world.registry.hold(instance.name)))
        log = self._cleanup.enter_context(closing(open_log(home)))
        services = ProcessServices(instance.name, home, log, self._topology, supervised=True)
        self._cleanup.callback(services.jobs.abandon_all, 2)
        if instance.kind == "deliverer":
            self._cleanup.enter_context(deliverer._store_of(home))
            self._cleanup.callback(deliverer._store_of.cache_clear)
        component = COMPONENTS[instance.kind]
        return Runner(instance.kind, services, lambda: component(services, instance))


def ask_once(world, text="q", **terms):
    with Pipeline(world) as pipeline:
        return pipeline.ask(text, **terms)


def run_once(world, plan, **terms):
    with Pipeline(world) as pipeline:
        return pipeline.run(plan, **terms)
