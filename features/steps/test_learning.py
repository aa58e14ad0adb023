"""The steps of learning.feature."""

import os
import signal

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from tests.command_line import run, run_json
from tests.intake import exported
from tests.learning import TOPICS, give_answers, messages, review_to_the_end, write

scenarios("learning.feature")


@pytest.fixture
def seen():
    return []


@given(parsers.parse("a job with no model that sorts messages, with an error of at most {most:d}%"))
def a_job(world, most):
    run("init", "--labels", ",".join(TOPICS), "--no-model", "--max-error", most / 100)


@given(parsers.parse("{count:d} messages are queued"), target_fixture="rows")
def queued(count):
    rows = messages(count)
    run("batch", write("rows.jsonl", rows), "--no-wait")
    return rows


@when("the reviewer answers the first rows that are asked about")
def first_turn(rows, seen):
    seen += run_json("review", "--next", 15)
    give_answers(seen, rows)


@when("the Learner is killed")
def kill_the_learner(world):
    os.kill(world.pid("learner_1"), signal.SIGKILL)


@when("the reviewer answers until nothing more is needed")
def other_turns(rows, seen):
    seen += review_to_the_end(rows)


@then("one audit is certified", target_fixture="audit")
def certified():
    (audit,) = run_json("report")["audits"]
    assert audit["state"] == "certified"
    return audit["id"]


@then("the export has every right label, and each row that nobody saw is accepted on that audit")
def the_export(rows, seen, audit):
    assert exported("id", "answer") == [(row["id"], row["expected"]) for row in rows]
    unseen = {row["id"] for row in rows} - {item["id"] for item in seen}
    accepted = {row for row in exported("id", "status", "audit") if row[1] == "accepted"}
    assert accepted == {(row, "accepted", audit) for row in unseen}
