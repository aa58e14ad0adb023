"""The two promises: a release's public surface still works, and what it stored still opens."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from multidraft.app.request_store import RequestStore
from multidraft.app.users import Users
from tests import learning
from tests.archives import extract
from tests.command_line import run, run_json
from tests.plans import lines
from tests.released.learned import JOBS
from tests.released.surface import PARTS

RELEASED = Path(__file__).with_name("released")
STARTS_PROCESSES = ("instance flags", "MCP tools")


def fixtures(pattern):
    files = sorted(RELEASED.glob(pattern))
    assert files
    return pytest.mark.parametrize("file", files, ids=lambda file: file.name.partition(".")[0])


def losses(now, then, path=""):
    """What `then` had and `now` has lost or changed. An object may gain keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key in now:
                yield from losses(now[key], value, f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for number, (item_now, item_then) in enumerate(zip(now, then, strict=True)):
            yield from losses(item_now, item_then, f"{path}/{number}")
    elif path.endswith("/required") and not now:
        return  # what was required may become optional
    elif now != then:
        yield f"{path} was {then!r} and is {now!r}"


def new_obligations(now, then, path=""):
    """The flags and arguments that a caller must now give, and that `then` did not have."""
    for key, value in now.items():
        if not isinstance(value, dict):
            continue
        if key in then:
            yield from new_obligations(value, then[key], f"{path}/{key}")
        elif value.get("required") is True:
            yield f"{path}/{key} is new and required"


def test_the_comparison_finds_a_lost_flag_a_changed_default_and_a_new_obligation():
    then = {"ask": {"--to": {}, "most": {"default": 5}}}
    now = {"ask": {"most": {"default": 6}, "--by": {"required": True}, "--new": {}}}
    assert list(losses(now, then)) == ["/ask/--to is gone", "/ask/most/default was 5 and is 6"]
    assert list(new_obligations(now, then)) == ["/ask/--by is new and required"]


@fixtures("*.surface.json")
@pytest.mark.parametrize(
    "part",
    [
        pytest.param(part, marks=pytest.mark.slow) if part in STARTS_PROCESSES else part
        for part in PARTS
    ],
)
def test_the_public_surface_of_a_release_is_still_there(file, part):
    then = json.loads(file.read_text())[part]
    now = json.loads(json.dumps(PARTS[part]()))
    assert list(losses(now, then)) == []
    assert list(new_obligations(now, then)) == []


def approve_until_done(mind, request):
    """An approval holds only for its own workspace, so a moved job is asked a second time."""
    for _ in range(2):
        for question in mind.result(request).questions:
            mind.respond(question.id, "yes")
    return mind.result(request)


@fixtures("*.db.gz")
def test_a_log_of_a_release_opens_whole_and_its_work_goes_on(world, file):
    world.home.create().database.write_bytes(gzip.decompress(file.read_bytes()))
    kept = json.loads(file.with_suffix("").with_suffix(".json").read_text())
    world.write("multidraft.toml", kept["topology"])
    assert world.json("audit")["rows"] == kept["rows"]
    with world.open() as mind:
        for then in kept["finished"]:
            assert list(losses(mind.explain(then["request"]).to_dict(), then)) == []
        world.let_go()
        for request in kept["unfinished"]:
            result = approve_until_done(mind, request)
            assert result.state == "done", result.error
    world.run("audit")


def unpack(world, file):
    """Put the job's folder where the test runs, and return what the release said of it."""
    extract(file, world.path)
    return json.loads(file.with_name(file.name.replace(".tar.xz", ".json")).read_text())


def losses_in_the_export(world, said):
    run("export", "-o", "export.jsonl")
    rows = [json.loads(line) for line in lines(world, "export.jsonl")]
    for then in said["export"]:
        del then["origin"]  # the job's folder is somewhere else now
    return list(losses(rows, said["export"]))


@fixtures("*.home.tar.xz")
def test_a_home_of_a_release_says_what_it_said(world, file):
    said = unpack(world, file)
    assert world.json("audit")["rows"] == said["rows"]
    assert list(losses(world.json("questions"), said["questions"])) == []
    with world.open() as mind:
        for then in said["results"]:
            assert list(losses(mind.explain(then["request"]).to_dict(), then)) == []
    assert losses_in_the_export(world, said) == []


@fixtures("*.home.tar.xz")
def test_a_waiting_approval_of_a_release_can_be_given(world, file):
    (question,) = unpack(world, file)["questions"]
    with world.open() as mind:
        assert approve_until_done(mind, question["request"]).state == "done"
    assert (world.path / "note.txt").read_text() == "filed"
    world.run("audit")


@fixtures("*.home.tar.xz")
def test_the_track_records_of_a_release_carry_over(world, file):
    said = unpack(world, file)
    weights = {voice["by"][0]: voice["weight"] for voice in said["stats"]}
    with world.open() as mind:
        result = mind.ask("Bins, 2 of them: 18")
    assert {draft.by: round(draft.weight, 2) for draft in result.drafts} == weights
    assert {voice["by"][0]: voice["weight"] for voice in world.json("stats")} == weights


@fixtures("*.learned.tar.xz")
@pytest.mark.parametrize("from_the_log_alone", [False, True])
def test_a_job_that_has_learned_keeps_its_rows_its_audit_and_its_people(
    world, file, from_the_log_alone
):
    said = unpack(world, file)
    if from_the_log_alone:
        shutil.rmtree(world.home.path / "projections")
    assert run_json("audit")["rows"] == said["rows"]
    assert losses_in_the_export(world, said) == []
    assert list(losses(run_json("history"), said["history"])) == []
    report = run_json("report")
    assert report["accepted"]["audit"] > 0
    for key in ("rows", "accepted", "audits"):  # the rest is estimated
        assert list(losses(report[key], said["report"][key])) == []
    with RequestStore(world.home) as store:
        assert Users(store.log).with_token(said["token"].encode()).name == "clerk"


@fixtures("*.learned.tar.xz")
@pytest.mark.usefixtures("processes")
def test_a_job_that_has_learned_goes_on_and_delivers_nothing_twice(world, file):
    said = unpack(world, file)
    delivered = lines(world)
    assert "Finished before: 60" in run("batch", "rows.jsonl").stderr
    assert lines(world) == delivered

    accepted = next(row["id"] for row in said["export"] if row["status"] == "accepted")
    run("feedback", accepted, "--dismiss")
    run("deliver")
    assert lines(world) == [*delivered, f"withdrawn {accepted}"]

    _, make_rows = JOBS[said["job"]]
    (row,) = make_rows(1, seed=2)
    assert learning.batch([row], "new.jsonl")[row["id"]]["answer"] == row["expected"]
