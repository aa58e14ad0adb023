"""Each rule of the audit fires on a log that breaks it, and none on a log that does not."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from multidraft.app.audit.offline import audit
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from tests.command_line import execute_sql, refusal, restore_recorded_log, run, run_json


@pytest.fixture
def requests(world, tmp_path_factory):
    return restore_recorded_log(world, tmp_path_factory)


@pytest.fixture
def entries(world, requests):
    """The recorded log, as entries that can be changed and written to another."""
    rows = sorted(world.rows(""), key=lambda row: row.at)
    return [Entry(row.topic, row.record, row.request, row.round, row.cause) for row in rows]


@pytest.fixture
def digest(requests):
    return run("audit").stdout.strip()


def edited(entries, kind, **changes):
    """The entries, with those fields changed in every record of one kind."""
    return [
        with_changes(entry, **changes) if isinstance(entry.record, kind) else entry
        for entry in entries
    ]


def with_changes(entry, **changes):
    return replace(entry, record=replace(entry.record, **changes))


def first(entries, kind):
    return next(entry for entry in entries if isinstance(entry.record, kind))


def rules_that_fire(world, entries, digest=None):
    """Audit a forged log of these entries, whose hash chains are sound and whose queue is true."""
    with closing(open_log(Home(world.path / "forged"))) as log:
        with log.transaction() as transaction:
            for entry in entries:
                transaction.append(entry)
            for request in unfinished_requests(world):
                transaction.enqueue(request, "job", batch=False)
        return {finding.rule for finding in audit(log, digest).findings}


def unfinished_requests(world):
    with closing(open_log(world.home)) as log:
        return log.under_way()


def reported_rules(*arguments):
    return {finding["rule"] for finding in run_json("audit", *arguments, code=1)["findings"]}


def test_a_true_copy_of_a_log_breaks_no_rule(world, entries):
    assert rules_that_fire(world, entries) == set()


@pytest.mark.parametrize(
    ("kind", "changes", "rule"),
    [
        (r.Opened, {"readers": ("perception_1", "perception_2")}, "unaccounted"),
        (r.Decided, {"ballots": ()}, "unaccounted"),
        (r.Replied, {"answer": 5}, "foreign_reply"),
        (r.StepEnded, {"state": "failed"}, "foreign_reply"),
        (r.Gated, {"verdict": "deny"}, "ungated"),
        (r.ToolBegan, {"binding": "another"}, "ungated"),
        (r.Responded, {"value": "no"}, "ungated"),
        (r.Submitted, {"read_only": True}, "ungated"),
    ],
    ids=[
        "a reader is not heard",
        "a draft is not counted",
        "the reply is not the winner's",
        "done with a failed step",
        "a call was denied",
        "a call has other arguments than were allowed",
        "a call was refused by the operator",
        "a read-only request wrote",
    ],
)
def test_an_edited_record_breaks_its_rule(world, entries, kind, changes, rule):
    assert rules_that_fire(world, edited(entries, kind, **changes)) == {rule}


def test_a_second_attempt_at_a_write_is_repeated(world, entries):
    again = with_changes(first(entries, r.ToolBegan), attempt=1)
    assert rules_that_fire(world, [*entries, again]) == {"repeated"}


@pytest.mark.parametrize("kind", [r.Replied, r.Perceived])
def test_a_second_row_for_one_event_is_doubled(world, entries, kind):
    assert rules_that_fire(world, [*entries, first(entries, kind)]) == {"doubled"}


@pytest.mark.parametrize("kind", [r.Submitted, r.Perceived])
def test_a_request_that_is_not_queued_or_was_never_submitted_is_lost(world, entries, kind):
    stray = replace(first(entries, kind), request="other")
    assert rules_that_fire(world, [*entries, stray]) == {"lost"}


def test_a_digest_holds_while_the_log_grows(requests, digest):
    run("cancel", requests["waiting"])
    said = run("audit", "--expect", digest).stderr
    assert said.endswith("no problem, and all that the digest covers is as it was.\n")


def test_a_digest_shows_an_edit_whose_hashes_were_made_anew(world, entries, digest):
    forged = edited(entries, r.Perceived, raw="edited")
    assert rules_that_fire(world, forged, digest) == {"rewritten"}


def test_a_digest_shows_a_removed_topic(world, digest):
    execute_sql(
        world,
        "DELETE FROM rows WHERE topic = 'tool.action_1'",
        "DELETE FROM topics WHERE topic = 'tool.action_1'",
    )
    assert "removed" in reported_rules("--expect", digest)


def test_a_digest_that_is_cut_short_is_refused(digest):
    assert "no head digest" in refusal("audit", "--expect", digest[:-9])


def test_an_empty_digest_is_refused(requests):
    assert "no head digest" in refusal("audit", "--expect", "")


def test_an_unreadable_body_is_damaged(world, requests):
    execute_sql(world, "UPDATE rows SET body = x'c1' WHERE kind = 'percept'")
    assert reported_rules() == {"chain", "damaged"}


@pytest.mark.parametrize("change", ["at = at + 1", "body = NULL"])
def test_a_changed_time_or_a_body_removed_without_pruning_breaks_the_chain(world, requests, change):
    execute_sql(world, f"UPDATE rows SET {change} WHERE kind = 'percept'")
    assert "chain" in reported_rules()


def test_a_damaged_log_gets_no_digest(world, requests):
    execute_sql(world, "UPDATE rows SET at = at + 1 WHERE kind = 'percept'")
    assert run("audit", code=1).stdout == ""
    assert run_json("audit", code=1)["digest"] is None


def test_doctor_names_a_broken_chain(world, requests):
    execute_sql(world, "UPDATE rows SET at = at + 1 WHERE kind = 'percept'")
    assert "problem the hash chain breaks at percept.1:1" in run("doctor", code=1).stdout
