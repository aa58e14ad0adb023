"""Each rule of the audit fires on a log that breaks it, and none on a log that does not."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

from msgspec.structs import replace

from multidraft.app.audit.offline import audit
from multidraft.auditor.health import HealthWatch as Watch
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from multidraft.runtime.status import Snapshot
from tests.plans import appending, plan, tool
from tests.world import drafter, until


def rewritten(world, change):
    """A copy of the log with sound hash chains, whose rows have each been through `change`."""
    rows = sorted(world.rows(""), key=lambda row: row.at)
    home = Home(world.path / "forged")
    shutil.rmtree(home.path, ignore_errors=True)
    log = open_log(home)
    with log.transaction() as transaction:
        for row in rows:
            transaction.append(
                Entry(
                    row.topic, change(row.record) or row.record, row.request, row.round, row.cause
                )
            )
    return log, rows


def test_each_invariant_fires_and_the_digest_shows_edits_and_a_removed_tail(world):
    world.topology(drafter("mine:say"), tool("mine:append"))
    with world.open() as mind:
        mind.ask("q")
        waiting = mind.run(plan(appending("a")))
        mind.respond(waiting.request, "yes")
        mind.result(waiting.request)
        digest = world.run("audit").stdout.strip()
        mind.ask("later")
    assert (
        "no problem, and all that the digest covers"
        in world.run("audit", "--expect", digest).stderr
    )
    assert "no head digest" in world.error("audit", "--expect", digest[:-9])

    def fired(kind=None, more=(), expect=None, **changes):
        log, rows = rewritten(
            world, lambda record: record.kind == kind and replace(record, **changes)
        )
        with closing(log):
            with log.transaction() as transaction:
                for again, own in more:
                    row = next(each for each in rows if each.record.kind == again)
                    own = replace(row.record, **own)
                    transaction.append(
                        Entry(
                            row.topic,
                            own,
                            "other" if again == "submitted" else row.request,
                            row.round,
                            row.cause,
                        )
                    )
            return sorted({flag.rule for flag in audit(log, expect).findings})

    assert fired() == []
    assert fired("opened", readers=("perception_1", "perception_2")) == ["unaccounted"]
    assert fired("decided", ballots=()) == ["unaccounted"]
    assert fired("reply", answer=5) == ["foreign_reply"]
    assert fired("step_ended", state="failed") == ["foreign_reply"]
    assert fired("gate", verdict="deny") == ["ungated"]
    assert fired("intent", binding="another") == ["ungated"]
    assert fired("responded", value="no") == ["ungated"]
    assert fired("submitted", read_only=True) == ["ungated"]
    assert fired(more=[("intent", {"attempt": 1})]) == ["repeated"]
    assert fired(more=[("reply", {})]) == fired(more=[("percept", {})]) == ["doubled"]
    assert fired(more=[("submitted", {})]) == ["lost"]
    assert fired("percept", raw="edited", expect=digest) == ["rewritten"]

    def after(*statements):
        shutil.rmtree("copy", ignore_errors=True)
        shutil.copytree(world.home.path, "copy")
        with closing(sqlite3.connect("copy/log.db")) as db, db:
            for statement in statements:
                db.execute(statement)
        report = world.json("audit", "--home", "copy", "--expect", digest, code=1)
        assert report["digest"] is None
        return {each["rule"] for each in report["findings"]}

    assert after("UPDATE rows SET body = x'c1' WHERE kind = 'percept'") == {"chain", "damaged"}
    assert after("UPDATE rows SET at = at + 1 WHERE kind = 'gate'") >= {"chain"}
    assert "removed" in after(
        "DELETE FROM rows WHERE topic = 'tool.action_1'",
        "DELETE FROM topics WHERE topic = 'tool.action_1'",
    )


def test_the_auditor_flags_a_forged_effect_as_it_is_written(world):
    world.topology(drafter("mine:say"), "[[auditor]]")
    with world.open() as mind, closing(open_log(world.home)) as log:
        request = mind.ask("q").request
        with log.transaction() as transaction:
            transaction.append(Entry("tool.action_1", r.ToolBegan("rm", "write", "x"), request, 1))
        (row,) = until(lambda: world.rows("auditor."))
        assert (row.record.rule, row.request) == ("ungated", request)
        os.kill(pid := world.pid("auditor_1"), signal.SIGKILL)
        until(lambda: world.pid("auditor_1") != pid)
        assert "flag: auditor_1: ungated" in world.run("status").stdout


def test_case_24_a_worker_that_is_alive_but_takes_no_work_is_flagged(world):
    world.topology(drafter("mine:gated"), "[[auditor]]\nevery = 0.2\n[limits]\nstall = 2")
    with world.open() as mind:
        tickets = [mind.submit("q") for _ in range(2)]
        until(lambda: world.rows("auditor."))
        (stuck,) = world.json("status", "reason_plan_1")
        assert stuck["cursors"]["percept.1"]["lag"] == 2 and stuck["flags"][0].startswith(
            "stalled: "
        )
        assert (
            "flag: auditor_1: stall: reason_plan_1: rows wait for it" in world.run("status").stdout
        )
        world.let_go()
        assert [mind.result(ticket).answer for ticket in tickets] == [4, 4]
        until(lambda: not any(each["flags"] for each in mind.status()))
    assert [(row.record.rule, row.record.cleared) for row in world.rows("auditor.")] == [
        ("stall", False),
        ("stall", True),
    ]


def test_lag_crash_loops_and_the_dead_are_flagged():
    watch = Watch(most_lag=10)

    def rules(now, pid=1, state="idle", lag=0, error=None):
        cursors = {"t": {"at": 0, "lag": lag}}
        seen = Snapshot(
            name="x", kind="k", pid=pid, host="", state=state, cursors=cursors, error=error
        )
        return [flag.rule for flag in watch.flags([seen], now)]

    assert (rules(0, lag=10), rules(1, lag=11)) == ([], ["lag"])
    assert [rules(now, pid=now) for now in (2, 3, 4)] == [[], [], ["crash_loop"]]
    assert [rules(now, 4, "dead") for now in (70, 71)] == [[], ["down"]]
    assert rules(72, 4, "dead", error="given up after 5 deaths") == ["crash_loop"]


def test_explain_gives_full_provenance(world, ollama):
    world.topology(drafter("direct", prompt="Be exact."), '[[check]]\nuse = "in_source"')
    request = world.json("ask", "2 and 2 are 4")["request"]
    text = " ".join(world.run("explain", request, "--full").stdout.split())
    for part in (
        "user 2 and 2 are 4 Be exact.",
        "digest sha-tiny:latest",
        '"strategy":"direct"',
        '"weight": 1.0',
        "+0.000s input:1",
    ):
        assert part in text
    found = world.json("explain", request, "--full")["provenance"]
    assert [row["kind"] for row in found["rows"]] == [
        "submitted",
        "opened",
        "percept",
        "call",
        "call_ended",
        "draft",
        "judged",
        "decided",
        "reply",
    ]
    assert list(found["topologies"]) == [found["rows"][1]["body"]["topology"]]
