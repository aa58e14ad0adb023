"""What is beyond a limit is refused before anything is stored, and the WAL stays small."""

from contextlib import closing, contextmanager

import pytest

import multidraft
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from tests.plans import plan, sums
from tests.world import drafter

pytestmark = pytest.mark.slow

ENDLESS_READER = """
from multidraft.base.home import Home
from multidraft.log import open_log

log = open_log(Home.find())
print("reading", flush=True)
while True:
    log.tail("t", 200)
"""


def nested(depth):
    value = 1
    for _ in range(depth):
        value = [value]
    return value


@pytest.fixture(scope="module")
def mind(module_world):
    limits = "[limits]\nbacklog = 2\nplan_steps = 2"
    module_world.topology(drafter("mine:gated"), "[[representation]]", limits)
    with module_world.open() as mind:
        yield mind


@contextmanager
def refused(world, message, error=multidraft.InputError):
    """Expects the error, with nothing stored."""
    rows_before = world.rows("input")
    with pytest.raises(error, match=message):
        yield
    assert world.rows("input") == rows_before


def test_a_plan_with_too_many_steps_is_refused(module_world, mind):
    with refused(module_world, "over the limit of 2"):
        mind.run(plan(sums("a", "1"), sums("b", "1"), sums("c", "1")))


def test_a_value_that_is_nested_too_deeply_is_refused(module_world, mind):
    with refused(module_world, "64 levels"):
        mind.run(plan(sums("a", "1"), answer=nested(70)))


def test_a_huge_fact_is_refused(module_world, mind):
    with refused(module_world, "over the limit"):
        mind.tell("big", "a" * 2_000_000)


def test_a_full_backlog_refuses_until_a_request_has_left_it(module_world, mind):
    mind.submit("a")
    second = mind.submit("b")
    with refused(module_world, r"raise \[limits\] backlog", multidraft.Error):
        mind.submit("c")
    mind.cancel(second)
    mind.submit("c")


def test_the_wal_stays_under_32_mb_though_readers_never_pause(world):
    world.write("endless_reader.py", ENDLESS_READER)
    wal = world.home.path / "log.db-wal"
    largest = 0
    with closing(open_log(world.home)) as log:
        readers = [world.start("endless_reader") for _ in range(2)]
        assert [reader.stdout.readline() for reader in readers] == ["reading\n"] * 2
        for number in range(10_000):  # at three pages or more each, that is over 120 MB
            with log.transaction() as transaction:
                transaction.append(Entry("t", r.Perceived("x" * 100), f"{number:x}"))
            largest = max(largest, wal.stat().st_size)
    assert [reader.poll() for reader in readers] == [None, None]
    assert largest < 32 * 2**20
