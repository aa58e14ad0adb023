"""Comparing, voting and learning: pure functions of records."""

import pytest

from multidraft.app.evaluation.scoring import calibration_error
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.deciding.compare import Comparer
from multidraft.deciding.vote import Entrant, vote
from multidraft.formats import records as r
from multidraft.topology import Task

NUMBER, TEXT = {"type": "number"}, {"type": "string"}
DATE, MONEY = TEXT | {"format": "date"}, TEXT | {"format": "money"}


@pytest.mark.parametrize(
    ("schema", "same", "other"),
    [
        (None, [4, 4.0, "4", " 4. ", "4.00"], "four"),
        (None, ["007"], 7),
        (None, [True], 1),
        (NUMBER, [1234.5, "1,234.50", "1.234,50", "$1234.5"], -1234.5),
        (NUMBER, [0.1 + 0.2, 0.3], 0.301),
        (NUMBER, [2**62], 2**62 + 1),
        (TEXT, ["New  York", "new york.", '"NEW YORK"'], "New Yorker"),
        (TEXT, ["1.10"], "1.1"),
        (TEXT | {"format": "exact"}, ["Key"], "key"),
        (TEXT | {"format": "name"}, ["A.B. Ltd", "AB LTD."], "AB Inc"),
        (MONEY, ["$5"], "$5k"),
        (TEXT, [".5"], "5"),
        (MONEY, ["RM 7.80", "$7.8", "7,80 €", 7.8], "78.0"),
        (DATE, ["03/02/2024", "3 Feb 2024", "2024-02-03", "3.2.24"], "02/03/2024"),
        ({"type": "array", "items": NUMBER}, [[1, 2], ["1", 2.0]], [2, 1]),
        ({"properties": {"a": MONEY}}, [{"a": "$1", "b": "X"}, {"b": "x", "a": "1.00"}], {"a": 1}),
    ],
)
def test_answers_are_the_same_after_normalising_by_type(schema, same, other):
    key = Comparer(Task(schema=schema, day_first=True)).key
    assert len({key(answer) for answer in same}) == 1
    assert key(other) != key(same[0])


def test_a_date_that_could_be_either_day_matches_neither_unless_the_task_says():
    key = Comparer(Task(schema=DATE)).key
    assert key("03/02/2024") == key("3-2-2024")
    assert key("03/02/2024") not in (key("2024-02-03"), key("2024-03-02"))
    assert key("13/02/2024") == key("02/13/2024") == key("2024-02-13")


def decide(drafts, weights=None, quorum=2, track=None):
    """Each draft is a voice's letter and an answer, then ! if proved or ? if rejected."""
    checks = {"!": (r.Finding("proof", True, True),), "?": (r.Finding("c", False, reason="no"),)}
    entrants = [
        Entrant(str(n), draft[0], r.Judged(draft[1], checks.get(draft[2:], ())))
        for n, draft in enumerate(drafts.split())
    ]
    tally = vote(entrants, track.weight if track else lambda v: (weights or {}).get(v, 1), quorum)
    winner = tally.winner and tally.winner.draft
    return r.Decided(tally.reason, winner, tally.outcome, ballots=tally.ballots)


@pytest.mark.parametrize(
    ("drafts", "weights", "winner", "outcome"),
    [
        ("a1", None, "0", "unconfirmed"),
        ("a1 a1 a1", None, "0", "unconfirmed"),
        ("a1 b1", None, "0", "agreed"),
        ("a1 b2", None, "0", "disputed"),
        ("a1 a1 a1 b2 c2", None, "3", "agreed"),
        ("a1 b1 c2 d3", None, "0", "disputed"),
        ("a1 b1 c2", {"c": 3}, "2", "disputed"),
        ("a1 a2 b2", None, "1", "agreed"),
        ("a1 b1 c2!", {"a": 50}, "2", "verified"),
        ("a1? b1? c2", None, "2", "unconfirmed"),
        ("a1? b2?", None, None, None),
    ],
)
def test_evidence_outranks_votes_and_a_voice_has_one_vote(drafts, weights, winner, outcome):
    decision = decide(drafts, weights)
    assert (decision.winner, decision.outcome) == (winner, outcome)
    assert [bool(b.lost_because) for b in decision.ballots] == [
        b.draft != winner for b in decision.ballots
    ]


@pytest.mark.parametrize(
    ("outcome", "confidence", "accepted"),
    [
        ("agreed", 0.9, True),
        ("agreed", 0.89, False),
        ("agreed", None, False),
        ("verified", None, True),
        ("disputed", 0.99, False),
    ],
)
def test_a_confidence_threshold(outcome, confidence, accepted):
    assert (AcceptanceRule("agreed", 0.9).shortfall(outcome, confidence) is None) == accepted


def test_calibration_error_weighs_each_bin_by_its_size():
    assert calibration_error([(0.75, True)] * 3 + [(0.75, False), (0.5, False)]) == 0.1
