"""Tiers, early settling, redrafts, weights and shortfalls, from the input to the result."""

import json

import pytest

from tests.command_line import run, run_json
from tests.fake_ollama import Reply, said
from tests.pipeline import Pipeline, ask_once
from tests.world import drafter, until

PROOF = '[[check]]\nuse = "mine:is_four"\nproves = true'
SETTLE_EARLY = '[decide]\nsettle = "early"'
TWO_FIELDS = """
def fields(percept, context, a, b):
    return {"a": a, "b": b}

def only_a(answer):
    return answer["a"]
"""
OVERLAPPING_DRAFTERS = [
    drafter("mine:fields", a=1, b=1),
    drafter("mine:fields", a=1, b=2),
    drafter("mine:fields", a=2, b=2),
]


def states(result):
    return [draft.state for draft in result.drafts]


def test_a_missed_quorum_shows_in_every_interface(world):
    world.topology(
        drafter("mine:say", tag="a"),
        drafter("mine:say", tag="b"),
        drafter("mine:boom"),
        "[decide]\nquorum = 3",
    )
    shortfall = "2 voices gave this answer, and the quorum is 3; reason_plan_3 failed"
    rows = world.write("rows.csv", "text\nq\n")
    with world.open() as mind:
        asked = run("ask", "q", "--require", "agreed", code=3)
        (listed,) = run_json("list")
        result = mind.result(listed["request"])
        batched = json.loads(run("batch", rows, "--require", "agreed", code=3).stdout)

    assert asked.stdout == "4\n"
    assert f"unconfirmed: {shortfall}" in asked.stderr
    assert listed["outcome"] == result.outcome == batched["outcome"] == "unconfirmed"
    assert result.reason == batched["reason"] == shortfall
    assert shortfall in run("explain", result.request).stdout
    assert run("export").stdout.count('"to review",4,"unconfirmed"') == 2
    assert "the quorum is 3" in world.run("review", input="q\n", env=world.wide).stderr


def test_voices_that_miss_the_deadline_fail_and_are_named_in_the_reason(world):
    world.topology(drafter("mine:say"), drafter("mine:gated"), "[decide]\ndeadline = 2")
    with world.open() as mind:
        result = mind.ask("q")
    assert (result.outcome, states(result)) == ("unconfirmed", ["drafted", "failed"])
    assert result.reason.endswith("; reason_plan_2 failed")


def test_a_proof_settles_early_and_the_slow_draft_is_cancelled(world, ollama):
    ollama.play(Reply(endless=True))
    world.topology(drafter("direct"), drafter("mine:gated"), PROOF, SETTLE_EARLY)
    with world.open() as mind:
        ticket = mind.submit("q")
        until(lambda: ollama.calls)
        world.let_go()
        result = mind.result(ticket, timeout=20)
        until(lambda: ollama.hang_ups)
    assert (result.outcome, states(result)) == ("verified", ["cancelled", "drafted"])


def test_early_settling_waits_while_the_rest_could_change_the_result(world):
    world.topology(
        drafter("mine:say", tag="a"),
        drafter("mine:say", tag="b"),
        drafter("mine:gated", gate="third"),
        drafter("mine:gated", gate="fourth"),
        SETTLE_EARLY,
    )
    with world.open() as mind:
        ticket = mind.submit("q")
        until(lambda: len(world.rows("action.", "judged")) == 2)
        world.let_go("third")
        assert states(mind.result(ticket)) == ["drafted", "drafted", "drafted", "cancelled"]


@pytest.mark.parametrize(
    ("text", "require", "state_of_the_higher_tier"),
    [
        pytest.param("4", None, "skipped", id="the first tier agrees"),
        pytest.param("5", None, "drafted", id="the first tier disagrees"),
        pytest.param("4", "verified", "drafted", id="agreeing is not enough"),
    ],
)
def test_a_tier_drafts_only_if_the_one_below_did_not_settle_it(
    world, text, require, state_of_the_higher_tier
):
    world.topology(drafter("mine:echo"), drafter("mine:say"), drafter("mine:say", tag="b", tier=1))
    result = ask_once(world, text, require=require)
    assert result.outcome == "agreed"
    assert states(result) == ["drafted", "drafted", state_of_the_higher_tier]


@pytest.fixture
def redrafting(world):
    world.topology("[task]\nschema = {type = 'number'}", drafter("direct", redrafts=2), PROOF)
    with Pipeline(world) as pipeline:
        yield pipeline


def test_a_rejected_draft_is_drafted_again_with_the_reason(redrafting, ollama):
    ollama.script = lambda call: 4 if "not four" in said(call) else 5
    result = redrafting.ask()
    assert [(draft.attempt, draft.answer) for draft in result.drafts] == [(0, 5), (1, 4)]
    assert (result.outcome, result.winner) == ("verified", result.drafts[1].id)


def test_redrafting_stops_at_its_limit(redrafting, ollama):
    ollama.script = lambda call: 5
    result = redrafting.ask()
    assert (result.state, result.usage.model_calls) == ("failed", 3)
    assert "it is not four" in result.error


def test_one_whole_draft_wins_and_support_shows_for_each_field(world):
    world.mine(TWO_FIELDS)
    world.topology(*OVERLAPPING_DRAFTERS)
    result = ask_once(world)
    assert (result.outcome, result.answer) == ("disputed", {"a": 1, "b": 1})
    assert result.to_dict()["support"] == {
        "a": {"voices": 2, "of": 3, "others": [2], "score": None},
        "b": {"voices": 1, "of": 3, "others": [2], "score": None},
    }


def test_a_key_function_says_which_answers_agree(world):
    world.mine(TWO_FIELDS)
    world.topology(*OVERLAPPING_DRAFTERS, '[decide]\nkey = "mine:only_a"')
    assert ask_once(world).outcome == "agreed"


def test_weights_and_confidence_are_learned_and_outlive_a_restart(world):
    world.topology(drafter("mine:say"), drafter("mine:echo"))
    results = []
    with Pipeline(world) as pipeline:
        for number in range(10, 20):
            results.append(pipeline.ask(str(number)))
            run("feedback", results[-1].request, number)
    assert results[0].answer == 4
    assert [result.answer for result in results[1:]] == [str(number) for number in range(11, 20)]
    assert {result.confidence for result in results} == {None}

    with Pipeline(world) as pipeline:
        lenient = pipeline.ask("7", require="disputed", min_confidence=0.7)
        strict = pipeline.ask("7", require="disputed", min_confidence=0.99)
    assert (lenient.answer, lenient.confidence, lenient.accepted) == ("7", 0.769, True)
    assert strict.accepted is False
    assert "the confidence is 0.77, below 0.99" in run("explain", strict.request).stdout
