"""`eval` on real processes, and what `stats` and `replay` then say of its log."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.command_line import run, run_json
from tests.intake import parse_lines
from tests.world import drafter

VOICES = (drafter("mine:say"), drafter("mine:echo"), drafter("mine:parity"))
PARITY = "def parity(percept, context): return 4 if int(percept.text) % 2 else percept.text"


class Reports(NamedTuple):
    first: dict
    second: str


@pytest.fixture(scope="module", autouse=True)
def reports(module_world):
    """What `eval` says twice of ten rows, as JSON and then as text.

    The echo is always right. The other two voices are wrong together on odd numbers.
    """
    module_world.mine(PARITY)
    module_world.topology(*VOICES, "[limits]\nopen_rounds = 1")
    rows = [{"id": f"n{n}", "text": str(n), "expected": n} for n in range(11, 21)]
    module_world.write("rows.json", json.dumps(rows))
    with module_world.open():
        first = run_json("eval", "rows.json", "-o", "out.jsonl")
        return Reports(first, run("eval", "rows.json").stdout)


def test_the_decisions_are_scored(reports):
    report = reports.first
    assert (report["rows"], report["right"], report["accuracy"]) == (10, 9, 0.9)
    agreed = {"count": 6, "right": 5, "share": 0.6, "precision": 0.8333}
    assert report["outcomes"]["agreed"] == agreed


def test_each_voice_the_majority_and_the_ceiling_are_scored(reports):
    report = reports.first
    assert [voice["right"] for voice in report["voices"].values()] == [0, 10, 5]
    assert (report["majority"]["right"], report["ceiling"]["right"]) == (5, 10)


def test_each_row_has_its_line():
    assert len(parse_lines(Path("out.jsonl").read_text())) == 10


def test_a_label_is_recorded_only_after_its_row_is_decided(module_world):
    decided_at = {row.request: row.at for row in module_world.rows("action.", "decided")}
    labels = module_world.rows("input", "feedback")
    assert [label.at > decided_at[label.request] for label in labels] == [True] * 10


def test_a_second_eval_scores_the_same_and_writes_nothing(reports, module_world):
    assert "Decided in an earlier run: 10 rows" in reports.second
    assert "90.0%" in reports.second
    assert len(module_world.rows("input")) == 20


def test_stats_says_what_each_voice_earned_and_changed():
    figures = [
        (voice["hit_rate"], voice["changed_answer"], voice["changed_outcome"])
        for voice in run_json("stats")
    ]
    assert figures == [(0, 1, 0), (1, 5, 4), (0.5, 0, 6)]
    assert "100.0%" in run("stats").stdout


def test_a_replay_of_the_same_topology_changes_nothing():
    replayed = run_json("replay", "-t", "multidraft.toml")
    assert (replayed["requests"], replayed["changes"]) == (10, [])
    assert replayed["after"] == replayed["before"]


def test_a_replay_lists_what_a_new_check_would_change(module_world):
    checked = module_world.topology(*VOICES, '[[check]]\nuse = "in_source"', name="checked.toml")
    replayed = run_json("replay", "-t", checked)
    first = replayed["changes"][0]
    assert first["before"] == {"state": "done", "outcome": "agreed", "answer": 4}
    assert first["after"]["answer"] == "11"
    assert (len(replayed["changes"]), replayed["after"]["right"]) == (5, 10)


def test_a_replay_of_a_new_voice_calls_no_model_and_writes_nothing(module_world, module_ollama):
    before = module_world.rows("")
    other = module_world.write("other.toml", drafter("direct") + drafter("mine:say", id="renamed"))
    done = run("replay", "-t", other)
    assert "reason_plan_1 lacks a stored draft in 10 requests" in done.stderr
    assert "After: 0 of 10 labelled are right" in done.stdout
    assert (module_world.rows(""), module_ollama.calls, module_world.processes()) == (
        before,
        [],
        [],
    )
