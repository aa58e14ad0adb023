"""Revising a plan (rule 15), in orders that Hypothesis picks."""

import copy
import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.log import Row
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import StepHistory
from tests.plans import plan, sums


def some_of(names, most, unique=False):
    if not names:
        return st.just([])
    return st.lists(st.sampled_from(names), max_size=most, unique=unique)


class Revisions(RuleBasedStateMachine):
    """A repair may be any nonsense: it is refused, or it keeps the rule."""

    def __init__(self):
        super().__init__()
        self.plan_state = PlanState(StepHistory())
        self.done_steps = {}
        self.results = {}
        self.numbers = itertools.count(1)

    def draw_steps(self, data, names, existing):
        """Sums such as "7+${a}+${b}", each over up to two steps that come before it."""
        steps = []
        earlier = list(existing)
        for name in names:
            references = [f"${{{need}}}" for need in data.draw(some_of(list(earlier), 2))]
            steps.append(sums(name, "+".join([str(next(self.numbers)), *references])))
            earlier.append(name)
        return steps

    @initialize(data=st.data(), size=st.integers(1, 6))
    def begin(self, data, size):
        steps = self.draw_steps(data, "abcdef"[:size], existing=[])
        self.plan_state.lay(Plan.from_dict(plan(*steps)), "d0", 1, None)

    @precondition(lambda self: list(self.plan_state.ready()))
    @rule(data=st.data(), state=st.sampled_from(["done", "failed"]))
    def run_a_step(self, data, state):
        plan_step = data.draw(st.sampled_from(list(self.plan_state.ready())))
        name = plan_step.step.id
        assert name not in self.done_steps
        assert set(plan_step.needs) <= self.done_steps.keys()

        number = next(self.numbers)
        ended = r.StepEnded(plan_step.place, state, result=number)
        self.plan_state.step_history.add(Row("action.1", number, 0.0, "q", 1, None, ended, b""))
        if state == "done":
            self.done_steps[name] = plan_step
            self.results[name] = number

    @precondition(lambda self: self.plan_state.troubles())
    @rule(data=st.data())
    def repair(self, data):
        before = self.plan_state
        failed, _ = data.draw(st.sampled_from(before.troubles()))
        affected = before.affected_by(failed.step.id)
        observation = r.Observation(failed.scope, "", failed.step.id, affected)
        round_number = next(self.numbers)
        revision = self.draw_revision(data, affected, round_number)

        after = copy.deepcopy(before)
        try:
            after.lay(Plan.from_dict(revision), f"d{round_number}", round_number, observation)
        except InputError:
            return
        for name in before.steps.keys() - set(affected):
            assert after.steps[name] == before.steps[name]
        assert failed.place not in {plan_step.place for plan_step in after.steps.values()}
        assert len(after.history) >= len(before.history)
        self.plan_state = after

    def draw_revision(self, data, affected, round_number):
        existing = list(self.plan_state.steps)
        possible_names = [f"n{round_number}", f"m{round_number}", *affected, *existing]
        names = data.draw(some_of(possible_names, 3, unique=True))
        steps = self.draw_steps(data, names, existing)
        replaces = data.draw(st.none() | some_of(existing, 2))
        return plan(*steps, replaces=replaces)

    @precondition(lambda self: self.plan_state.finished)
    @rule()
    def answer(self):
        assert self.plan_state.result() in (None, *self.results.values())

    @invariant()
    def finished_steps_keep_their_ids_and_results(self):
        for name, plan_step in self.done_steps.items():
            assert self.plan_state.steps[name] == plan_step
            assert self.plan_state[name] == self.results[name]

    @invariant()
    def the_rest_can_go_on(self):
        plan_state = self.plan_state
        assert len(plan_state.in_order()) == len(plan_state.steps)
        assert plan_state.finished or plan_state.troubles() or list(plan_state.ready())


def test_a_revision_replaces_only_the_unfinished_steps_that_it_affects():
    limits = settings(max_examples=150, stateful_step_count=25)
    run_state_machine_as_test(Revisions, settings=limits)
