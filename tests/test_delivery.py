"""`[deliver]`: each settled row is handed on once, and so is each later change to it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from multidraft.app import lint
from multidraft.topology import load
from tests import learning
from tests.command_line import refusal, run, run_json
from tests.intake import exported, write_rows
from tests.plans import appending, lines, tool, write
from tests.world import ROOT, drafter

pytestmark = pytest.mark.usefixtures("processes")

MINE = """
def word(percept, context, place):
    return percept.text.split()[place]

def send(line: str, idempotency_key: str):
    append(idempotency_key, "keys.txt")
    if pathlib.Path("down").exists():
        raise OSError("the receiver is down")
    return append(line)
"""
TWO_VOICES = drafter("mine:word", place=0) + drafter("mine:word", place=-1)
UNASKED = {"policy": "allow", "when_untrusted": "allow"}
LINE = "${row.event} ${row.id} ${row.answer}"


def job(world, *more, line=LINE, **keys):
    world.mine(MINE)
    write(world, appending("a", line, "send"))
    world.topology(TWO_VOICES, tool("mine:send", **keys), '[deliver]\nplan = "plan.json"', *more)


def questions():
    return run_json("questions")


def test_only_settled_rows_are_delivered_and_each_once(world, processes):
    job(world, **UNASKED)
    done = run("batch", write_rows(a="4 4", b="4 5"))
    assert done.stderr.endswith("Delivered: 1 row.\n")
    processes.restart()
    run("batch", "rows.jsonl", "--fresh")
    run("feedback", "a", "--right")
    run("deliver")
    assert lines(world) == ["settled a 4"]


def test_each_later_change_is_delivered_as_what_it_is(world):
    job(world, **UNASKED)
    run("batch", write_rows(a="4 4", b="4 5"))
    for change in (["b", "6"], ["a", "7"], ["a", "--wrong"], ["a", "--undo"], ["b", "--dismiss"]):
        assert "multidraft deliver" in run("feedback", *change).stderr
        run("deliver")
    assert lines(world) == [
        "settled a 4",
        "settled b 6",
        "corrected a 7",
        "withdrawn a null",
        "settled a 7",
        "withdrawn b null",
    ]


def test_a_row_whose_input_has_changed_is_delivered_as_corrected(world):
    job(world, **UNASKED)
    run("batch", write_rows(a="4 4"))
    run("batch", write_rows(a="5 5"))
    assert lines(world) == ["settled a 4", "corrected a 5"]


def test_nothing_is_delivered_again_when_the_index_is_lost_or_the_log_pruned(world, processes):
    job(world, **UNASKED)
    run("batch", write_rows(a="4 4"))
    processes.stop()
    run("prune", "--older-than", "0s")
    shutil.rmtree(world.home.path / "projections")
    processes.restart()
    run("deliver")
    run("feedback", "a", "5")
    run("deliver")
    assert lines(world) == ["settled a 4", "corrected a 5"]


def test_a_delivery_is_no_row_and_is_not_held_to_the_tasks_checks(world):
    job(world, '[task]\nschema.type = "number"\n[[check]]\nuse = "mine:is_four"', **UNASKED)
    run("batch", write_rows(a="4 4"))
    assert exported() == [("a", "accepted", 4)]
    delivery = run_json("list")[-1]
    assert (delivery["state"], delivery["answer"]) == ("done", "ok")
    assert "is a delivery" in refusal("feedback", delivery["request"], "4")
    assert "deliver --retry" in refusal("retry", delivery["request"])


def test_what_comes_from_a_row_is_untrusted_at_the_gate(world):
    job(world, policy="allow")
    run("batch", write_rows(a="4 4"), code=3)
    (question,) = questions()
    assert "it derives from the row a" in question["message"]
    assert lines(world) == []


def test_an_answer_that_is_corrected_while_it_waits_for_approval_is_never_delivered(world):
    job(world)
    run("batch", write_rows(a="4 4", b="4 4"), code=3)
    run("feedback", "a", "5")
    run("feedback", "b", "--wrong")
    run("deliver", code=3)
    (question,) = questions()
    run("respond", question["id"], "yes")
    run("deliver")
    assert lines(world) == ["settled a 5"]


def test_a_plan_that_cannot_tell_events_apart_leaves_a_correction_to_the_operator(world):
    job(world, line="${row.id} ${row.answer}", **UNASKED)
    assert "left to the operator" in lint.warnings(load(Path("multidraft.toml")))[0]
    run("batch", write_rows(a="4 4"))
    run("feedback", "a", "5")
    run("deliver", code=3)
    (question,) = questions()
    assert question["message"].startswith("a was delivered as 4, and is now 5.")
    assert lines(world) == ["a 4"]


def test_an_idempotent_call_that_fails_is_tried_again_with_the_same_key(world, monkeypatch):
    monkeypatch.setattr("multidraft.app.delivery.deliveries.FIRST_DELAY", 0)
    job(world, "retries = 2", idempotent=True, **UNASKED)
    world.write("down", "")
    done = run("batch", write_rows(a="4 4"), code=1)
    assert "the receiver is down" in done.stderr
    Path("down").unlink()
    assert run_json("deliver", "--retry") == {"delivered": 1, "waiting": 0, "due": 0, "failed": []}
    assert lines(world) == ["settled a 4"]
    keys = lines(world, "keys.txt")
    assert keys == [keys[0]] * 4


def test_any_other_call_that_failed_is_repeated_only_on_approval(world, monkeypatch):
    monkeypatch.setattr("multidraft.app.delivery.deliveries.FIRST_DELAY", 0)
    job(world, **UNASKED)
    world.write("down", "")
    run("batch", write_rows(a="4 4"), code=1)
    run("prune", "--older-than", "0s")
    run("deliver", "--retry", code=3)
    assert "has made this very call before" in questions()[0]["message"]
    assert len(lines(world, "keys.txt")) == 1


def test_a_receiver_that_is_down_is_not_flooded(world, monkeypatch):
    monkeypatch.setattr("multidraft.app.delivery.deliveries.MOST_OPEN", 2)
    monkeypatch.setattr("multidraft.app.delivery.deliveries.FIRST_DELAY", 1000)
    job(world, idempotent=True, **UNASKED)
    world.write("down", "")
    done = run("batch", write_rows(a="4 4", b="4 4", c="4 4"), code=1)
    assert "2 failed, for `multidraft deliver --retry`; 1 behind those." in done.stderr


def test_an_acceptance_that_a_new_bound_withdraws_is_delivered_as_withdrawn(world):
    job(world, **UNASKED)
    run("batch", write_rows(a="4 4"))
    job(world, "[accept]\nmax_error = 0.05", **UNASKED)
    run("deliver")
    assert lines(world) == ["settled a 4", "withdrawn a null"]


def test_rows_that_an_audit_accepts_are_delivered(world):
    write(world, appending("a", "${row.event} ${row.id}", "note"))
    command = ["sh", "-c", 'echo "$1" >> out.txt', "--", "{line}"]
    note = tool(name="note", command=command, **UNASKED)
    world.mine(MINE)
    world.topology(TWO_VOICES, note, '[deliver]\nplan = "plan.json"\n[accept]\nmax_error = 0.3')
    rows = [{"id": f"r{n}", "text": f"{n} {n}", "expected": str(n)} for n in range(30)]
    learning.batch(rows)
    assert lines(world) == []
    assert len(learning.review_to_the_end(rows, 5)) < 30
    run("deliver")
    assert sorted(lines(world)) == sorted(f"settled r{n}" for n in range(30))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("${row.anwser}", 'a row has no "anwser"'),
        ("${row.answer.totl}", 'the answer has no field "totl"'),
        ("${invoice}", 'refers to "invoice"'),
    ],
)
def test_a_mistake_in_the_plan_is_found_before_any_row(world, line, cause):
    job(world, '[task.schema]\nproperties.total.type = "number"', line=line)
    (mistake,) = lint.mistakes(load(Path("multidraft.toml")))
    assert mistake.startswith("[deliver] plan.json:")
    assert cause in mistake


def example(world, name):
    shutil.copytree(ROOT / "examples/delivery", world.path, dirs_exist_ok=True)
    shutil.copy(name, "multidraft.toml")


def filed(folder):
    """Without the keys in their names."""
    return sorted(re.sub(r"[0-9a-f]{16}.", "", str(file)) for file in Path(folder).rglob("*.txt"))


def test_the_filing_example_keeps_a_copy_of_each_settled_invoice(world):
    example(world, "filing.toml")
    world.write("inbox/twin/0221.txt", Path("inbox/0221.txt").read_text())
    run("batch", "inbox")
    run("feedback", "0117.txt", "--set", "supplier=../Zed/Co")
    run("feedback", "0203.txt", "--wrong")
    run("feedback", "twin/0221.txt", "--dismiss")
    run("deliver")
    assert filed("filed") == ["filed/-Zed-Co/2024/0117.txt", "filed/Acme Tools/2024/0221.txt"]
    assert filed("taken-out") == ["taken-out/0117.txt", "taken-out/0203.txt", "taken-out/0221.txt"]


def test_a_file_that_has_moved_is_named_as_the_cause(world):
    example(world, "filing.toml")
    run("batch", "inbox")
    Path("inbox").rename("done")
    run("feedback", "0117.txt", "--set", "supplier=Zed")
    assert "If it has moved, batch it again" in run("deliver", code=1).stderr
    run("batch", "done", code=1)
    run("deliver", "--retry")
    assert "filed/Zed/2024/0117.txt" in filed("filed")


def test_a_change_of_the_other_columns_is_delivered_but_their_pruning_is_not(world):
    job(world, line="${row.event} ${row.columns}", **UNASKED)
    for order in "12":
        run("batch", world.write("rows.csv", f"id,text,order\na,4 4,{order}\n"))
    run("prune", "--older-than", "0s")
    run("deliver")
    assert lines(world) == ['settled {"order": "1"}', 'corrected {"order": "2"}']


def test_the_webhook_example_posts_each_change(world, monkeypatch):
    example(world, "webhook.toml")
    command = [sys.executable, "receiver.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as receiver:
        try:
            monkeypatch.setenv("WEBHOOK", receiver.stdout.readline().strip())
            run("batch", "inbox")
            run("feedback", "0117.txt", "--set", "total=12")
            run("deliver")
        finally:
            receiver.kill()
        posted = [json.loads(line) for line in receiver.stdout]
    assert [change["event"] for change in posted] == ["settled"] * 3 + ["corrected"]
    assert posted[-1]["answer"] == {"supplier": "Acme Tools", "date": "2024-01-17", "total": 12}


def test_columns_that_are_pruned_are_unknown_to_a_correction_and_are_sent_once_back(world):
    job(world, line="${row.event} ${row.id} ${row.columns}", **UNASKED)
    rows = world.write("rows.jsonl", '{"id": "a", "text": "4 4", "order": "1"}\n')
    run("batch", rows)
    run("batch", write_rows("bare.jsonl", b="4 4"))
    run("prune", "--older-than", "0s")
    for row in "ab":
        run("feedback", row, "5")
        run("deliver")
    run("batch", rows)
    assert lines(world)[2:] == [
        "corrected a null",
        "corrected b {}",
        'corrected a {"order": "1"}',
    ]


def test_a_row_whose_delivery_has_failed_keeps_its_columns_through_prune(world):
    job(world, line="${row.columns}", **UNASKED)
    world.write("down", "")
    run("batch", world.write("rows.csv", "id,text,order\na,4 4,1\n"), code=1)
    run("prune", "--older-than", "0s")
    assert exported("columns") == [({"order": "1"},)]


def test_the_reminder_names_a_topology_that_is_not_the_default(world):
    example(world, "filing.toml")
    run("batch", "inbox")
    Path("multidraft.toml").unlink()
    assert "multidraft deliver -t filing.toml" in run("feedback", "0117.txt", "--wrong").stderr
