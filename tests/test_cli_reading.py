"""The commands that need only a log: explain, list, log, questions and cancel."""

import io
import json
import select

import pytest

from multidraft.app import log_rows, questions
from multidraft.app.request_store import RequestStore
from multidraft.cli import watchers
from tests.command_line import refusal, restore_recorded_log, run, run_json

RESULT_KEYS = "version request state outcome answer confidence winner drafts usage questions error"
DRAFT_KEYS = "id round by from state kind answer checks lost_because"


@pytest.fixture
def requests(world, tmp_path_factory):
    return restore_recorded_log(world, tmp_path_factory)


def logged(*arguments):
    return [json.loads(line) for line in run("log", *arguments, "--json").stdout.splitlines()]


def test_list_shows_the_requests_oldest_first(requests):
    assert [summary["request"] for summary in run_json("list")] == list(requests.values())


def test_list_with_a_limit_keeps_the_newest(requests):
    header, row = run("list", "-n", "1").stdout.splitlines()
    assert header.split() == ["REQUEST", "AT", "STATE", "OUTCOME", "INPUT", "ANSWER"]
    assert row.startswith(requests["waiting"])


def test_a_result_has_the_documented_keys(requests):
    result = run_json("explain", requests["agreed"])
    assert set(RESULT_KEYS.split()) <= result.keys()
    assert set(DRAFT_KEYS.split()) <= result["drafts"][0].keys()


def test_the_start_of_an_id_or_a_rows_id_names_a_request(requests):
    result = run_json("explain", requests["agreed"][:8])
    assert result["request"] == requests["agreed"]
    assert run_json("explain", result["winner"]) == result


def test_an_unknown_request_is_refused(requests):
    assert 'there is no request "nonesuch"' in refusal("explain", "nonesuch")


def test_explain_says_of_each_draft_whether_it_won_agreed_or_lost(requests):
    text = run("explain", requests["agreed"]).stdout
    assert "candidate.1:1  reason_plan_1 (mine:scripted)  lost" in text
    assert "candidate.2:1  reason_plan_2 (mine:scripted)  won" in text
    assert "candidate.3:1  reason_plan_3 (mine:scripted)  agreed" in text
    assert "outweighed, 1.00 against 2.00" in text


def test_explain_shows_each_drafts_percept(requests):
    text = run("explain", requests["agreed"]).stdout
    assert text.count("percept.1:1 by perception_1: 5; 4; 4") == 3


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("agreed", ["  verdict  accepted: the outcome is at least agreed"]),
        ("unconfirmed", ["  verdict  not accepted: the outcome is unconfirmed, below agreed"]),
        ("waiting", []),
    ],
)
def test_explain_shows_an_answers_verdict_and_what_it_rests_on(requests, name, verdicts):
    lines = run("explain", requests[name]).stdout.splitlines()
    assert [line for line in lines if line.startswith("  verdict")] == verdicts


def test_a_voice_with_no_draft_abstained_on_screen_and_passed_in_json(requests):
    request = requests["unconfirmed"]
    assert "reason_plan_2 (mine:scripted)  abstained" in run("explain", request).stdout
    assert run_json("explain", request)["drafts"][1]["state"] == "passed"


def test_explain_in_full_adds_the_topology_the_rows_and_the_ballots(requests):
    words = " ".join(run("explain", requests["agreed"], "--full").stdout.split())
    assert '"strategy":"mine:scripted"' in words
    assert "+0.000s input:1" in words
    assert words.count('"weight": 1.0') == 3


def test_the_provenance_has_every_row_and_the_topology_that_it_names(requests):
    provenance = run_json("explain", requests["agreed"], "--full")["provenance"]
    kinds = [row["kind"] for row in provenance["rows"]]
    assert kinds[:3] == ["submitted", "opened", "percept"]
    assert sorted(kinds[3:-2]) == ["draft"] * 3 + ["judged"] * 3
    assert kinds[-2:] == ["decided", "reply"]
    assert list(provenance["topologies"]) == [provenance["rows"][1]["body"]["topology"]]


def test_explain_shows_a_correction(requests):
    run("feedback", requests["agreed"], "5")
    assert "  feedback 5" in run("explain", requests["agreed"]).stdout.splitlines()


def test_a_request_with_no_plan_has_no_diagram(requests):
    assert "has no plan to draw" in refusal("explain", requests["agreed"], "--mermaid")


def test_explain_with_wait_exits_with_3_at_a_question(requests):
    assert "approve?" in run("explain", requests["waiting"], "--wait", code=3).stdout


def test_a_logged_row_has_its_request_round_and_cause(requests):
    row = logged("candidate.1")[0]
    assert (row["request"], row["round"], row["cause"]) == (requests["agreed"], 1, "percept.1:1")


def test_a_family_stands_for_all_its_topics(requests):
    topics = {row["topic"] for row in logged("candidate")}
    assert topics == {"candidate.1", "candidate.2", "candidate.3"}


def test_a_mistyped_topic_gets_a_suggestion(requests):
    assert 'Did you mean "percept.1"' in refusal("log", "precept.1")


def test_the_rows_of_one_request_are_read_without_a_scan(requests, monkeypatch):
    request = requests["unconfirmed"]
    expected = [row for row in logged("candidate") if row["request"] == request]
    monkeypatch.delattr(log_rows, "scan")
    assert logged("candidate", "--request", request) == expected


@pytest.mark.parametrize("of_one_request", [False, True])
def test_following_the_log_gives_each_new_row_once(world, requests, of_one_request):
    reference = requests["waiting"] if of_one_request else None
    earlier = [row for row in world.rows("input") if reference in (None, row.request)]
    with RequestStore(world.home) as store:
        rows = log_rows.read_rows(store, "input", reference, follow=True)
        assert [next(rows).id for _ in earlier] == [row.id for row in earlier]
        run("cancel", requests["waiting"])
        assert next(rows).kind == "cancelled"
        rows.close()


def test_a_finished_request_cannot_be_cancelled(requests):
    assert "already done" in refusal("cancel", requests["agreed"])


def test_cancelling_twice_is_no_error(requests):
    request = requests["waiting"]
    run("cancel", request)
    assert run("cancel", request).stderr == f"cancelled request {request}\n"


def test_the_prompt_asks_again_after_a_reply_that_does_not_fit(
    world, requests, monkeypatch, capsys
):
    monkeypatch.setattr("sys.stdin", io.StringIO("perhaps\nyes\n"))
    monkeypatch.setattr(select, "select", lambda readers, *_: (readers, [], []))
    with RequestStore(world.home) as store:
        watchers.Prompter(store)(store.find(requests["waiting"]))
    assert "Give one of: yes, no." in capsys.readouterr().err
    reply = world.rows("input", "responded")[-1]
    assert (reply.request, reply.record.value) == (requests["waiting"], "yes")


def test_the_prompt_ends_when_the_question_is_settled_elsewhere(world, requests, monkeypatch):
    monkeypatch.setattr(select, "select", lambda *_: ([], [], []))
    with RequestStore(world.home) as store:
        story = store.find(requests["waiting"])
        questions.respond(store, story.id, "yes", "a test")
        assert story.waiting
        watchers.Prompter(store)(story)
    assert not story.waiting
