"""Which drafters are one voice, and what multidraft reads from a function's declaration."""

import sys

import pytest

from multidraft.app import lint
from multidraft.topology.models import ModelUse, model_uses
from multidraft.topology.voices import Voices, strategy_in
from tests.logged_jobs import write_topology
from tests.world import drafter

MODEL = 'model = "m"'


def voice_names(topology):
    voices = Voices(topology)
    return [voices.name(instance) for instance in topology.reason_plan]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (drafter("direct"), drafter("direct", reasoning=False)),
        (drafter("direct"), drafter("passthrough")),
        (drafter("direct"), drafter("direct", model="m:latest")),
        (drafter("direct"), drafter("direct", model="library/M")),
        (drafter("direct"), drafter("direct", temperature=0.9, samples=3)),
        (drafter("precedent", similarity=1), drafter("precedent", similarity=1.0)),
        (drafter("arithmetic"), drafter("arithmetic", model="other")),
        (drafter("mine:first"), drafter("mine:first", value=4)),
        (drafter("mine:first"), drafter("mine:first", model="m:latest")),
    ],
)
def test_the_same_call_written_in_two_ways_is_one_voice_and_lint_says_so(tmp_path, one, other):
    assert lint.warnings(write_topology(tmp_path, MODEL, one, other)) == [
        "reason_plan_1 and reason_plan_2 are one voice, with one vote.",
        "no answer can be agreed: the quorum is 2, with 1 voice(s). Add an unlike strategy.",
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (drafter("direct"), drafter("direct", reasoning=True)),
        (drafter("direct"), drafter("direct", model="m:7b")),
        (drafter("mine:first", value=1), drafter("mine:first", value=True)),
        (drafter("mine:first"), drafter("mine:first", model="other")),
    ],
)
def test_unlike_calls_are_two_voices(tmp_path, one, other):
    assert lint.warnings(write_topology(tmp_path, MODEL, one, other)) == []


@pytest.mark.parametrize("strategy", ["arithmetic", "mine:needs_no_model", "mine:first"])
def test_the_default_model_is_no_part_of_a_voice_that_is_not_known_to_call_it(tmp_path, strategy):
    topology = write_topology(tmp_path, drafter(strategy))
    assert voice_names(topology.with_model("m")) == voice_names(topology)


@pytest.mark.parametrize("strategy", ["direct", "mine:asks_the_model"])
def test_another_model_makes_another_voice_of_one_that_calls_it(tmp_path, strategy):
    topology = write_topology(tmp_path, MODEL, drafter(strategy))
    assert voice_names(topology.with_model("other")) != voice_names(topology)


def test_a_function_that_declares_nothing_is_still_given_the_model(tmp_path):
    topology = write_topology(tmp_path, MODEL, drafter("mine:first"))
    assert Voices(topology).seat(topology.reason_plan[0], ("perception_1",)).model == "m"


def test_a_strategy_that_cannot_be_imported_still_has_a_voice(tmp_path):
    (name,) = voice_names(write_topology(tmp_path, drafter("nonesuch:draft")))
    assert strategy_in(name) == "nonesuch:draft"


def test_the_models_in_use_are_told_without_importing_the_jobs_module(tmp_path):
    drafters = drafter("arithmetic") + drafter("direct", model="own") + drafter("mine:first")
    topology = write_topology(tmp_path, MODEL, drafters)
    assert list(model_uses(topology)) == [
        ModelUse("own", certain=True),
        ModelUse("m", certain=False),
    ]
    assert str(tmp_path) not in sys.path
