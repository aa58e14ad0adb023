"""Judging stored drafts again, under the same topology or another."""

import pytest

from multidraft.app.evaluation.replay import Ending, replay
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.formats import records as r
from tests.logged_jobs import LoggedJob, write_topology
from tests.world import ROOT, drafter

TWO_VOICES = drafter("mine:first") + drafter("mine:second")
MUST_BE_LISTED = '[[check]]\nuse = "mine:is_listed"'
MUST_BE_THE_PRICE = '[[representation]]\n[[check]]\nuse = "mine:is_the_price"'


@pytest.fixture
def requests(tmp_path):
    with RequestStore(Home(tmp_path / ".multidraft").create()) as store:
        yield store


def test_a_check_that_reads_the_workspace_changes_nothing_in_the_same_topology(requests, tmp_path):
    (tmp_path / "listed.txt").write_text("2")
    topology = write_topology(tmp_path, TWO_VOICES, MUST_BE_LISTED)
    assert LoggedJob(requests, topology).decide(1, 2).reply.record.answer == 2
    report = replay(requests, topology, None)
    assert (report.requests, report.changes) == (1, [])


def test_a_check_that_reads_facts_finds_those_that_it_found_then(requests, tmp_path):
    topology = write_topology(tmp_path, TWO_VOICES, MUST_BE_THE_PRICE)
    price = r.Fact("price", 2, standing=True, support=())
    assert LoggedJob(requests, topology).decide(1, 2, facts=[price]).reply.record.answer == 2
    requests.append(r.Told("job", "price", 1))
    report = replay(requests, topology, None)
    assert (report.requests, report.changes) == (1, [])


def test_a_new_check_finds_the_facts_that_had_been_told_by_then(requests, tmp_path):
    job = LoggedJob(requests, write_topology(tmp_path, TWO_VOICES))
    job.decide(1, 2)
    requests.append(r.Told("job", "price", 2))
    job.decide(1, 2)
    report = replay(requests, write_topology(tmp_path, TWO_VOICES, MUST_BE_THE_PRICE), None)
    assert [change.after.answer for change in report.changes] == [None, 2]


def test_a_voice_that_follows_a_recipe_gets_its_stored_drafts(requests, tmp_path):
    recipe = ROOT / "examples/paradigms/recipes/rewoo_outline.toml"
    topology = write_topology(tmp_path, drafter("rewoo", recipe=str(recipe)), drafter("direct"))
    LoggedJob(requests, topology).decide(1, 1)
    report = replay(requests, topology, None)
    assert (report.changes, report.missing) == ([], {})


def test_another_check_lists_what_would_change_and_scores_both_ways(requests, tmp_path):
    (tmp_path / "listed.txt").write_text("2")
    job = LoggedJob(requests, write_topology(tmp_path, TWO_VOICES))
    job.correct(job.decide(1, 2), 2)
    heads = requests.log.heads()
    report = replay(requests, write_topology(tmp_path, TWO_VOICES, MUST_BE_LISTED), None)
    (change,) = report.changes
    assert change.before == Ending("done", "disputed", 1)
    assert change.after == Ending("done", "unconfirmed", 2)
    assert (report.before.report()["right"], report.after.report()["right"]) == (0, 1)
    assert requests.log.heads() == heads


def test_weights_are_learned_again_in_the_order_in_which_feedback_came(requests, tmp_path):
    job = LoggedJob(requests, write_topology(tmp_path, TWO_VOICES))
    stories = [job.decide(1, 2), job.decide(1, 2)]
    job.correct(stories[0], 2)
    stories.append(job.decide(1, 2))
    assert [story.reply.record.answer for story in stories] == [1, 1, 2]
    assert replay(requests, job.topology, None).changes == []


def test_an_instance_with_no_stored_drafts_is_counted_as_missing(requests, tmp_path):
    LoggedJob(requests, write_topology(tmp_path, TWO_VOICES)).decide(1, 1)
    report = replay(requests, write_topology(tmp_path, TWO_VOICES, drafter("direct")), None)
    assert report.missing == {"reason_plan_3": 1}


def test_an_answer_below_the_least_confidence_is_not_scored_as_accepted(requests, tmp_path):
    job = LoggedJob(requests, write_topology(tmp_path, TWO_VOICES))
    job.correct(job.decide(1, 1), 1)
    stricter = write_topology(tmp_path, TWO_VOICES, "[decide]\nmin_confidence = 0.9")
    report = replay(requests, stricter, None)
    assert report.before.report()["accepted"]["count"] == 1
    assert report.after.report()["accepted"]["count"] == 0


def test_an_unknown_job_is_refused(requests, tmp_path):
    job = LoggedJob(requests, write_topology(tmp_path, TWO_VOICES))
    with pytest.raises(InputError, match=r'no job "jobb"\. Did you mean "job"'):
        replay(requests, job.topology, "jobb")
