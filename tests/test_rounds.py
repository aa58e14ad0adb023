"""Tiers, early settling, redrafts and shortfalls, with real processes."""

import json

from tests.fake_ollama import Reply, said
from tests.world import drafter, until

PROOF = '[[check]]\nuse = "mine:is_four"\nproves = true'


def states(result):
    return [draft["state"] for draft in result["drafts"]]


def test_case_11_a_missed_quorum_shows_in_every_interface(world):
    world.topology(
        *(drafter(f"mine:{name}", value=v) for name in ("say", "gated") for v in (4, "4")),
        "[decide]\nquorum = 3\ndeadline = 2",
    )
    shortfall = (
        "2 voices gave this answer, and the quorum is 3; reason_plan_3, reason_plan_4 failed"
    )
    rows = world.write("rows.csv", "text\nq\n")
    with world.open() as mind:
        asked = world.run("ask", "q", "--require", "agreed", code=3)
        assert asked.stdout == "4\n" and f"unconfirmed: {shortfall}" in asked.stderr
        (listed,) = world.json("list")
        result = mind.result(listed["request"])
        batched = json.loads(world.run("batch", rows, "--require", "agreed", code=3).stdout)
    assert {each["outcome"] for each in (listed, result, batched)} == {"unconfirmed"}
    assert result.reason == batched["reason"] == shortfall
    assert states(result) == ["drafted", "drafted", "failed", "failed"]
    assert shortfall in world.run("explain", result.request).stdout
    assert world.run("export").stdout.count('"to review",4,"unconfirmed"') == 2
    assert "the quorum is 3" in world.run("review", input="q\n", env=world.wide).stderr


def test_case_12_a_proof_settles_early_and_the_slow_draft_is_cancelled(world, ollama):
    ollama.play(Reply(endless=True))
    world.topology(drafter("direct"), drafter("mine:gated"), PROOF, '[decide]\nsettle = "early"')
    with world.open() as mind:
        ticket = mind.submit("q")
        until(lambda: ollama.calls)
        world.let_go()
        result = mind.result(ticket, timeout=20)
        until(lambda: ollama.hang_ups)
    assert (result.outcome, states(result)) == ("verified", ["cancelled", "drafted"])


def test_early_settling_waits_while_the_rest_could_change_the_result(world):
    world.topology(
        *(drafter("mine:say", tag=tag) for tag in "ab"),
        *(drafter("mine:gated", gate=gate) for gate in "cd"),
        '[decide]\nsettle = "early"',
    )
    with world.open() as mind:
        ticket = mind.submit("q")
        until(lambda: len(world.rows("action.", "judged")) == 2)
        world.let_go("c")
        assert states(mind.result(ticket)) == ["drafted"] * 3 + ["cancelled"]


def test_a_tier_drafts_only_if_the_one_below_did_not_settle_it(world):
    world.topology(drafter("mine:echo"), drafter("mine:say"), drafter("mine:say", tag="b", tier=1))
    with world.open() as mind:
        easy, hard = mind.ask("4"), mind.ask("5")
        insisting = mind.ask("4", require="verified")
    assert (easy.outcome, states(easy)) == ("agreed", ["drafted", "drafted", "skipped"])
    assert (hard.outcome, hard.answer, states(hard)) == ("agreed", 4, ["drafted"] * 3)
    assert states(insisting) == ["drafted"] * 3


def test_a_rejected_draft_is_drafted_again_with_the_reason_a_bounded_number_of_times(world, ollama):
    ollama.script = lambda call: 4 if "not four" in said(call) and "learns" in said(call) else 5
    world.topology("[task]\nschema = {type = 'number'}", drafter("direct", redrafts=2), PROOF)
    with world.open() as mind:
        learns, stubborn = mind.ask("learns"), mind.ask("stubborn")
    assert [(d.attempt, d.answer) for d in learns.drafts] == [(0, 5), (1, 4)]
    assert (learns.outcome, learns.winner) == ("verified", learns.drafts[1].id)
    assert (stubborn.state, stubborn.usage.model_calls) == ("failed", 3)
    assert "it is not four" in stubborn.error


def test_one_whole_draft_wins_and_support_shows_for_each_field(world):
    world.mine(
        """
        def fields(percept, context, a, b): return {"a": a, "b": b}
        def only_a(answer): return answer["a"]
        """
    )
    voices = [drafter("mine:fields", a=a, b=b) for a, b in ((1, 1), (1, 2), (2, 2))]
    world.topology(*voices)
    result = world.json("ask", "q")
    assert (result["outcome"], result["answer"]) == ("disputed", {"a": 1, "b": 1})
    assert result["support"] == {
        "a": {"voices": 2, "of": 3, "others": [2]},
        "b": {"voices": 1, "of": 3, "others": [2]},
    }
    world.topology(*voices, '[decide]\nkey = "mine:only_a"')
    assert world.json("ask", "q")["outcome"] == "agreed"


def test_weights_and_confidence_are_learned_and_outlive_a_restart(world):
    world.topology(drafter("mine:say"), drafter("mine:echo"))
    with world.open() as mind:
        for n in range(10, 20):
            result = mind.ask(str(n))
            assert (result.answer, result.confidence) == (4 if n == 10 else str(n), None)
            mind.feedback(result.request, n)
    with world.open():
        result = world.json("ask", "7", "--min-confidence", "0.7")
        assert (result["answer"], result["confidence"]) == ("7", 0.769)
        told = world.run("ask", "7", "--min-confidence", "0.99", code=3).stderr
    assert "the confidence is 0.77, below 0.99" in told
