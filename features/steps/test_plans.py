"""The steps of plans.feature."""

import gzip
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from tests.command_line import run, run_json
from tests.pipeline import Pipeline, ask_once
from tests.plans import lines, step, tool, write
from tests.tool_user import calling, summing
from tests.world import ROOT, drafter, until

scenarios("plans.feature")

MIGRATION = """
def work(what: str, decision: str = ""):
    append(f"{what} with {decision}" if decision else what)
    return {"missing": ["region"] if what == "port" and not decision else []}
"""


@pytest.fixture
def pipeline(world):
    with Pipeline(world) as made:
        yield made


@given(parsers.parse('the example "{name}"'))
def example(world, name):
    skipped = shutil.ignore_patterns(".multidraft", "logs", "archive", "service.json")
    shutil.copytree(ROOT / "examples" / name, world.path, dirs_exist_ok=True, ignore=skipped)


@given(parsers.parse('a model that plans "{first}" and then "{second}"'))
def model(ollama, first, second):
    ollama.script = calling(summing(first), summing(second))


@when(parsers.parse('I ask "{text}"'), target_fixture="result")
def ask(world, text):
    return ask_once(world, text)


@then(parsers.parse("the answer is {answer:d}, and it is verified"))
def verified(result, answer):
    assert (result.answer, result.outcome) == (answer, "verified")


@then(parsers.parse('the request fails, since "{reason}"'))
def refuted(result, reason):
    assert result.state == "failed"
    assert reason in result.error


@then(
    parsers.parse(
        "the plan was on record before its {count:d} tool calls, each of which is one step"
    )
)
def on_record(world, result, count):
    (draft,) = world.rows("candidate.", "draft")
    intents = world.rows("tool.", "intent")
    assert len(intents) == count
    assert draft.at <= intents[0].at
    assert [row.record.place.step for row in intents] == [step.id for step in result.plan.steps]


def work(name, what, goal, decision=None, **more):
    args = {"what": what, "decision": decision} if decision else {"what": what}
    return step(name, "work", args, goal=goal, **more)


@given("a migration whose third step meets a field that the new API omits")
def migration(world):
    world.mine(MIGRATION)
    covered = {"properties": {"missing": {"maxItems": 0}}}
    write(
        world,
        work("1", "list", "list the callers of the old client"),
        work("2", "check", "check that the new API has the fields in use", after="1"),
        work("3", "port", "port the callers", requires={"2": covered}, expect=covered),
        work("4", "remove", "remove the old client", after="3"),
    )


@given("two voices that repair it alike, and one that would redo a finished step")
def repairers(world):
    world.mine(MIGRATION)
    tell = work("3a", "tell", "tell the API's owner about the missing field", after="2")
    porting = work("3b", "port", "port the remaining callers", "drop the field", after="3a")
    write(world, tell, porting | {"ask": "May the field be dropped?"}, file="round-2-plan.json")
    write(world, work("2", "check again", "check"), file="round-2-redo.json")
    world.topology(
        drafter("mine:plan", file="redo.json"),
        drafter("mine:plan"),
        drafter("mine:plan", tag="other"),
        tool("mine:work", policy="allow", trusted=True),
    )


@when("the migration is run", target_fixture="result")
def run_migration(pipeline):
    return pipeline.run(json.loads(Path("plan.json").read_text()))


@when("the runbook is run", target_fixture="result")
def run_runbook(world):
    run("spawn", "--detach")
    return run_json("run", "plan.json", code=3)


@then("the observation has gone through Perception, and three repairs have competed")
def competed(result):
    (percept,) = result.percepts
    assert percept.round == 2
    assert '{"missing": ["region"]}' in percept.text
    _, redo, winner, same = result.drafts
    assert "finished or was not affected" in redo.lost_because
    assert winner.lost_because is None
    assert "same plan" in same.lost_because


@then("the plan reads")
def plan_reads(result, datatable):
    assert [[step.id, step.state, step.goal] for step in result.plan.steps] == datatable[1:]


@then("explain shows the observation and the trigger")
def explained(result):
    text = " ".join(run("explain", result.request).stdout.split())
    assert 'observed {"missing": ["region"]} trigger it is not as expected: $.missing' in text
    assert "replaced by 3a, 3b" in text
    assert "May the field be dropped?" in text


@then(parsers.parse('the tools have run exactly "{calls}"'))
def ran(world, calls):
    assert ", ".join(lines(world)) == calls


@when("the operator agrees to drop the field")
def decides(pipeline, result):
    assert pipeline.respond(result, "yes").state == "done"


@given("its scratch folder with two large logs and a small one")
def scratch(world):
    subprocess.run([sys.executable, "prepare.py"], check=True)


@then(parsers.parse('it waits for approval to archive "{paths}"'))
def waits(result, paths):
    assert [question["args"] for question in result["questions"]] == [{"paths": paths.split(", ")}]


@when("every process is killed")
def killed(world):
    world.kill_everything()


@when("the operator approves, and every process is killed again once the service is being started")
def approves(world, result):
    service = world.path / "service.py"
    whole = service.read_text()
    service.write_text("import time; open('starting', 'w'); time.sleep(99)")
    run("respond", result["questions"][0]["id"], "yes", "--no-wait")
    until((world.path / "scratch/starting").exists)
    world.kill_everything()
    service.write_text(whole)


@then("after a restart the runbook is verified")
def runbook_verified(result):
    ended = run_json("explain", result["request"], "--wait")
    assert (ended["outcome"], ended["error"]) == ("verified", None)


@then("each large log is archived once, the small one is left, and the service answers")
def archived(world):
    scratch = world.path / "scratch"
    archives = sorted((scratch / "archive").iterdir())
    assert [gzip.decompress(path.read_bytes()).count(b"\n") for path in archives] == [20_000, 9_000]
    assert [path.name for path in (scratch / "logs").iterdir()] == ["cron.log"]
    assert runpy.run_path("mine.py")["health"](scratch)["status"] == "ok"
