"""What a home remembers of each voice: its weight, and the figures of `stats`."""

import json
import shutil
from pathlib import Path

import pytest

from multidraft.app.evaluation.stats import calibration, voice_stats
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.learning.track_records import LiveTrackRecord
from multidraft.log import Entry
from multidraft.story.projection import FOLDER
from multidraft.topology import load
from tests.archives import extract
from tests.logged_jobs import LoggedJob, write_topology
from tests.world import drafter

RELEASED = Path(__file__).with_name("released")
TWO_VOICES = drafter("mine:first") + drafter("mine:second")


@pytest.fixture
def requests(tmp_path):
    with RequestStore(Home(tmp_path / ".multidraft").create()) as store:
        yield store


@pytest.fixture
def job(requests, tmp_path):
    return LoggedJob(requests, write_topology(tmp_path, TWO_VOICES))


def column(job, key):
    return [voice[key] for voice in voice_stats(job.store, job.topology.name)]


def test_two_jobs_with_like_function_names_keep_separate_records(job, tmp_path):
    other = LoggedJob(job.store, write_topology(tmp_path, TWO_VOICES, name="other"))
    other.decide(1, 2)
    job.correct(job.decide(1, 2), 2)
    assert job.weights() == column(job, "weight") == [0.5, 2]
    assert other.weights() == column(other, "weight") == [1, 1]


def test_adding_a_model_keeps_the_record_of_a_voice_that_needs_none(requests, tmp_path):
    topology = write_topology(tmp_path, drafter("arithmetic"), drafter("mine:first"))
    job = LoggedJob(requests, topology)
    job.correct(job.decide(1, 2), 2)
    assert LoggedJob(requests, topology.with_model("m")).weights() == [0.5, 2]


def test_a_row_that_is_corrected_through_several_requests_counts_once(job):
    older = job.decide(1, 2, row="rent")
    newer = job.decide(1, 2, row="rent")
    job.correct(newer, 1)
    job.correct(older, 2)
    assert job.weights() == [0.5, 2]
    assert column(job, "labelled") == [1, 1]


def test_a_running_action_sees_new_feedback(job):
    live = LiveTrackRecord(job.store.home, job.store.log, job.topology)
    story = job.decide(1, 2)
    job.correct(story, 2)
    live.notice(story.feedback)
    assert live.current().weight(story.round.seats["reason_plan_2"].voice) == 2
    live.close()


@pytest.mark.parametrize("model", [None, "another"])
def test_the_weights_of_a_released_home_carry_over(tmp_path, model):
    extract(RELEASED / "aefe4cb.home.tar.xz", tmp_path)
    said = json.loads((RELEASED / "aefe4cb.home.json").read_text())
    expected = [voice["weight"] for voice in said["stats"][:3]]
    if model:
        expected[0] = 1  # `direct` calls the model, so it is a new voice
    with RequestStore(Home(tmp_path / ".multidraft")) as store:
        job = LoggedJob(store, load(tmp_path / "multidraft.toml").with_model(model))
        assert [round(weight, 2) for weight in job.weights()] == expected


def as_released(strategy, **options):
    """The name that a voice had when it was made of the values as written."""
    return f"{strategy}@m:latest#{digest([options, {}], 6)}"


def test_released_voices_that_are_now_named_otherwise_keep_weight_and_confidence(
    requests, tmp_path
):
    drafters = drafter("direct", reasoning=False) + drafter("mine:first", value=4)
    topology = write_topology(tmp_path, 'model = "m:latest"', drafters)
    names = [as_released("direct", reasoning=False), as_released("mine:first", value=4)]
    released = LoggedJob(requests, topology, names)
    for _ in range(10):
        released.correct(released.decide(1, 1), 1)
    upgraded = LoggedJob(requests, topology)
    assert upgraded.weights() == [11, 11]
    assert upgraded.decide(1, 1).decision.confidence == 0.787


def test_released_voices_that_are_now_one_count_a_request_once(requests, tmp_path):
    drafters = drafter("direct") + drafter("passthrough")
    topology = write_topology(tmp_path, 'model = "m:latest"', drafters)
    released = LoggedJob(requests, topology, [as_released("direct"), as_released("passthrough")])
    released.correct(released.decide(1, 1), 1)
    assert column(released, "by") == [["reason_plan_1", "reason_plan_2"]]
    assert column(released, "weight") == [2]


def test_stats_count_what_would_differ_without_each_voice(job):
    job.decide(1, 1)
    job.decide(1, 2)
    assert column(job, "drafts") == [2, 2]
    assert column(job, "changed_answer") == [1, 0]
    assert column(job, "changed_outcome") == [1, 2]


def test_stats_count_a_call_that_ends_after_the_reply(job):
    story = job.decide(1, 1)
    voice = story.round.seats["reason_plan_1"].voice
    began = job.write(story, "call.reason_plan_1", r.CallBegan("m", "d", [], {}, voice=voice))
    assert column(job, "tokens") == [0, 0]
    job.write(story, "call.reason_plan_1", r.CallEnded(output_tokens=7), began.id)
    assert column(job, "tokens") == [7, 0]
    assert column(job, "model_calls") == [1, 0]


def test_a_pruned_request_leaves_the_counts_but_not_the_weights(job):
    old = job.decide(1, 2)
    job.correct(old, 2)
    job.decide(1, 1)
    assert column(job, "requests") == [2, 2]
    remains = r.Submitted("", job.topology.name, pruned=old.submitted.content)
    with job.store.log.transaction() as transaction:
        transaction.prune(old.id)
        transaction.append(Entry(r.INPUT, r.Pruned(remains), old.id))
    figures = voice_stats(job.store, None)
    assert [(voice["requests"], voice["weight"]) for voice in figures] == [(1, 0.5), (1, 2)]
    job.store.close()
    shutil.rmtree(job.store.home.path / FOLDER)
    with RequestStore(job.store.home) as store:
        assert voice_stats(store, None) == figures


def test_figures_that_are_up_to_date_read_no_row_of_the_log(job, monkeypatch):
    job.correct(job.decide(1, 2), 2)
    figures = voice_stats(job.store, "job")
    monkeypatch.setattr(job.store.log, "read", None)
    monkeypatch.setattr(job.store.log, "about", None)
    assert voice_stats(job.store, "job") == figures
    assert job.weights() == [0.5, 2]


def test_calibration_holds_each_confidence_against_its_feedback(job):
    for _ in range(10):
        job.correct(job.decide(1, 1), 1)
    job.correct(job.decide(1, 1), 9)
    found = calibration(job.store, "job")
    assert found.error == 0.787
    assert [(part.confidence, part.right, part.count) for part in found.bins] == [(0.787, 0, 1)]
