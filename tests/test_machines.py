"""The log, its leases and the revision of plans, each against a model, in Hypothesis' orders."""

import copy
import itertools
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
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

from multidraft.app import upkeep
from multidraft.base.errors import Conflict, InputError
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.log import Entry, Row, open_log, scan
from multidraft.log.sqlite import SqliteLog
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import StepHistory
from tests.plans import plan, sums

TOPICS, NAMES = st.sampled_from("ab"), st.sampled_from("xy")


class OnALog(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.home = Home(Path(self.folder.name))
        self.log = open_log(self.home)
        with self.log.transaction() as transaction:  # a server's database outlives one example
            for table in ("rows", "topics", "cursors", "queue"):
                transaction.db.execute(f"DELETE FROM {table}")

    @rule()
    def reopen(self):
        self.log.close()
        self.log = open_log(self.home)

    def teardown(self):
        self.log.close()
        self.folder.cleanup()


class Topics(OnALog):
    def __init__(self):
        super().__init__()
        self.rows, self.cursors, self.open = {"a": [], "b": []}, {}, {"p", "q"}
        with self.log.transaction() as transaction:
            for request in sorted(self.open):
                transaction.append(Entry("input", r.Submitted("text", "job"), request))
                transaction.enqueue(request, "job", False)

    @rule(
        rows=st.lists(st.tuples(TOPICS, st.sampled_from("pq"), st.text(max_size=5)), max_size=3),
        cursor=st.tuples(NAMES, TOPICS),
        stale=st.booleans(),
        crash=st.booleans(),
    )
    def write(self, rows, cursor, stale, crash):
        at, landed = self.cursors.get(cursor, 0), False
        with suppress(Conflict, ZeroDivisionError):
            with self.log.transaction() as transaction:
                for topic, request, text in rows:
                    transaction.append(Entry(topic, r.Perceived(text), request))
                transaction.advance(*cursor, at + stale, at + 1)
                1 / (not crash)
            landed = True
        assert landed == (not stale and not crash)
        if landed:
            self.cursors[cursor] = at + 1
            for topic, request, text in rows:
                self.rows[topic].append((request, r.Perceived(text)))

    @rule(request=st.sampled_from("pq"))
    def finish(self, request):
        with self.log.transaction() as transaction:
            assert transaction.finish(request) == (request in self.open)
        self.open.discard(request)

    @rule()
    def prune(self):
        upkeep.prune(self.log, float("inf"))
        for rows in self.rows.values():
            rows[:] = [(q, body if q in self.open else r.Gone("percept")) for q, body in rows]

    @rule()
    def back_up(self):
        upkeep.backup(self.log, file := self.home.path / "copy.db")
        with closing(SqliteLog(file)) as copied:
            self.agrees(copied)

    @invariant()
    def agrees(self, log=None):
        log = log or self.log
        for topic, rows in self.rows.items():
            found = [(row.offset, (row.request, row.record)) for row in scan(log, topic)]
            assert (found, log.verify(topic)) == (list(enumerate(rows, 1)), None)
        assert {(n, t): at for n in "xy" for t, at in log.cursors(n).items()} == self.cursors
        assert set(log.queued("pq")) == self.open


class Leases(OnALog):
    """Each holder acts on what it last saw, however old. A lease is long, or has lapsed."""

    def __init__(self):
        super().__init__()
        with self.log.transaction() as transaction:
            transaction.enqueue("q", "job", False)
        self.seen, self.fences, self.issued = {}, {}, [0]
        self.holder, self.free, self.finished, self.changes = None, True, False, 0

    @precondition(lambda self: not self.finished)
    @rule(who=NAMES)
    def look(self, who):
        for ticket in [*self.log.queue("job", False, 1), *self.log.aside("job")]:
            assert (ticket.holder, ticket.expired) == (self.holder, self.free)
            self.seen[who] = ticket, self.changes

    @rule(who=NAMES, lapsed=st.booleans())
    def claim(self, who, lapsed):
        if who not in self.seen:
            return
        ticket, changes = self.seen[who]
        with self.log.transaction() as transaction:
            fence = transaction.claim(ticket, who, -1 if lapsed else 1000)
        may = not self.finished and changes == self.changes and (self.free or self.holder == who)
        assert (fence is not None) == may
        if may:
            assert fence > max(self.issued)
            self.issued.append(fence)
            self.fences[who], self.holder, self.free = fence, who, lapsed
            self.changes += 1

    @rule(who=NAMES, lapsed=st.booleans())
    def renew(self, who, lapsed):
        with self.log.transaction() as transaction:
            held = transaction.renew("q", self.fences.get(who, -1), -1 if lapsed else 1000)
        assert held == (self.holder == who and not self.finished)
        if held:
            self.free, self.changes = lapsed, self.changes + 1

    @precondition(lambda self: self.holder)
    @rule()
    def shelve(self):
        with self.log.transaction() as transaction:
            transaction.shelve("q", None)
        self.holder, self.free, self.changes = None, False, self.changes + 1

    @rule()
    def wake(self):
        with self.log.transaction() as transaction:
            assert transaction.wake("q") != self.finished
        if self.holder is None and not self.free:
            self.free, self.changes = True, self.changes + 1

    @precondition(lambda self: len(self.issued) > 2)
    @rule()
    def finish(self):
        with self.log.transaction() as transaction:
            assert transaction.finish("q") != self.finished
        self.finished = True


class Revisions(RuleBasedStateMachine):
    """Rule 15. A repair may be any nonsense: it is refused, or it keeps the rule."""

    def __init__(self):
        super().__init__()
        self.plan_state, self.done, self.count = PlanState(StepHistory()), {}, itertools.count(1)

    def steps(self, data, names, known):
        made = []
        for name in names:
            earlier = [*known, *(each["id"] for each in made)]
            needs = data.draw(st.lists(st.sampled_from(earlier), max_size=2)) if earlier else []
            made.append(
                sums(name, "+".join([str(next(self.count)), *(f"${{{n}}}" for n in needs)]))
            )
        return made

    @initialize(data=st.data(), size=st.integers(1, 6))
    def begin(self, data, size):
        self.plan_state.lay(
            Plan.from_dict(plan(*self.steps(data, "abcdef"[:size], []))), "d0", 1, None
        )

    @precondition(lambda self: list(self.plan_state.ready()))
    @rule(data=st.data(), state=st.sampled_from(["done", "failed"]))
    def run(self, data, state):
        plan_step, n = data.draw(st.sampled_from(list(self.plan_state.ready()))), next(self.count)
        assert plan_step.step.id not in self.done and self.done.keys() >= {*plan_step.needs}
        ended = r.StepEnded(plan_step.place, state, result=n)
        self.plan_state.step_history.add(Row("action.1", n, 0.0, "q", 1, None, ended, b""))
        if state == "done":
            self.done[plan_step.step.id] = plan_step, n

    @precondition(lambda self: self.plan_state.troubles())
    @rule(data=st.data())
    def repair(self, data):
        before = self.plan_state
        failed, n = data.draw(st.sampled_from(before.troubles()))[0], next(self.count)
        why = r.Observation(failed.scope, "", failed.step.id, before.affected_by(failed.step.id))
        names = st.sampled_from([f"n{n}", f"m{n}", *why.affected, *before.steps])
        steps = self.steps(
            data, data.draw(st.lists(names, max_size=3, unique=True)), [*before.steps]
        )
        replaces = data.draw(st.none() | st.lists(st.sampled_from([*before.steps]), max_size=2))
        after = copy.deepcopy(before)
        try:
            after.lay(Plan.from_dict(plan(*steps, replaces=replaces)), f"d{n}", n, why)
        except InputError:
            return
        assert all(after.steps[k] == v for k, v in before.steps.items() if k not in why.affected)
        assert failed.place not in {each.place for each in after.steps.values()}
        assert len(after.history) >= len(before.history)
        self.plan_state = after

    @precondition(lambda self: self.plan_state.finished)
    @rule()
    def answer(self):
        assert self.plan_state.result() in (None, *(result for _, result in self.done.values()))

    @invariant()
    def finished_steps_stay_and_the_rest_can_go_on(self):
        plan_state = self.plan_state
        assert {name: (plan_state.steps[name], plan_state[name]) for name in self.done} == self.done
        assert len(plan_state.in_order()) == len(plan_state.steps)
        assert plan_state.finished or plan_state.troubles() or list(plan_state.ready())


@pytest.mark.parametrize(("machine", "examples"), [(Topics, 20), (Leases, 40), (Revisions, 150)])
def test_against_a_model(machine, examples, store):
    run_state_machine_as_test(
        machine, settings=settings(max_examples=examples, stateful_step_count=25)
    )
