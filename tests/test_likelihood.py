"""From tokens' log-probabilities to a draft's likelihood, and what the score makes of that."""

import math

import pytest

from multidraft.app.request_store import RequestStore
from multidraft.deciding.score import Offer, evidence_for_each
from multidraft.formats import records as r
from multidraft.learning.examples import confirmed_in
from multidraft.learning.fitting import Trial, candidates, fit_scorer
from multidraft.model.key_order import Padded, was_sorted
from multidraft.model.protocol import Token
from multidraft.model.replies import Reply
from multidraft.topology import Task
from tests.fake_ollama import Reply as Scripted
from tests.pipeline import ask_once
from tests.world import drafter


def token(text, chance=1.0):
    return Token(text, math.log(chance), {})


def among(text, chances):
    return Token(text, math.log(chances[text]), {t: math.log(c) for t, c in chances.items()})


def likelihood(field_schema, *tokens):
    schema = {"type": "object", "properties": {"a": field_schema, "b": {"type": "boolean"}}}
    return Reply("", tokens, schema).likelihood


def test_each_field_has_its_own_and_punctuation_counts_for_nothing():
    found = likelihood(
        {"type": "number"},
        token('{"a":', 0.01),
        among("4", {"4": 0.3, "5": 0.1, "four": 0.6}),
        token(',"b":', 0.01),
        among("true", {"true": 0.1, "false": 0.4, "yes": 0.5}),
        token("}", 0.01),
    )
    assert found == {"a": 0.75, "b": 0.2}


def test_a_token_that_only_cuts_the_same_text_elsewhere_is_no_rival():
    tokens = [among(" ", {" ": 0.6, ' "': 0.4}), token('"'), among("red", {"red": 0.5, "r": 0.5})]
    assert likelihood({"type": "string"}, token('{"a":'), *tokens, token('"}')) == {"a": 1}


def test_a_pattern_rules_rivals_out():
    sum_ = [token('{"a":"6'), among("*", {"*": 0.2, "+": 0.2, " x": 0.6}), token('7"}')]
    assert likelihood({"type": "string", "pattern": "^(6|7)[*+](6|7)$"}, *sum_) == {"a": 0.5}


def test_tokens_that_spell_no_object_give_none():
    assert likelihood({"type": "string"}, token("I would say {maybe")) == {}


def test_a_drafts_likelihood_is_on_record(world, ollama):
    chances = ({'{"answer":"': 1}, {'yes"}': 0.3, 'no"}': 0.1})
    ollama.play(Scripted(('{"answer":"', 'yes"}'), chances=chances))
    world.topology('[task]\nschema = { enum = ["yes", "no"] }', drafter("direct"))
    result = ask_once(world)
    assert result.drafts[0].likelihood == {"answer": 0.75}

    world.run("feedback", result.request, "yes")
    with RequestStore(world.home) as store:
        taught = confirmed_in(store.find(result.request))
    assert taught.material.likelihoods == ({"answer": 0.75},)


def evidence(chance):
    offer = Offer("direct", "x", r.Judged("x"), likelihood={"answer": chance})
    return offer, evidence_for_each([offer], [], Task())


def score(chance, weights):
    return evidence(chance)[1]["x"].score(weights).whole


def test_a_likelihood_has_no_say_until_labels_give_it_one():
    assert score(0.99, {}) == score(0.2, {})
    trials = []
    for chance, label in [(0.99, "x"), (0.2, "y")] * 20:
        offer, found = evidence(chance)
        trials.append(Trial([], candidates(found, [offer], Offer("label", label, r.Judged(label)))))
    weights = fit_scorer(trials).weights
    assert score(0.99, weights) > 0.8
    assert score(0.2, weights) < 0.3


NESTED = {
    "properties": {
        "why": {"type": "string"},
        "lines": {"items": {"properties": {"z": {}, "y": {}, "x": {}}, "required": ["z", "x"]}},
        "total": {},
    }
}


def test_padded_keys_sort_as_they_were_written_at_every_depth():
    padded = Padded.of(NESTED)
    outer = padded.schema["properties"]
    inner = outer["lines"]["items"]
    assert [name.strip() for name in sorted(outer)] == ["why", "lines", "total"]
    assert [name.strip() for name in sorted(inner["properties"])] == ["z", "y", "x"]
    assert inner["required"] == ["  z", "x"]
    assert padded.restored('{" why": " why", "lines": [{"  z" : 1}]}') == (
        '{"why": " why", "lines": [{"z" : 1}]}'
    )


@pytest.mark.parametrize(
    ("reply", "is_sorted"),
    [
        ('{"lines": [], "why": ""}', True),
        ('{"lines": [{"x": 1, "z": 1, "y": 1}]}', True),
        ('{"why": "", "lines": [{"z": 1, "x": 1, "y": 1}]}', False),
        ('{"lines": [], "total": 1}', False),
    ],
)
def test_sorting_is_told_from_a_reply(reply, is_sorted):
    assert was_sorted(reply, NESTED) == is_sorted


def test_a_choice_that_the_model_was_forced_into_is_not_sure():
    wanted_neither = among("red", {"Please": 0.5, "The": 0.3, "red": 0.02, "A": 0.01})
    colours = {"enum": ["red", "green", "blue"]}
    assert likelihood(colours, token('{"a":"'), wanted_neither, token('"}')) == {"a": 0.5}


def test_a_token_that_begins_every_choice_speaks_for_none_of_them():
    forced = among(" true", {' "': 0.99, " ": 0.001, " true": 0.00001})
    found = likelihood({"type": "boolean"}, token('{"a":'), forced, token("}"))
    assert found["a"] == pytest.approx(0.5, abs=0.01)
