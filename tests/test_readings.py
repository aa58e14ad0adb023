"""No page is read twice in the same way. CI runs this on both stores."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from multidraft.base.errors import Halted
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, open_log, readings
from multidraft.log.base import ReadingKey
from multidraft.log.readings import Readings
from tests.stored_files import edit

SCAN = b"a scan"
SCAN_HASH = r.file_hash(SCAN)
PAGE_1 = ReadingKey(SCAN_HASH, SCAN_HASH, 1, "ocr")


@pytest.fixture
def open_again(tmp_path, store):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_log(Home(tmp_path))))


@pytest.fixture
def log(open_again):
    log = open_again()
    with log.transaction() as transaction:
        transaction.append(Entry(r.INPUT, r.Submitted("", "job", data=SCAN), "request"))
    return log


def once(log, read, page=1, method="ocr", data=SCAN, halt=None):
    return Readings(log, SCAN_HASH, halt or threading.Event(), data).once(page, method, read)


def never():
    raise AssertionError("the page was read again")


def hold_the_turn(log, seconds):
    with log.transaction() as transaction:
        transaction.begin_reading(PAGE_1, "another process", seconds)


@pytest.mark.parametrize("words", [b"words", b""], ids=["words", "a blank page"])
def test_a_page_that_one_process_has_read_is_not_read_by_the_next(log, open_again, words):
    assert once(log, lambda: words) == words
    assert once(open_again(), never) == words


@pytest.mark.parametrize("other", [{"page": 2}, {"method": "ocr 2"}, {"data": b"an attachment"}])
def test_another_page_method_or_attachment_is_another_reading(log, other):
    once(log, lambda: b"first")
    assert once(log, lambda: b"second", **other) == b"second"
    assert once(log, never) == b"first"


def test_of_many_who_want_a_page_at_once_one_reads_it(log, open_again):
    logs = [open_again() for _ in range(4)]
    together = threading.Barrier(len(logs))
    reads = []

    def read():
        reads.append(1)
        return b"words"

    def want(own_log):
        together.wait()
        return [once(own_log, read, page) for page in range(20)]

    with ThreadPoolExecutor(len(logs)) as pool:
        assert list(pool.map(want, logs)) == [[b"words"] * 20] * 4
    assert len(reads) == 20


def test_a_slow_reader_keeps_its_turn_beyond_one_lease(log, monkeypatch):
    monkeypatch.setattr(readings, "LEASE_SECONDS", 0.8)
    with ThreadPoolExecutor(1) as pool:
        waiters = []

        def read_slowly():
            waiters.append(pool.submit(once, log, never))
            threading.Event().wait(1.2)
            return b"words"

        once(log, read_slowly)
        assert waiters[0].result() == b"words"


def test_the_turn_of_a_reader_that_died_passes_on(log):
    hold_the_turn(log, seconds=0.1)
    assert once(log, lambda: b"words") == b"words"


def test_the_wait_ends_with_the_round(log):
    hold_the_turn(log, seconds=60)
    halt = threading.Event()
    halt.set()
    with pytest.raises(Halted):
        once(log, never, halt=halt)


def test_a_failure_is_not_kept_and_frees_the_turn(log):
    with pytest.raises(ZeroDivisionError):
        once(log, lambda: 1 / 0)
    assert not log.is_being_read(PAGE_1)
    assert once(log, lambda: b"words") == b"words"


def test_a_reading_that_was_changed_is_read_again(log):
    once(log, lambda: b"total 15")
    edit(log, "UPDATE readings SET body = ?", b"total 75")
    assert once(log, lambda: b"total 15") == b"total 15"
    assert once(log, never) == b"total 15"
