import subprocess
import sys

from pytest_bdd import given, parsers, scenarios, then, when

from multidraft.formats.records import writer_of
from tests.world import ROOT, drafter, until

scenarios("parallel_drafts.feature")


@given(
    parsers.parse(
        "a topology with {readers:d} Perception and {drafters:d} Reason/Plan instances, "
        "and Short Term"
    ),
    target_fixture="mind",
)
def topology(world, readers, drafters):
    window = "[[short_term]]\nwindow = 2"
    file = world.topology("[[perception]]\n" * readers, drafter("passthrough") * drafters, window)
    command = [sys.executable, ROOT / "scripts/spawn", file]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as world.supervisor:
        assert "is ready" in world.supervisor.stderr.readline()
        with world.open() as mind:
            yield mind
        world.supervisor.terminate()


@when(parsers.parse('"{text}" is sent to Perception {reader}'))
def send(mind, text, reader):
    mind.submit(text, to=reader)


@when("every request has finished", target_fixture="results")
def finish(world, mind):
    results = [mind.result(row.request) for row in world.rows("input")]
    until(lambda: not any(c["lag"] for each in mind.status() for c in each["cursors"].values()))
    return results


@then("the percepts are exactly")
def percepts(world, datatable):
    assert [[row.topic, row.record.raw] for row in world.rows("percept.")] == datatable[1:]


@then("the candidates are exactly")
def candidates(world, datatable):
    rows = world.rows("candidate.")
    found = [[writer_of(row.topic), row.record.slot.source, row.record.value] for row in rows]
    assert sorted(found) == datatable[1:]


@then(parsers.parse('Short Term holds exactly "{texts}"'))
def short_term(mind, texts):
    (snapshot,) = [each for each in mind.status() if each["name"] == "short_term_1"]
    assert " | ".join(item["text"] for item in snapshot["last"]["window"]) == texts


@then(parsers.parse("Action has replied exactly {count:d} times"))
def replies(world, count):
    assert [row.record.state for row in world.rows("action.", "reply")] == ["done"] * count


@then(parsers.parse('the answer is "{text}"'))
def answer(results, text):
    assert [result.answer for result in results] == [text]


@when("the topology is told to quit", target_fixture="stopped")
def told_to_quit(world):
    return world.run("quit").stderr


@then(parsers.parse("all {count:d} components have quit cleanly, and no process is left"))
def all_gone(world, stopped, count):
    assert len(stopped.split(", ")) == count
    assert world.supervisor.wait(5) == 0
    assert world.supervisor.stderr.read() == "job has stopped.\n"
    assert world.processes() == []
    assert [file.read_text() for file in (world.home.path / "output").iterdir()] == [""] * count
