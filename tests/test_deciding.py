"""The vote, what it learns, and what is accepted: pure functions of records."""

import pytest

from multidraft.app.evaluation.scoring import calibration_error
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.deciding.track import TrackRecord, feedback_lesson, proof_lesson
from multidraft.formats import records as r
from tests.votes import ballot, decide, proved, rejected


def result(decision):
    return decision.winner, decision.outcome


def test_one_voice_alone_is_unconfirmed():
    assert result(decide(ballot("a", 1))) == ("draft 0", "unconfirmed")


def test_a_voice_cannot_agree_with_itself():
    decision = decide(ballot("a", 1), ballot("a", 1), ballot("a", 1))
    assert result(decision) == ("draft 0", "unconfirmed")


def test_two_voices_agree():
    assert result(decide(ballot("a", 1), ballot("b", 1))) == ("draft 0", "agreed")


def test_a_tie_is_disputed_and_goes_to_the_earlier_draft():
    assert result(decide(ballot("a", 1), ballot("b", 2))) == ("draft 0", "disputed")


def test_many_drafts_of_one_voice_share_its_vote():
    samples = [ballot("a", 1)] * 3
    assert result(decide(*samples, ballot("b", 2), ballot("c", 2))) == ("draft 3", "agreed")


def test_a_voice_whose_drafts_differ_supports_each_answer_in_part():
    decision = decide(ballot("a", 1), ballot("a", 2), ballot("b", 2))
    assert result(decision) == ("draft 1", "agreed")


def test_agreement_must_outweigh_all_rivals_together():
    decision = decide(ballot("a", 1), ballot("b", 1), ballot("c", 2), ballot("d", 3))
    assert result(decision) == ("draft 0", "disputed")


def test_a_heavy_voice_beats_two_light_ones():
    decision = decide(ballot("a", 1), ballot("b", 1), ballot("c", 2), weights={"c": 3})
    assert result(decision) == ("draft 2", "disputed")


def test_a_proof_beats_any_weight():
    decision = decide(ballot("a", 1), ballot("b", 1), proved("c", 2), weights={"a": 50})
    assert result(decision) == ("draft 2", "verified")


def test_rejected_drafts_have_no_vote():
    decision = decide(rejected("a", 1), rejected("b", 1), ballot("c", 2))
    assert result(decision) == ("draft 2", "unconfirmed")


def test_there_is_no_winner_if_every_draft_is_rejected():
    assert result(decide(rejected("a", 1), rejected("b", 2))) == (None, None)


@pytest.mark.parametrize(
    ("winner", "loser", "reason"),
    [
        (
            ballot("a", 1),
            ballot("b", 1),
            "it gave the same answer as draft 0, which stands for both",
        ),
        (ballot("a", 1), rejected("b", 2), "rejected by sum: too low"),
        (proved("a", 1), ballot("b", 2), "another answer was proved"),
        (ballot("heavy", 1), ballot("b", 2), "outweighed, 1.00 against 2.00"),
        (
            ballot("a", 1),
            ballot("b", 2),
            "tied at weight 1.00, and the winner is earlier in the topology",
        ),
    ],
)
def test_a_draft_that_lost_says_why(winner, loser, reason):
    decision = decide(winner, loser, weights={"heavy": 2})
    assert [cast.lost_because for cast in decision.ballots] == [None, reason]


def right_is(answer, decision, at=0):
    return feedback_lesson(decision, r.Feedback("test", answer, str(answer)), at)


def weights(track):
    return track.weight("a"), track.weight("b")


def test_a_weight_is_the_odds_of_being_right():
    track = TrackRecord()
    for case in ("one", "two", "three"):
        track.learn(case, case, right_is(2, decide(ballot("a", 1), ballot("b", 2))))
    assert weights(track) == (0.25, 4)


def test_a_proof_teaches_once():
    track = TrackRecord()
    for request in ("first", "again"):
        track.learn("row", request, proof_lesson(decide(proved("a", 1), ballot("b", 2))))
    assert weights(track) == (2, 0.5)


def test_a_later_proof_does_not_replace_feedback():
    track = TrackRecord()
    decision = decide(proved("a", 1), ballot("b", 2))
    track.learn("row", "first", right_is(2, decision))
    track.learn("row", "again", proof_lesson(decision, at=1))
    assert weights(track) == (0.5, 2)


def test_feedback_that_only_says_wrong_marks_only_the_winners_voices():
    track = TrackRecord()
    decision = decide(ballot("a", 1), ballot("b", 2))
    track.learn("row", "request", right_is(2, decision))
    track.learn("row", "request", feedback_lesson(decision, r.Feedback("test")))
    assert weights(track) == (0.5, 1)


def test_agreement_alone_teaches_nothing():
    assert proof_lesson(decide(ballot("a", 1), ballot("b", 1))) is None


AGREED = decide(ballot("a", 1), ballot("b", 1))


def track_after(right, wrong):
    track = TrackRecord()
    for number, answer in enumerate([1] * right + [9] * wrong):
        track.learn(f"row {number}", "request", right_is(answer, AGREED))
    return track


def test_confidence_takes_ten_labelled_decisions():
    assert track_after(right=9, wrong=0).confidence(AGREED) is None
    assert track_after(right=9, wrong=1).confidence(AGREED) == 0.652


def test_confidence_is_the_share_of_like_decisions_that_were_right():
    another_answer = decide(ballot("a", 5), ballot("b", 5))
    assert track_after(right=30, wrong=10).confidence(another_answer) == 0.624


def test_confidence_is_earned_apart_for_each_kind_of_support():
    disputed = decide(ballot("a", 1), ballot("b", 2))
    assert track_after(right=30, wrong=10).confidence(disputed) is None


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
def test_an_answer_needs_both_the_outcome_and_the_confidence(outcome, confidence, accepted):
    assert AcceptanceRule("agreed", 0.9).verdict(outcome, confidence).accepted == accepted


def test_calibration_error_weighs_each_bin_by_its_size():
    well_calibrated = [(0.75, True), (0.75, True), (0.75, True), (0.75, False)]
    assert calibration_error([*well_calibrated, (0.5, False)]) == 0.1
