"""What every store must do. CI runs this on SQLite and on PostgreSQL."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from multidraft.base.errors import Conflict, InputError
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, Stage, open_log, scan
from multidraft.log.base import PAGE, ReadingKey, follows, reached
from multidraft.log.sqlite import SqliteLog

LAPSED = -1  # the length of a lease that is over as soon as it is taken


@pytest.fixture
def open_again(tmp_path, store):
    """Opens the test's log, as one more process would."""
    home = Home(tmp_path / "home")
    with ExitStack() as stack:
        yield lambda on_commit=None: stack.enter_context(closing(open_log(home, on_commit)))


@pytest.fixture
def log(open_again):
    return open_again()


def append(log, topic, *texts, request=None):
    with log.transaction() as transaction:
        return [transaction.append(Entry(topic, r.Perceived(text), request)) for text in texts]


def append_record(log, topic, record, request):
    with log.transaction() as transaction:
        return transaction.append(Entry(topic, record, request))


def texts(rows):
    return [row.record.raw for row in rows]


def ids(rows):
    return [row.id for row in rows]


# Topics


def test_offsets_are_dense_in_each_topic(log):
    append(log, "a", "1", "2")
    append(log, "b", "x")
    append(log, "a", "3")
    assert ids(log.read("a")) == ["a:1", "a:2", "a:3"]
    assert log.heads() == {"a": 3, "b": 1}


def test_a_row_comes_back_whole_after_reopening(open_again):
    record = r.Submitted("nul \0, émoji 🙂", "job", data=b"\0\xff", min_confidence=0.5)
    with open_again().transaction(sync=True) as transaction:
        written = transaction.append(Entry("input", record, "request", 2, "other:7"))
    assert open_again().read("input") == [written]
    assert open_again().file(written.record.file.hash) == b"\0\xff"
    assert (written.request, written.round, written.cause) == ("request", 2, "other:7")


def test_reading_consumes_nothing(log):
    append(log, "a", "1", "2", "3", "4")
    assert texts(log.read("a", after=1, limit=2)) == ["2", "3"]
    assert texts(log.read("a", after=1, limit=2)) == ["2", "3"]


def test_a_scan_goes_through_every_page(log):
    numbers = [str(number) for number in range(2 * PAGE + 50)]
    append(log, "a", *numbers)
    assert texts(scan(log, "a")) == numbers


def test_a_tail_is_newest_first(log):
    append(log, "a", "1", "2", "3", "4")
    assert texts(log.tail("a", 2)) == ["4", "3"]
    assert texts(log.tail("a", 2, before=3)) == ["2", "1"]


def test_an_unknown_topic_is_empty(log):
    assert log.read("unknown") == []
    assert log.hash_at("unknown", 1) is None


def test_a_name_with_a_nul_is_simply_not_found(log):
    append(log, "a", "1", request="q")
    assert log.requests("q\0", 1) == []
    assert log.about(["q\0"]) == []
    assert log.read("a\0") == []


def test_a_short_page_takes_a_reader_to_the_head_and_a_full_one_does_not(log):
    rows = append(log, "a", *"x" * PAGE)
    assert reached([], head=500) == 500
    assert reached(rows[:3], head=500) == 500
    assert reached(rows[:3], head=2) == 3
    assert reached(rows, head=500) == PAGE


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [("percept.1", True), ("percept.", True), ("", True), ("percept", False), ("input", False)],
)
def test_a_pattern_is_a_topic_or_a_prefix_with_a_dot(pattern, matches):
    assert follows((pattern,), "percept.1") is matches


# Requests


def test_rows_are_found_by_request_and_by_kind(log):
    append(log, "a", "mine", request="one")
    append(log, "b", "other", request="two")
    append_record(log, "b", r.Cancelled(), "one")
    assert ids(log.about(["one"])) == ["a:1", "b:2"]
    assert ids(log.about(["one", "two"], [r.Cancelled])) == ["b:2"]
    assert ids(log.read("b", kinds=[r.Cancelled])) == ["b:2"]


def test_requests_are_listed_by_a_literal_prefix_or_from_an_id_on(log):
    for request in ("abd", "abc", "b"):
        append(log, "a", "x", request=request)
    assert log.requests("ab", 5) == ["abc", "abd"]
    assert log.requests("a%", 5) == []
    assert log.requests_after("abc", 5) == ["abd", "b"]


def test_a_requests_rows_are_counted_by_kind(log):
    append(log, "a", "1", "2", request="q")
    assert log.count("q", r.Perceived) == 2
    assert log.count("q", r.Drafted) == 0
    assert log.count("other", r.Perceived) == 0


# Cursors and transactions


def test_each_observer_has_its_own_cursor(log):
    append(log, "a", "1", "2")
    with log.transaction() as transaction:
        transaction.advance("first", "a", 0, 2)
        transaction.advance("second", "a", 0, 1)
    assert log.cursors("first") == {"a": 2}
    assert log.cursors("second") == {"a": 1}
    assert log.cursors("new") == {}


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
    assert log.cursors("me") == {}
    assert log.heads() == {}
    assert ids(append(log, "out", "kept")) == ["out:1"]
    assert log.verify("out") is None


def test_a_reader_neither_waits_for_a_writer_nor_sees_its_open_work(open_again):
    writer = open_again()
    reader = open_again()
    with writer.transaction() as transaction:
        transaction.append(Entry("a", r.Perceived("open")))
        assert reader.read("a") == []
    assert texts(reader.read("a")) == ["open"]


def test_the_topics_that_grew_are_told_after_the_commit(open_again):
    reader = open_again()
    told = []
    writer = open_again(on_commit=lambda marks: told.append((set(marks), reader.heads())))
    append(writer, "a", "1")
    assert told == [({("a", "percept")}, {"a": 1})]


def test_threads_share_one_log_and_one_chain(log):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: append(log, "a", "x"), range(200)))
    rows = list(scan(log, "a"))
    assert [row.offset for row in rows] == list(range(1, 201))
    assert len({row.hash for row in rows}) == 200
    assert log.verify("a") is None


# The queue


def enqueue(log, *requests, job="job", batch=False):
    with log.transaction() as transaction:
        for request in requests:
            transaction.enqueue(request, job, batch)


def queue(log):
    return log.queue("job", batch=False, limit=10)


def names(tickets):
    return [ticket.request for ticket in tickets]


def claim(log, ticket, holder, seconds=60):
    with log.transaction() as transaction:
        return transaction.claim(ticket, holder, seconds)


def enqueue_and_claim(log, request, seconds=60):
    """Returns the fencing number."""
    enqueue(log, request)
    return claim(log, queue(log)[-1], "first", seconds)


def renew(log, request, fence, stage=None):
    with log.transaction() as transaction:
        return transaction.renew(request, fence, 60, stage)


def shelve(log, request, seconds=None):
    with log.transaction() as transaction:
        transaction.shelve(request, seconds)


def wake(log, request):
    with log.transaction() as transaction:
        return transaction.wake(request)


def finish(log, request):
    with log.transaction() as transaction:
        return transaction.finish(request)


def test_the_queue_is_oldest_first_for_each_job_with_batches_apart(log):
    enqueue(log, "row", batch=True)
    enqueue(log, "elsewhere", job="other")
    enqueue(log, "b", "a")
    assert names(queue(log)) == ["b", "a"]
    assert names(log.queue("job", batch=True, limit=10)) == ["row"]
    assert log.unfinished("job") == 2


def test_of_two_who_saw_a_free_request_one_gets_it(log):
    enqueue(log, "q")
    [free] = queue(log)
    assert claim(log, free, "first") == 1
    assert claim(log, free, "second") is None


def test_a_running_lease_is_not_taken_by_another(log):
    enqueue_and_claim(log, "q")
    [held] = queue(log)
    assert (held.holder, held.expired) == ("first", False)
    assert claim(log, held, "second") is None


def test_a_lapsed_lease_is_taken_over_and_its_holder_fenced_out(log):
    enqueue_and_claim(log, "q", LAPSED)
    [lapsed] = queue(log)
    assert lapsed.expired
    assert claim(log, lapsed, "second") == 2
    assert not renew(log, "q", fence=1)
    assert renew(log, "q", fence=2)


def test_a_lease_that_was_renewed_since_it_was_seen_is_not_taken(log):
    fence = enqueue_and_claim(log, "q", LAPSED)
    [lapsed] = queue(log)
    assert renew(log, "q", fence)
    assert claim(log, lapsed, "second") is None
    assert queue(log)[0].expires > time.time()


def test_finishing_happens_once_and_fences_out_the_holder(log):
    fence = enqueue_and_claim(log, "q")
    assert finish(log, "q")
    assert not finish(log, "q")
    assert not renew(log, "q", fence)
    assert queue(log) == []


def test_acting_and_waiting_requests_take_no_place_in_the_queue(log):
    renew(log, "acting", enqueue_and_claim(log, "acting"), Stage.ACTING)
    enqueue_and_claim(log, "waiting")
    shelve(log, "waiting")
    enqueue(log, "new")
    assert names(log.queue("job", batch=False, limit=1)) == ["new"]
    assert names(log.aside("job")) == ["acting"]
    assert log.under_way() == ["acting", "waiting"]


def test_shelving_fences_out_the_holder(log):
    fence = enqueue_and_claim(log, "q")
    shelve(log, "q")
    assert not renew(log, "q", fence)


def test_a_shelved_request_is_free_when_its_wait_is_over(log):
    enqueue_and_claim(log, "q")
    shelve(log, "q", LAPSED)
    [ticket] = log.aside("job")
    assert (ticket.stage, ticket.expired) == (Stage.WAITING, True)


def test_a_shelved_request_can_be_claimed_once_it_is_woken(log):
    enqueue_and_claim(log, "q")
    shelve(log, "q")
    assert wake(log, "q")
    [ticket] = log.aside("job")
    assert claim(log, ticket, "second") == 3


def test_waking_leaves_a_held_request_with_its_holder(log):
    fence = enqueue_and_claim(log, "q")
    renew(log, "q", fence, Stage.ACTING)
    assert wake(log, "q")
    assert not log.aside("job")[0].expired
    assert renew(log, "q", fence)


def test_a_finished_request_cannot_be_woken(log):
    assert not wake(log, "q")


def test_finished_requests_do_not_count_in_the_size_of_the_queue(log):
    enqueue(log, "a", "b", "c")
    finish(log, "b")
    assert [log.holds_over(most) for most in (1, 2, 3)] == [True, False, False]
    assert log.queued(["a", "b"]) == {"a": Stage.OPEN}


# Files

SCAN = b"%PDF-\0\xff" * 1000
SCAN_HASH = r.file_hash(SCAN)
PAGE_1 = ReadingKey(SCAN_HASH, SCAN_HASH, 1, "ocr 1")


def submit_file(log, request, data=SCAN):
    return append_record(log, r.INPUT, r.Submitted("total?", "job", data=data), request).record


def prune(log, request):
    with log.transaction() as transaction:
        transaction.prune(request)
        transaction.append(Entry(r.INPUT, r.Pruned(r.Submitted("", "job", pruned="hash")), request))


def keep_reading(log, key, body):
    with log.transaction() as transaction:
        transaction.begin_reading(key, "holder", 60)
        transaction.keep_reading(key, body)


def stored_files(log):
    return [file_hash for (file_hash,) in log.query("SELECT hash FROM files")]


def test_a_row_names_its_file_and_does_not_hold_it(log):
    submit_file(log, "q")
    [row] = log.read(r.INPUT)
    assert (row.record.file.hash, row.record.file.size) == (SCAN_HASH, 7000)
    assert log.file(SCAN_HASH) == SCAN
    assert log.query("SELECT count(*) FROM rows WHERE length(body) > 300") == [(0,)]


def test_storing_a_file_leaves_the_hash_of_the_input_as_it_was(log):
    assert submit_file(log, "q").content == hashlib.sha256(b"total?\0" + SCAN).hexdigest()


def test_a_file_that_is_given_twice_is_stored_once(log):
    submit_file(log, "first")
    submit_file(log, "second")
    assert stored_files(log) == [SCAN_HASH]


def test_a_file_is_not_stored_if_its_row_is_not(log):
    with pytest.raises(KeyError), log.transaction() as transaction:
        transaction.append(Entry(r.INPUT, r.Submitted("", "job", data=SCAN), "q"))
        raise KeyError
    assert stored_files(log) == []


def test_a_file_and_its_readings_go_with_the_last_request_that_names_it(log):
    first = submit_file(log, "first")
    submit_file(log, "retry", first.file)
    submit_file(log, "other", b"another")
    keep_reading(log, PAGE_1, b"words")

    prune(log, "first")
    assert (log.file(SCAN_HASH), log.reading(PAGE_1)) == (SCAN, b"words")
    prune(log, "retry")
    assert (stored_files(log), log.reading(PAGE_1)) == ([r.file_hash(b"another")], None)
    assert log.verify(r.INPUT) is None


def test_a_row_cannot_name_a_file_that_was_pruned(log):
    first = submit_file(log, "first")
    prune(log, "first")
    with pytest.raises(InputError, match="no longer in the log"):
        submit_file(log, "retry", first.file)
    assert log.about(["retry"]) == []


def test_a_reading_that_ends_after_its_file_was_pruned_is_not_kept(log):
    submit_file(log, "q")
    prune(log, "q")
    keep_reading(log, PAGE_1, b"words")
    assert log.query("SELECT count(*) FROM readings") == [(0,)]


def test_only_its_holder_ends_a_turn_to_read(log):
    submit_file(log, "q")
    with log.transaction() as transaction:
        transaction.begin_reading(PAGE_1, "holder", 60)
        transaction.renew_reading(PAGE_1, "another", LAPSED)
    assert (log.is_being_read(PAGE_1), log.reading(PAGE_1)) == (True, None)
    with log.transaction() as transaction:
        transaction.renew_reading(PAGE_1, "holder", LAPSED)
    assert not log.is_being_read(PAGE_1)


def test_a_dump_has_the_files_their_readings_and_who_names_them(log, tmp_path):
    submit_file(log, "q")
    keep_reading(log, PAGE_1, b"words")
    with closing(SqliteLog(tmp_path / "copy.db")) as copy:
        with copy.transaction() as transaction:
            for page in log.dump():
                transaction.load(page)
        assert (copy.file(SCAN_HASH), copy.reading(PAGE_1)) == (SCAN, b"words")
        prune(copy, "q")
        assert stored_files(copy) == []


# Upkeep


def test_pruning_removes_bodies_and_keeps_the_chain(log):
    append_record(log, "a", r.Submitted("secret", "job"), "q")
    append(log, "a", "secret", request="q")
    assert log.prunable(before=time.time() + 60, after="", limit=5) == ["q"]

    remains = r.Submitted("", "job", pruned="hash")
    with log.transaction() as transaction:
        transaction.prune("q")
        transaction.append(Entry("a", r.Pruned(remains), "q"))

    records = [row.record for row in log.read("a")]
    assert records == [remains, r.Gone("percept"), r.Pruned(remains)]
    assert log.verify("a") is None
    assert log.prunable(before=time.time() + 60, after="", limit=5) == []


def test_a_dump_loads_into_an_equal_log(log, tmp_path):
    rows = append(log, "a", "1", "2")
    enqueue_and_claim(log, "q")
    with log.transaction() as transaction:
        transaction.advance("me", "a", 0, 1)

    with closing(SqliteLog(tmp_path / "copy.db")) as copy:
        with copy.transaction() as transaction:
            for page in log.dump():
                transaction.load(page)
        assert copy.read("a") == rows
        assert copy.heads() == {"a": 2}
        assert copy.cursors("me") == {"a": 1}
        assert queue(copy) == queue(log)
