"""Taking in requests, with no topology running."""

import pytest

from multidraft import InputError
from multidraft.app.inputs import Input
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import Submitter
from multidraft.app.terms import Terms
from multidraft.runtime.peers import Peers
from multidraft.topology import load
from tests.world import drafter

QUESTION = Input("q")


@pytest.fixture
def requests(world):
    with RequestStore(world.home.create()) as store:
        yield store


def submitter_for(world, requests, strategy="direct"):
    return Submitter(requests, load(world.topology(drafter(strategy))))


def test_a_plan_is_refused_of_voices_that_only_answer(world, requests, monkeypatch):
    monkeypatch.setattr(Peers, "running", lambda _: True)
    with pytest.raises(InputError, match="no voice drafts plans"):
        submitter_for(world, requests).ask(QUESTION, Terms(plan_only=True))


@pytest.mark.parametrize("strategy", ["planner", "mine:say"])
def test_a_plan_is_asked_of_a_voice_that_may_draft_one(world, requests, monkeypatch, strategy):
    monkeypatch.setattr(Peers, "running", lambda _: True)
    request = submitter_for(world, requests, strategy).ask(QUESTION, Terms(plan_only=True))
    assert requests.find(request).submitted.plan_only


def test_a_retry_has_the_terms_of_the_request_that_it_names(world, requests):
    submitter = submitter_for(world, requests)
    first = submitter.ask(QUESTION, Terms(read_only=True))
    requests.cancel(first)
    again = requests.find(submitter.retry(requests.find(first))).submitted
    assert again.retry_of == first
    assert again.read_only


def test_an_unfinished_request_cannot_be_retried(world, requests):
    submitter = submitter_for(world, requests)
    story = requests.find(submitter.ask(QUESTION, Terms()))
    with pytest.raises(InputError, match="has not finished"):
        submitter.retry(story)
