"""When a supervised process is started again, with no process and no clock."""

import pytest

from multidraft.runtime.lifecycle import GIVE_UP_AFTER, STABLE_AFTER, Ending, Lifecycle, State


def run_once(lifecycle, ending, *, gets_ready=True, lasts=0.0):
    lifecycle.started(0.0)
    if gets_ready:
        lifecycle.became_ready()
    lifecycle.ended(ending, lasts)


def after(endings, *, gets_ready=True):
    lifecycle = Lifecycle("action_1")
    for ending in endings:
        run_once(lifecycle, ending, gets_ready=gets_ready)
    return lifecycle


@pytest.mark.parametrize(("deaths", "pause"), [(1, 0.2), (2, 0.4), (3, 0.8), (4, 1.6)])
def test_the_pause_doubles_with_each_death(deaths, pause):
    lifecycle = after([Ending.DIED] * deaths)
    assert not lifecycle.is_due(pause - 0.01)
    assert lifecycle.is_due(pause)


def test_the_fifth_death_in_a_row_gives_it_up():
    assert after([Ending.DIED] * 5).state is State.GIVEN_UP


def test_a_long_time_up_ends_a_row_of_deaths():
    lifecycle = after([Ending.DIED] * 4)
    run_once(lifecycle, Ending.DIED, lasts=STABLE_AFTER + 1)
    assert lifecycle.deaths == 1


@pytest.mark.parametrize("ending", [Ending.REPLACE, Ending.TRY_LATER, Ending.DIED_AT_WORK])
def test_an_ending_that_is_not_its_own_fault_never_gives_it_up(ending):
    assert after([ending] * 20).state is State.DUE


def test_an_input_is_not_blamed_for_a_process_that_never_got_ready():
    lifecycle = after([Ending.DIED_AT_WORK] * GIVE_UP_AFTER, gets_ready=False)
    assert lifecycle.state is State.GIVEN_UP


def test_after_a_quit_it_stays_down():
    lifecycle = after([Ending.QUIT])
    assert lifecycle.state is State.STOPPED
    assert not lifecycle.is_due(1000)


def test_reviving_forgets_the_deaths():
    lifecycle = after([Ending.DIED] * GIVE_UP_AFTER)
    lifecycle.revive()
    assert lifecycle.state is State.DUE
    assert lifecycle.deaths == 0
