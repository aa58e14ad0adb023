"""The log's topics and its leases, each against a model, in orders that Hypothesis picks."""

from contextlib import closing
from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from multidraft.app import upkeep
from multidraft.base.errors import Conflict
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, Ticket, open_log, scan
from multidraft.log.sqlite import SqliteLog

TOPICS = ("a", "b")
OBSERVERS = ("x", "y")
REQUESTS = ("p", "q")
LONG_LEASE = 1000
LAPSED_LEASE = -1

topics = st.sampled_from(TOPICS)
observers = st.sampled_from(OBSERVERS)
requests = st.sampled_from(REQUESTS)


class Crash(Exception):
    """Ends a transaction before its commit."""


class OnAnEmptyLog(RuleBasedStateMachine):
    """All examples use one home, since emptying a log is much quicker than making one."""

    def __init__(self, home):
        super().__init__()
        self.home = home
        self.log = open_log(home)
        for table in ("rows", "topics", "cursors", "queue"):
            self.log.query(f"DELETE FROM {table}")

    @rule()
    def reopen(self):
        self.log.close()
        self.log = open_log(self.home)

    def teardown(self):
        self.log.close()


class Topics(OnAnEmptyLog):
    def __init__(self, home):
        super().__init__(home)
        self.rows = {topic: [] for topic in TOPICS}  # of (request, record)
        self.cursors = {observer: {} for observer in OBSERVERS}
        self.unfinished = set(REQUESTS)
        with self.log.transaction() as transaction:
            for request in REQUESTS:
                transaction.append(Entry("input", r.Submitted("text", "job"), request))
                transaction.enqueue(request, "job", False)

    @rule(
        rows=st.lists(st.tuples(topics, requests, st.text(max_size=5)), max_size=3),
        observer=observers,
        followed=topics,
        is_stale=st.booleans(),
        crashes=st.booleans(),
    )
    def write(self, rows, observer, followed, is_stale, crashes):
        position = self.cursors[observer].get(followed, 0)
        believed_position = position + 1 if is_stale else position

        def commit():
            with self.log.transaction() as transaction:
                for topic, request, text in rows:
                    transaction.append(Entry(topic, r.Perceived(text), request))
                transaction.advance(observer, followed, believed_position, position + 1)
                if crashes:
                    raise Crash

        if is_stale or crashes:
            with pytest.raises((Conflict, Crash)):
                commit()
            return
        commit()
        self.cursors[observer][followed] = position + 1
        for topic, request, text in rows:
            self.rows[topic].append((request, r.Perceived(text)))

    @rule(request=requests)
    def finish(self, request):
        with self.log.transaction() as transaction:
            assert transaction.finish(request) == (request in self.unfinished)
        self.unfinished.discard(request)

    @rule()
    def prune(self):
        upkeep.prune(self.log, float("inf"))
        for rows in self.rows.values():
            for place, (request, _) in enumerate(rows):
                if request not in self.unfinished:
                    rows[place] = (request, r.Gone("percept"))

    @rule()
    def back_up(self):
        file = self.home.path / "copy.db"
        upkeep.backup(self.log, file)
        with closing(SqliteLog(file)) as copied:
            self.assert_agrees_with(copied)

    @invariant()
    def the_log_agrees_with_the_model(self):
        self.assert_agrees_with(self.log)

    def assert_agrees_with(self, log):
        for topic, rows in self.rows.items():
            found = {row.offset: (row.request, row.record) for row in scan(log, topic)}
            assert found == dict(enumerate(rows, 1))
            assert log.verify(topic) is None
        assert {observer: log.cursors(observer) for observer in OBSERVERS} == self.cursors
        assert set(log.queued(REQUESTS)) == self.unfinished


@dataclass(frozen=True)
class Sighting:
    ticket: Ticket
    version: int  # how often the ticket had changed by then


class Leases(OnAnEmptyLog):
    """Each holder acts on what it last saw of one request, however old that is."""

    def __init__(self, home):
        super().__init__(home)
        with self.log.transaction() as transaction:
            transaction.enqueue("q", "job", False)
        self.sightings = {}
        self.fences = {}
        self.issued_fences = []
        self.holder = None
        self.is_free = True
        self.is_finished = False
        self.version = 0

    def change_ticket(self, holder, is_free):
        self.holder = holder
        self.is_free = is_free
        self.version += 1

    @precondition(lambda self: not self.is_finished)
    @rule(who=observers)
    def look(self, who):
        for ticket in [*self.log.queue("job", False, 1), *self.log.aside("job")]:
            assert ticket.holder == self.holder
            assert ticket.expired == self.is_free
            self.sightings[who] = Sighting(ticket, self.version)

    @rule(who=observers, lapses=st.booleans())
    def claim(self, who, lapses):
        sighting = self.sightings.get(who)
        if sighting is None:
            return
        with self.log.transaction() as transaction:
            fence = transaction.claim(sighting.ticket, who, LAPSED_LEASE if lapses else LONG_LEASE)

        is_current = not self.is_finished and sighting.version == self.version
        may_claim = is_current and (self.is_free or self.holder == who)
        if not may_claim:
            assert fence is None
            return
        assert fence > max(self.issued_fences, default=0)
        self.issued_fences.append(fence)
        self.fences[who] = fence
        self.change_ticket(holder=who, is_free=lapses)

    @rule(who=observers, lapses=st.booleans())
    def renew(self, who, lapses):
        fence = self.fences.get(who, -1)
        with self.log.transaction() as transaction:
            renewed = transaction.renew("q", fence, LAPSED_LEASE if lapses else LONG_LEASE)
        assert renewed == (self.holder == who and not self.is_finished)
        if renewed:
            self.change_ticket(holder=who, is_free=lapses)

    @precondition(lambda self: self.holder)
    @rule()
    def shelve(self):
        with self.log.transaction() as transaction:
            transaction.shelve("q", None)
        self.change_ticket(holder=None, is_free=False)

    @rule()
    def wake(self):
        with self.log.transaction() as transaction:
            assert transaction.wake("q") == (not self.is_finished)
        is_shelved = self.holder is None and not self.is_free
        if is_shelved:
            self.change_ticket(holder=None, is_free=True)

    @precondition(lambda self: len(self.issued_fences) >= 2)
    @rule()
    def finish(self):
        with self.log.transaction() as transaction:
            assert transaction.finish("q") == (not self.is_finished)
        self.is_finished = True


def explore(make_machine, examples):
    limits = settings(max_examples=examples, stateful_step_count=25)
    run_state_machine_as_test(make_machine, settings=limits)


def test_topics_and_cursors_change_only_by_whole_commits(tmp_path, store):
    explore(lambda: Topics(Home(tmp_path)), examples=20)


def test_a_request_has_one_holder_and_its_fences_only_rise(tmp_path, store):
    explore(lambda: Leases(Home(tmp_path)), examples=40)
