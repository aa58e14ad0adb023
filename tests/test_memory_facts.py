"""Representation: where facts come from, and when they stand."""

from contextlib import closing

import pytest

from tests.command_line import run, run_json
from tests.memories import Job

BAKERY = {"shop": "Mill Bakery", "phone": "456"}


@pytest.fixture
def job(world):
    with closing(Job(world, "[[representation]]")) as started:
        yield started


@pytest.fixture
def shop_job(world):
    with closing(Job(world, '[[representation]]\nsubject = "shop"')) as started:
        yield started


def summary(facts):
    return [(fact.name, fact.value, fact.standing, fact.support[0].source) for fact in facts]


def test_a_sources_latest_word_stands_and_its_earlier_one_stays(job):
    run("tell", "web.port", "70")
    run("tell", "web.port", "80")
    listed = [(fact["name"], fact["value"], fact["standing"]) for fact in run_json("facts")]
    assert listed == [("web.port", 80, True), ("web.port", 70, False)]


def test_values_of_two_sources_that_conflict_both_stand(job):
    job.tell("web.port", 80)
    job.observed({"Web.port": 81})
    assert summary(job.facts()) == [
        ("Web.port", 81, True, "the tool probe"),
        ("web.port", 80, True, "the user"),
    ]


def test_sources_that_agree_support_one_fact(job):
    job.tell("web.port", 80)
    job.observed({"web.port": "80"})
    [fact] = job.facts()
    assert [witness.source for witness in fact.support] == ["the tool probe", "the user"]


def test_an_answer_gives_facts_about_its_subject_once_it_is_confirmed(shop_job):
    request = shop_job.answered("a receipt", {"shop": "Mill Bakery", "phone": "123"})
    assert shop_job.facts() == []
    shop_job.correct(request, BAKERY)
    source = f"the confirmed answer of request {request}"
    assert summary(shop_job.facts("phone")) == [("Mill Bakery.phone", "456", True, source)]


def test_a_confirmed_turn_gives_no_fact(job):
    job.confirmed("what is my name?", "Alice", conversation="alice")
    assert job.facts() == []


def test_an_answer_stops_standing_when_it_is_marked_wrong_for_the_same_question(job):
    job.confirmed("Café Müller?", "kiwi")
    job.mark_wrong(job.answered("café  müller?", "kiwi"))
    assert [(fact.value, fact.standing) for fact in job.facts()] == [("kiwi", False)]


def test_forgetting_a_request_takes_its_answer_and_its_tools_results(shop_job):
    requests = [shop_job.confirmed("a receipt", BAKERY), shop_job.observed({"web.port": 81})]
    assert len(shop_job.facts()) == 2
    for request in requests:
        shop_job.forget(request)
    assert shop_job.facts() == []


def test_forgetting_a_name_clears_it_in_any_spelling(job):
    job.tell("web.port", 80)
    job.observed({"Web.port": 81})
    run("forget", "--fact", "WEB port")
    assert job.facts() == []


def test_a_drafter_gets_the_standing_facts_whose_names_are_in_its_request(job):
    job.tell("web.port", 70)
    job.tell("web.port", 80)
    job.tell("mail.port", 25)
    client = job.client("Which port has the web server?")
    assert [fact.value for fact in client.facts()] == [80]
    assert client.recalled[0].items == ("web.port = 80 (from the user)",)


def test_a_long_name_may_lack_one_word(shop_job):
    shop_job.confirmed("a receipt", BAKERY)
    assert [fact.value for fact in shop_job.client("Mill Bakery, till 3").facts()] == ["456"]
    assert shop_job.client("a bakery").facts() == []


def test_an_answer_says_nothing_of_a_question_that_differs_by_a_word(job):
    job.confirmed("largest city of northern Peru", "Trujillo")
    assert job.client("largest city of southern Peru").facts() == []
    assert len(job.client("Largest city of northern Peru?").facts()) == 1


def test_a_fact_that_is_asked_for_by_name_comes_back_under_that_name(job):
    job.tell("Web port", 80)
    assert [fact.name for fact in job.client("q").known("web.port")] == ["web.port"]


@pytest.mark.parametrize("trusted", [True, False])
def test_a_fact_is_as_trusted_as_the_tool_that_showed_it(job, trusted):
    job.observed({"web.port": 81}, trusted)
    client = job.client("the web port")
    client.facts()
    assert client.recalled[0].untrusted is not trusted
