"""Revising a plan (rule 15), with steps, failures and repairs that Hypothesis picks."""

import copy
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.log import Row
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import StepHistory
from tests.plans import plan, sums

MOST_MOVES = 25


class RandomRun:
    """A plan whose steps may fail. A repair may be any nonsense: it is refused, or it is sound."""

    def __init__(self, random):
        self.random = random
        self.plan_state = PlanState(StepHistory())
        self.done_steps = {}
        self.results = {}
        self.numbers = itertools.count(1)
        steps = self.draw_steps("abcdef"[: random.randint(1, 6)], existing=[])
        self.plan_state.lay(Plan.from_dict(plan(*steps)), "d0", 1, None)

    def some_of(self, names, most):
        if not names:
            return []
        return [self.random.choice(names) for _ in range(self.random.randint(0, most))]

    def draw_steps(self, names, existing):
        """Sums such as "7+${a}+${b}", each over up to two steps that come before it."""
        steps = []
        earlier = list(existing)
        for name in names:
            references = [f"${{{need}}}" for need in self.some_of(earlier, 2)]
            steps.append(sums(name, "+".join([str(next(self.numbers)), *references])))
            earlier.append(name)
        return steps

    def draw_revision(self, affected, round_number):
        existing = list(self.plan_state.steps)
        possible_names = [f"n{round_number}", f"m{round_number}", *affected, *existing]
        names = dict.fromkeys(self.some_of(possible_names, 3))
        replaces = self.random.choice([None, self.some_of(existing, 2)])
        return plan(*self.draw_steps(names, existing), replaces=replaces)

    def make_a_move(self):
        moves = []
        if list(self.plan_state.ready()):
            moves.append(self.run_a_step)
        if self.plan_state.troubles():
            moves.append(self.repair)
        assert moves, "an unfinished plan has nothing to run and nothing to repair"
        self.random.choice(moves)()

    def run_a_step(self):
        plan_step = self.random.choice(list(self.plan_state.ready()))
        name = plan_step.step.id
        assert name not in self.done_steps
        assert set(plan_step.needs) <= self.done_steps.keys()

        number = next(self.numbers)
        state = self.random.choice(["done", "failed"])
        ended = r.StepEnded(plan_step.place, state, result=number)
        self.plan_state.step_history.add(Row("action.1", number, 0.0, "q", 1, None, ended, b""))
        if state == "done":
            self.done_steps[name] = plan_step
            self.results[name] = number

    def repair(self):
        before = self.plan_state
        failed, _ = self.random.choice(before.troubles())
        affected = before.affected_by(failed.step.id)
        observation = r.Observation(failed.scope, "", failed.step.id, affected)
        round_number = next(self.numbers)
        revision = self.draw_revision(affected, round_number)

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

    def assert_finished_steps_are_kept(self):
        for name, plan_step in self.done_steps.items():
            assert self.plan_state.steps[name] == plan_step
            assert self.plan_state[name] == self.results[name]


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_a_revision_replaces_only_the_unfinished_steps_that_it_affects(random):
    run = RandomRun(random)
    for _ in range(MOST_MOVES):
        run.make_a_move()
        run.assert_finished_steps_are_kept()
        assert len(run.plan_state.in_order()) == len(run.plan_state.steps)
        if run.plan_state.finished:
            assert run.plan_state.result() in (None, *run.results.values())
            return
