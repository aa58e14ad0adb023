"""The audit's bound, checked exactly on piles that are small enough to go through every order."""

from itertools import combinations

import pytest

from multidraft.learning.bound.audit import Audit, Removal, allowed_wrong, risk_of_attempt
from multidraft.learning.bound.drift import drift_began

RIGHT = Removal(drawn=True, wrong=False)
WRONG = Removal(drawn=True, wrong=True)
SKIPPED = Removal(drawn=True, wrong=None)
CHOSEN_RIGHT = Removal(drawn=False, wrong=False)
CHOSEN_WRONG = Removal(drawn=False, wrong=True)


@pytest.mark.parametrize("wrong", [1, 2, 3])
def test_looking_after_every_draw_breaks_the_bound_no_more_often_than_the_risk(wrong):
    size = 14
    orders = list(combinations(range(size), wrong))
    broken = 0
    for places in orders:
        draws = [WRONG if place in places else RIGHT for place in range(size)]
        broken += any(
            Audit(size, 0.3, draws[:seen]).most_wrong() < draws[seen:].count(WRONG)
            for seen in range(size)
        )
    assert 0.1 < broken / len(orders) <= 0.3


def test_rows_that_were_chosen_show_nothing():
    assert Audit(1000, 0.1, [CHOSEN_RIGHT] * 900).most_wrong() == 100


def test_a_wrong_answer_that_is_taken_out_after_the_draws_is_no_longer_left():
    draws = [RIGHT] * 100
    assert Audit(1000, 0.1, draws).most_wrong() == 27
    assert Audit(1000, 0.1, draws + [CHOSEN_WRONG] * 10).most_wrong() == 17


def test_a_right_answer_that_is_taken_out_leaves_the_wrong_ones_among_fewer():
    draws = [RIGHT] * 100
    assert Audit(1000, 0.1, draws).shows(0.05)
    assert not Audit(1000, 0.1, draws + [CHOSEN_RIGHT] * 500).shows(0.05)


def test_skipping_a_draw_is_no_better_than_finding_it_wrong():
    skipped = Audit(1000, 0.1, [RIGHT] * 50 + [SKIPPED] + [RIGHT] * 50)
    wrong = Audit(1000, 0.1, [RIGHT] * 50 + [WRONG] + [RIGHT] * 50)
    assert skipped.most_wrong() >= wrong.most_wrong() > 27


@pytest.mark.parametrize("size", [5, 40, 100, 333, 3000])
def test_the_fewest_checks_are_the_first_number_that_shows_the_bound(size):
    shown = (n for n in range(size) if Audit(size, 0.08, [RIGHT] * n).shows(0.05))
    assert Audit(size, 0.08).fewest_checks(0.05, size) == next(shown, size)


def test_all_attempts_together_stay_within_the_assurance():
    assert sum(risk_of_attempt(0.9, earlier) for earlier in range(20)) < 0.1


def test_what_may_be_wrong_is_not_lost_to_rounding():
    assert allowed_wrong(100, 0.29) == 29


def test_three_wrong_spot_checks_close_together_are_drift_from_the_first_of_them():
    assert drift_began([False] * 30 + [True, False, True, False, True], 0.05) == 30


def test_wrong_spot_checks_that_are_far_apart_are_no_drift():
    assert drift_began(([False] * 39 + [True]) * 20, 0.05) is None
