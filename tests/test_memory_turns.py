"""Short Term: which turns of a conversation a drafter is shown."""

import time
from contextlib import closing

import pytest

from multidraft.app import upkeep
from tests.command_line import run
from tests.memories import Job


@pytest.fixture
def job(world):
    with closing(Job(world, "[[short_term]]\ntokens = 40")) as started:
        yield started


def say(job, *texts):
    return [job.answered(text, "ok", conversation="c") for text in texts]


def shown(job, **terms):
    return [turn.text for turn in job.client("next", conversation="c", **terms).turns()]


def test_earlier_turns_are_shown_oldest_first(job):
    say(job, "a", "b", "c")
    assert shown(job) == ["a", "b", "c"]


def test_no_turn_is_shown_outside_its_conversation_and_job(job):
    say(job, "a")
    job.answered("b", conversation="other", job="another job")
    assert job.client("next", conversation="other").turns() == []
    assert job.client("next").turns() == []


def test_turns_that_came_with_a_request_need_no_faculty(job):
    job.down.add("short_term_1")
    [turn] = job.client("next", history=(("question", "answer"),)).turns()
    assert (turn.text, turn.answer) == ("question", "answer")


def test_only_the_latest_turns_that_fit_the_budget_are_shown(job):
    say(job, *"abcdef")  # of 9 tokens each
    assert shown(job) == ["c", "d", "e", "f"]


def test_a_last_turn_over_the_budget_is_noted(job):
    say(job, "a", "long" * 50)
    client = job.client("next", conversation="c")
    assert client.turns() == []
    [recall] = client.recalled
    assert (recall.items, recall.note) == ((), "the last turn is over the budget of 40 tokens")


def test_feedback_replaces_a_turns_answer(job):
    [first] = say(job, "a")
    job.correct(first, "better")
    [turn] = job.client("next", conversation="c").turns()
    assert (turn.answer, turn.corrected) == ("better", True)


def test_a_turn_marked_wrong_is_left_out(job):
    _, second, _ = say(job, "a", "b", "c")
    job.mark_wrong(second)
    assert shown(job) == ["a", "c"]


def test_a_forgotten_conversation_is_empty_but_stays_in_the_log(job):
    first, _ = say(job, "a", "b")
    assert "2 turns of c. It stays in the log" in run("forget", "--conversation", "c").stderr
    assert shown(job) == []
    assert job.story(first).reply.record.answer == "ok"


def test_a_retry_sees_only_what_came_before_its_turn(job):
    _, second, _ = say(job, "a", "b", "c")
    assert shown(job, retry_of=second) == ["a"]


def test_the_last_retry_takes_the_place_of_its_turn(job):
    first, second, third = say(job, "a", "b", "c")
    retry = job.answered("b", conversation="c", retry_of=second)
    last_retry = job.answered("b", conversation="c", retry_of=retry)
    turns = job.client("next", conversation="c").turns()
    assert [turn.request for turn in turns] == [first, last_retry, third]


def test_pruned_turns_and_their_retries_are_not_rebuilt(job):
    [first] = say(job, "a")
    job.answered("a", conversation="c", retry_of=first)
    assert upkeep.prune(job.log, before=time.time() + 60) == 2
    assert shown(job) == []
