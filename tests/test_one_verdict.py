"""Every command gives the same verdict on an answer (rule 22)."""

import json

from tests.command_line import run, run_json
from tests.world import drafter


def test_batch_and_eval_give_one_verdict_under_a_least_confidence(world):
    world.topology("[decide]\nmin_confidence = 0.9", drafter("mine:say"), drafter("mine:echo"))
    world.write("rows.jsonl", json.dumps({"id": "a", "text": "4", "expected": 4}))
    with world.open():
        line = json.loads(run("batch", "rows.jsonl").stdout)
        report = run_json("eval", "rows.jsonl")
    assert (line["outcome"], line["status"]) == ("agreed", "to review")
    assert report["outcomes"]["agreed"]["count"] == 1
    assert report["accepted"]["count"] == 0
