"""What every store must do. CI runs this on SQLite and on PostgreSQL."""

import threading
import time

import pytest

from multidraft.base.errors import Conflict
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, Stage, open_log, scan
from tests.world import until


@pytest.fixture
def opener(tmp_path, store):
    opened = []

    def open_one(on_commit=None):
        opened.append(open_log(Home(tmp_path / "home"), on_commit))
        return opened[-1]

    yield open_one
    for log in opened:
        log.close()


@pytest.fixture
def log(opener):
    return opener()


def append(log, topic, *texts, request=None):
    with log.transaction() as transaction:
        return [transaction.append(Entry(topic, r.Perceived(text), request)) for text in texts]


def texts(rows):
    return [row.record.raw for row in rows]


def queued(log, *requests, job="job", batch=False):
    with log.transaction() as transaction:
        for request in requests:
            transaction.enqueue(request, job, batch)
    return log.queue(job, batch, 10)


def claim(log, ticket, holder, seconds=60):
    with log.transaction() as transaction:
        return transaction.claim(ticket, holder, seconds)


def renews(log, request, fence):
    with log.transaction() as transaction:
        return transaction.renew(request, fence, 60)


def test_offsets_are_dense_in_each_topic(log):
    append(log, "a", "1", "2")
    append(log, "b", "x")
    append(log, "a", "3")
    assert [row.id for row in log.read("a")] == ["a:1", "a:2", "a:3"]
    assert log.heads() == {"a": 3, "b": 1}


def test_a_row_comes_back_whole_after_reopening(opener):
    record = r.Submitted("nul \0, émoji 🙂", "job", data=b"\0\xff", min_confidence=0.5)
    with opener().transaction(sync=True) as transaction:
        written = transaction.append(Entry("input", record, "request", 2, "other:7"))
    assert opener().read("input") == [written]
    assert (written.request, written.round, written.cause) == ("request", 2, "other:7")


def test_reading_consumes_nothing_and_pages(log):
    append(log, "a", *map(str, range(450)))
    assert texts(log.read("a", 2, 2)) == texts(log.read("a", 2, 2)) == ["2", "3"]
    assert texts(scan(log, "a")) == [str(n) for n in range(450)]
    assert texts(log.tail("a", 2)) == ["449", "448"]
    assert texts(log.tail("a", 2, before=3)) == ["1", "0"]
    assert log.read("unknown") == []


def test_rows_are_found_by_request_and_by_kind(log):
    append(log, "a", "mine", request="abc1")
    append(log, "b", "other", request="abd2")
    with log.transaction() as transaction:
        transaction.append(Entry("b", r.Cancelled(), "abc1"))
    assert sorted(row.id for row in log.about(["abc1"])) == ["a:1", "b:2"]
    assert [row.id for row in log.about(["abc1", "abd2"], [r.Cancelled])] == ["b:2"]
    assert [row.id for row in log.read("b", kinds=[r.Cancelled])] == ["b:2"]
    assert log.requests("ab", 5) == ["abc1", "abd2"]
    assert log.requests("a%", 5) == []


def test_each_observer_has_its_own_cursor(log):
    append(log, "a", "1", "2")
    with log.transaction() as transaction:
        transaction.advance("first", "a", 0, 2)
        transaction.advance("second", "a", 0, 1)
    assert [log.cursors(name) for name in ("first", "second", "new")] == [{"a": 2}, {"a": 1}, {}]


def test_a_stale_cursor_writes_nothing(log):
    with log.transaction() as transaction:
        transaction.advance("me", "a", 0, 1)
    with pytest.raises(Conflict), log.transaction() as transaction:
        transaction.append(Entry("out", r.Perceived("double")))
        transaction.advance("me", "a", 0, 1)
    assert log.heads() == {}


def test_cursor_and_output_land_together_or_not_at_all(log):
    with pytest.raises(ZeroDivisionError), log.transaction() as transaction:
        transaction.advance("me", "a", 0, 1)
        transaction.append(Entry("out", r.Perceived("lost")))
        raise ZeroDivisionError
    assert (log.cursors("me"), log.heads()) == ({}, {})
    assert append(log, "out", "kept")[0].offset == 1
    assert log.verify("out") is None


def test_a_reader_neither_waits_for_a_writer_nor_sees_its_open_work(opener):
    writer, reader = opener(), opener()
    with writer.transaction() as transaction:
        transaction.append(Entry("a", r.Perceived("open")))
        assert reader.read("a") == []
    assert texts(reader.read("a")) == ["open"]


def test_the_topics_that_grew_are_told_after_the_commit(opener):
    reader, told = opener(), []
    append(opener(lambda marks: told.append((set(marks), reader.heads()))), "a", "1")
    assert told == [({("a", "percept")}, {"a": 1})]


def test_threads_share_one_log_and_one_chain(log):
    def write():
        for _ in range(50):
            append(log, "a", "x")

    threads = [threading.Thread(target=write) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [row.offset for row in scan(log, "a")] == list(range(1, 201))
    assert len({row.hash for row in scan(log, "a")}) == 200
    assert log.verify("a") is None


def test_the_queue_is_oldest_first_for_each_job_and_lane(log):
    queued(log, "row", batch=True)
    queued(log, "elsewhere", job="other")
    assert [ticket.request for ticket in queued(log, "b", "a")] == ["b", "a"]


def test_of_two_who_saw_a_free_request_one_gets_it(log):
    (ticket,) = queued(log, "q")
    assert (claim(log, ticket, "first"), claim(log, ticket, "second")) == (1, None)
    (held,) = log.queue("job", False, 10)
    assert (held.holder, held.expired) == ("first", False)
    assert claim(log, held, "second") is None


def test_a_lapsed_lease_is_taken_over_and_its_holder_fenced_out(log):
    claim(log, queued(log, "q")[0], "first", seconds=0.01)
    (lapsed,) = until(lambda: [t for t in log.queue("job", False, 10) if t.expired])
    assert claim(log, lapsed, "second") == 2
    assert (renews(log, "q", 1), renews(log, "q", 2)) == (False, True)


def test_a_lease_that_was_renewed_since_it_was_seen_is_not_taken(log):
    claim(log, queued(log, "q")[0], "first", seconds=0.01)
    (lapsed,) = until(lambda: [t for t in log.queue("job", False, 10) if t.expired])
    assert renews(log, "q", 1)
    assert claim(log, lapsed, "second") is None
    assert log.queue("job", False, 10)[0].expires > time.time()


def test_finishing_happens_once_and_fences_out_the_holder(log):
    claim(log, queued(log, "q")[0], "first")
    with log.transaction() as transaction:
        assert (transaction.finish("q"), transaction.finish("q")) == (True, False)
    assert not renews(log, "q", 1)
    assert log.queue("job", False, 10) == []


def test_acting_and_waiting_requests_take_no_place_in_the_queue(log):
    acting, waiting, timed, _ = tickets = queued(log, "acting", "waiting", "timed", "new")
    fences = [claim(log, ticket, "one") for ticket in tickets[:3]]
    with log.transaction() as transaction:
        transaction.renew(acting.request, fences[0], 60, Stage.ACTING)
        transaction.shelve(waiting.request, None)
        transaction.shelve(timed.request, -1)
    assert [ticket.request for ticket in log.queue("job", False, 1)] == ["new"]
    assert [(t.request, t.expired) for t in log.aside("job")] == [
        ("acting", False),
        ("timed", True),
    ]
    assert log.under_way() == ["acting", "waiting", "timed"]
    assert renews(log, "acting", fences[0]) and not renews(log, "waiting", fences[1])
    with log.transaction() as transaction:
        assert [transaction.wake(name) for name in ("acting", "waiting", "none")] == [1, 1, 0]
    assert [ticket.expired for ticket in log.aside("job")] == [False, True, True]
    assert claim(log, log.aside("job")[1], "two")


def test_count(log):
    append(log, "a", "1", "2", request="q")
    assert [
        log.count("q", r.Perceived),
        log.count("q", r.Drafted),
        log.count("x", r.Perceived),
    ] == [2, 0, 0]


def test_a_name_with_a_nul_is_simply_not_found(log):
    append(log, "a", "1", request="q")
    assert (log.requests("q\0", 1), log.about(["q\0"]), log.read("a\0")) == ([], [], [])


def test_the_size_of_the_queue(log):
    queued(log, "a", "b", "c")
    with log.transaction() as transaction:
        transaction.finish("b")
    assert [log.holds_over(n) for n in (1, 2, 3)] == [True, False, False]
    assert log.queued(["a", "b"]) == {"a": Stage.OPEN}
