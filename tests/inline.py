"""A whole topology in the test's own process, for tests of what is drafted and not of wiring.

The components, the log and the tools are real. Only the processes and their wake-ups are left out.
"""

from contextlib import ExitStack
from functools import partial

from multidraft.action import Action
from multidraft.app.inputs import make_input
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import Submitter
from multidraft.app.terms import Terms
from multidraft.formats.plan.shape import Plan
from multidraft.log import open_log
from multidraft.perception import Perception
from multidraft.reason_plan import ReasonPlan
from multidraft.runtime.runner import Runner
from multidraft.runtime.services import ProcessServices
from multidraft.story.result import result_of
from multidraft.topology import load
from tests.world import until

COMPONENTS = {"perception": Perception, "reason_plan": ReasonPlan, "action": Action}


class Inline:
    """Runs the world's multidraft.toml. Each way to submit returns the result, once at rest."""

    def __init__(self, world):
        self._home = world.home.create()
        self._topology = load(world.path / "multidraft.toml")
        self._open = ExitStack()

    def __enter__(self):
        self._store = self._open.enter_context(RequestStore(self._home))
        self._submitter = Submitter(self._store, self._topology)
        self._runners = [self._start(instance) for instance in self._topology.instances]
        return self

    def __exit__(self, *_):
        self._open.close()

    def ask(self, text, file=None, **terms):
        given = make_input(text, file, self._topology.limits)
        return self._result(self._submitter.ask(given, Terms(**terms)))

    def run(self, plan):
        return self._result(self._submitter.run_plan(Plan.from_dict(plan), Terms()))

    def retry(self, result):
        return self._result(self._submitter.retry(self._store.find(result.request)))

    def _start(self, instance):
        log = open_log(self._home)
        self._open.callback(log.close)
        services = ProcessServices(instance.name, self._home, log, self._topology, supervised=True)
        self._open.callback(services.jobs.abandon_all, 1.0)
        make_component = partial(COMPONENTS[instance.kind], services, instance)
        return Runner(instance.kind, services, make_component)

    def _result(self, request):
        return result_of(until(lambda: self._story_at_rest_after_a_turn(request)))

    def _story_at_rest_after_a_turn(self, request):
        for runner in self._runners:
            while runner.turn():
                pass
        story = self._store.find(request)
        return story if story.finished or story.waiting else None


def ask_inline(world, text, **terms):
    with Inline(world) as inline:
        return inline.ask(text, **terms)
