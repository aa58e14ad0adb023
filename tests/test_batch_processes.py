"""Batches against the real processes of a topology."""

import json
import os
import shutil
import signal
from pathlib import Path

from tests.command_line import refusal, run
from tests.intake import exported, parse_lines, pick, write_files, write_rows
from tests.world import drafter, until

SIX_ROWS = dict.fromkeys("abcdef", "q")
PEEK = """
def peek(percept, context):
    stored = subprocess.run(["grep", "-rq", "SECRET", ".multidraft"]).returncode == 0
    return stored or "SECRET" in repr([percept, vars(context)])
"""


def test_a_batch_that_was_killed_goes_on_and_doubles_nothing(world):
    world.topology(drafter("mine:gated", on="row 80"))
    texts = [f"row {number}" for number in range(200)]
    world.write("rows.csv", "\n".join(["text", *texts]))
    world.start("multidraft", "batch", "rows.csv", "-o", "out.jsonl")
    world.reached()
    world.kill_everything()
    world.let_go()
    run("batch", "rows.csv", "-o", "out.jsonl")
    assert pick(parse_lines(Path("out.jsonl").read_text()), "answer") == [(4,)] * 200
    assert [row.record.text for row in world.rows("input", "submitted")] == texts


def test_a_batch_pauses_while_the_model_is_out_of_reach(world, ollama):
    world.topology('model = "tiny"', drafter("direct"), drafter("mine:say"))
    ollama.stop()
    batch = world.start("multidraft", "batch", write_rows(**SIX_ROWS))
    assert batch.stderr.readline().startswith("paused: Ollama does not answer")
    assert world.rows("action.", "reply") == []
    ollama.start()
    assert pick(parse_lines(batch.stdout.read()), "outcome") == [("agreed",)] * 6


def test_a_model_that_the_server_lacks_is_refused_and_not_waited_for(world):
    world.topology('model = "nope"', drafter("direct"))
    assert 'no model "nope"' in refusal("batch", write_rows(a="q"), code=1)


def test_an_ask_goes_ahead_of_a_batch(world):
    world.topology(drafter("mine:gated"), "[limits]\nopen_rounds = 2")
    with world.open() as mind:
        batch = world.start("multidraft", "batch", write_rows(**SIX_ROWS))
        world.reached()
        ticket = mind.submit("urgent")
        until(lambda: len(world.rows("action.", "opened")) == 3)
        world.let_go()
        assert batch.wait() == 0
    assert world.rows("candidate.")[2].request == ticket


def test_watching_takes_new_and_changed_files_once(world):
    def next_result():
        result = json.loads(batch.stdout.readline())
        return result["id"], result["answer"]

    def arrive(name, text):
        """A file that has been whole for long, so that the watcher need not wait."""
        os.utime(world.write("arriving", text), (0, len(text)))
        os.replace("arriving", f"in/{name}")

    world.topology(drafter("mine:echo"))
    write_files("in", a="first")
    batch = world.start("multidraft", "batch", "in", "--watch")
    assert next_result() == ("a.txt", "first")
    arrive("b.txt.crdownload", "sec")
    arrive("c.txt", "second")
    assert next_result() == ("c.txt", "second")
    arrive("a.txt", "third")
    assert next_result() == ("a.txt", "third")
    batch.send_signal(signal.SIGINT)
    assert batch.wait() == 0
    assert batch.stdout.read() == ""


def test_a_renamed_job_folder_goes_on_as_the_same_job(world):
    world.write("bills/multidraft.toml", '[decide]\nkey = "keys:folded"\n' + drafter("mine:echo"))
    world.write("bills/keys.py", "def folded(answer): return answer.lower()")
    shutil.copy("mine.py", "bills")
    os.chdir("bills")
    run("batch", write_files("inbox", gas="two", rent="one"))
    os.chdir(shutil.move(world.path / "bills", world.path / "paid"))
    run("batch", write_files("inbox", gas="three"))
    run("feedback", "rent.txt", "ONE")
    rows = exported(flags=["-t", "multidraft.toml"])
    assert rows == [("gas.txt", "to review", "three"), ("rent.txt", "confirmed", "ONE")]


def test_no_reader_drafter_or_check_can_find_a_label(world):
    world.mine(PEEK)
    world.topology(drafter("mine:peek"))
    world.write("rows.jsonl", '{"text": "q", "expected": "SECRET"}')
    run("eval", "rows.jsonl", "-o", "out.jsonl")
    assert parse_lines(Path("out.jsonl").read_text())[0]["answer"] is False
