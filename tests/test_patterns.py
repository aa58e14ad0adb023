"""A pattern from a user or a model ends in a second, however it backtracks."""

import time

import pytest

from multidraft import InputError, Request
from multidraft.checks import Judge
from multidraft.formats import patterns
from multidraft.formats.patterns import Pattern, PatternTimeout
from multidraft.formats.schemas import complaints, violation
from multidraft.topology import load
from tests.pipeline import ask_once
from tests.world import drafter

LONG_NAME = "International Business Machines Corporation of America Inc."
ENDLESS = "^(a|aa)+$"
TRAP = "a" * 60 + "."


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.01)


def objection_of_pattern_check(world, pattern, answer):
    check = f"[[check]]\nuse = 'pattern'\nname = 'shape'\npattern = '{pattern}'"
    judge = Judge(load(world.topology(drafter("direct"), check)))
    started = time.process_time()
    objection = judge.judge(answer, Request("id", "")).objection
    assert time.process_time() - started < 1
    return objection


def test_a_repeat_in_a_repeat_rejects_a_long_name_with_a_full_stop_in_a_second(world):
    objection = objection_of_pattern_check(world, "([A-Za-z]+ ?)+", LONG_NAME)
    assert objection == f'shape: the answer "{LONG_NAME}" does not match ([A-Za-z]+ ?)+'


def test_a_check_whose_pattern_never_ends_fails_by_name_in_a_second(world):
    objection = objection_of_pattern_check(world, ENDLESS, TRAP)
    assert objection.startswith(f'shape: the answer "{TRAP}": the pattern "{ENDLESS}" took too')


@pytest.mark.parametrize(
    "voice",
    [drafter("rules", patterns=ENDLESS), drafter("select", spans=ENDLESS)],
    ids=["rules", "select"],
)
def test_a_voice_whose_pattern_never_ends_fails_by_name_and_another_answers(
    world, short_limit, voice
):
    world.topology(voice, drafter("mine:say"))
    result = ask_once(world, TRAP)
    (failed,) = [draft for draft in result.drafts if draft.state == "failed"]
    assert failed.error.startswith(f'the pattern "{ENDLESS}" took too long')
    assert result.answer == 4


def test_no_process_is_lost_to_a_pattern_in_a_voice_or_a_check(world):
    check = "[[check]]\nuse = 'pattern'\npattern = '([A-Za-z]+ ?)+'"
    world.topology(drafter("rules", patterns=ENDLESS), drafter("mine:say", value=LONG_NAME), check)
    with world.open() as mind:
        before = {process.pid for process in world.processes()}
        result = mind.ask(TRAP)
        assert {process.pid for process in world.processes()} == before
    assert "took too long" in result.error
    assert "does not match ([A-Za-z]+ ?)+" in result.error


@pytest.mark.parametrize("method", [Pattern.search, Pattern.fullmatch, Pattern.all_matches])
def test_every_way_to_match_has_the_time_limit(short_limit, method):
    with pytest.raises(PatternTimeout, match="took too long on a text of 61 characters"):
        method(Pattern(ENDLESS), TRAP)


DIALECT = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": ENDLESS}, TRAP),
        ({"not": {"pattern": ENDLESS}}, TRAP),
        ({"propertyNames": {"pattern": ENDLESS}}, {TRAP: 1}),
        ({"patternProperties": {ENDLESS: {}}}, {TRAP: 1}),
        ({"additionalProperties": False, "patternProperties": {ENDLESS: {}}}, {TRAP: 1}),
        ({"unevaluatedProperties": False, "patternProperties": {ENDLESS: {}}}, {TRAP: 1}),
        ({"$schema": DIALECT, "pattern": ENDLESS, "items": {"$ref": "#"}}, [TRAP]),
    ],
)
def test_a_schemas_pattern_that_never_ends_is_a_violation(short_limit, schema, value):
    assert f'the pattern "{ENDLESS}" took too long' in violation(value, schema)
    (complaint,) = complaints(value, schema, lambda value: False)
    assert "took too long" in complaint


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"id": "x", "n_a": 1}, None),
        ({"n_a": "x"}, "$.n_a: 'x' is not of type 'number'"),
        ({"other": 1}, "$: Additional properties are not allowed ('other' was unexpected)"),
    ],
)
def test_properties_are_still_told_apart_by_pattern(value, expected):
    schema = {
        "properties": {"id": {}},
        "patternProperties": {"^n_": {"type": "number"}},
        "additionalProperties": False,
    }
    assert violation(value, schema) == expected


@pytest.mark.parametrize(
    ("value", "fits"),
    [({"n_a": 1, "id": 1}, True), ({"n_a": "x"}, False), ({"other": 1}, False)],
)
def test_a_property_that_a_pattern_covers_counts_as_evaluated(value, fits):
    numbers = {"patternProperties": {"^n_": {"type": "number"}}}
    schema = {
        "$defs": {"numbers": numbers},
        "allOf": [{"$ref": "#/$defs/numbers"}, {"properties": {"id": {}}}],
        "unevaluatedProperties": False,
    }
    assert (violation(value, schema) is None) is fits


def test_a_bad_pattern_is_refused_with_the_cause():
    with pytest.raises(InputError, match=r'"\(a" is not a regular expression: missing \)'):
        Pattern("(a")


def test_a_pattern_too_large_to_compile_is_refused():
    with pytest.raises(InputError, match="repeats too often"):
        Pattern("((a{1000}){1000}){1000}")


def test_many_counts_in_a_row_are_not_too_large():
    assert Pattern("[0-9]{100}-" * 20).fullmatch(("1" * 100 + "-") * 20)


@pytest.mark.parametrize("text", ["{date}", "a{e}", "{id}", "x{}", "a{d<=1}"])
def test_braces_with_no_count_stand_for_themselves(text):
    assert Pattern(text).fullmatch(text)


def test_counts_and_named_classes_keep_their_braces():
    assert Pattern(r"a{,2}b{2,}\p{L}{2}\N{EM DASH}").fullmatch("abbéü\N{EM DASH}")
