"""The steps of parallel_drafts.feature."""

import subprocess
import sys

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from multidraft.formats.records import writer_of
from tests.command_line import run
from tests.world import ROOT, drafter, until

scenarios("parallel_drafts.feature")


@given(
    parsers.parse(
        "a topology with {readers:d} Perception and {drafters:d} Reason/Plan instances, "
        "and Short Term"
    ),
    target_fixture="supervisor",
)
def spawn_topology(world, readers, drafters):
    file = world.topology(
        "[[perception]]\n" * readers,
        drafter("passthrough") * drafters,
        "[[short_term]]\nwindow = 2",
    )
    command = [sys.executable, ROOT / "scripts/spawn", file]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as supervisor:
        assert "is ready" in supervisor.stderr.readline()
        yield supervisor
        supervisor.terminate()


@pytest.fixture
def mind(world):
    with world.open() as mind:
        yield mind


@when(parsers.parse('"{text}" is sent to Perception {reader}'))
def send(mind, text, reader):
    mind.submit(text, to=reader)


@when("every request has finished", target_fixture="results")
def wait_for_every_request(world, mind):
    results = [mind.result(row.request) for row in world.rows("input")]
    until(lambda: all(has_caught_up(snapshot) for snapshot in mind.status()))
    return results


def has_caught_up(snapshot):
    return all(cursor["lag"] == 0 for cursor in snapshot["cursors"].values())


@then("the percepts are exactly")
def check_percepts(world, datatable):
    _header, *expected = datatable
    assert [[row.topic, row.record.raw] for row in world.rows("percept.")] == expected


@then("the candidates are exactly")
def check_candidates(world, datatable):
    _header, *expected = datatable
    rows = world.rows("candidate.")
    candidates = [[writer_of(row.topic), row.record.slot.source, row.record.value] for row in rows]
    assert sorted(candidates) == expected


@then(parsers.parse('Short Term holds exactly "{texts}"'))
def check_short_term(mind, texts):
    (snapshot,) = [snapshot for snapshot in mind.status() if snapshot["name"] == "short_term_1"]
    assert [turn["text"] for turn in snapshot["last"]["window"]] == texts.split(" | ")


@then(parsers.parse("Action has replied exactly {count:d} times"))
def check_replies(world, count):
    assert [row.record.state for row in world.rows("action.", "reply")] == ["done"] * count


@then(parsers.parse('the answer is "{text}"'))
def check_answer(results, text):
    assert [result.answer for result in results] == [text]


@when("the topology is told to quit", target_fixture="quit_message")
def quit_topology(world):
    return run("quit").stderr


@then(parsers.parse("all {count:d} components have quit cleanly, and no process is left"))
def check_all_have_quit(world, supervisor, quit_message, count):
    assert len(quit_message.split(", ")) == count
    assert supervisor.wait(5) == 0
    assert supervisor.stderr.read() == "job has stopped.\n"
    assert world.processes() == []
    outputs = [file.read_text() for file in (world.home.path / "output").iterdir()]
    assert outputs == [""] * count
