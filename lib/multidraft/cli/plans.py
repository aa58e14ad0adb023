"""The commands run, questions and respond."""

import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from multidraft.app import processes, questions
from multidraft.app.dry_run import DryRunStep, dry_run
from multidraft.app.inputs import read_setting
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.app.terms import Terms
from multidraft.app.written_plans import prepare_plan
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import exit_codes, following, options, show, steps
from multidraft.formats import records as r
from multidraft.story.result import result_of
from multidraft.story.story import Story


@click.command("run")
@click.argument("file", metavar="PLAN.json", type=Path)
@click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="Give an input.")
@click.option(
    "--dry-run",
    "is_dry_run",
    is_flag=True,
    help="Check it and show the gate's rulings. Run nothing.",
)
@options.read_only
@options.no_wait
@options.for_operator
@options.require
@options.as_json
@options.topology
@options.model
@options.by
@options.home
def run_command(
    file: Path,
    settings: tuple[str, ...],
    is_dry_run: bool,
    read_only: bool,
    no_wait: bool,
    for_operator: bool,
    require: r.Outcome | None,
    as_json: bool,
    topology_file: Path | None,
    model: str | None,
    by: str | None,
    home: Home,
) -> None:
    """Have Action carry out a written plan, and print its answer."""
    # A wrong plan is refused before anything is started.
    topology = processes.topology_for(home, topology_file, model)
    plan = prepare_plan(file, _read_inputs(settings), topology, home)
    if is_dry_run:
        _print_dry_run(dry_run(plan, topology, home, read_only), as_json)
        return

    with Session(home, topology_file, model, by) as session:
        request = session.submitter.run_plan(plan, Terms(read_only=read_only, require=require))
        if no_wait:
            following.leave_running(session, request, as_json)
        else:
            following.see_through(session, request, as_json=as_json, for_operator=for_operator)


def _read_inputs(settings: tuple[str, ...]) -> dict[str, Any]:
    inputs = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not (name and equals):
            raise InputError(f'--set takes NAME=VALUE, not "{setting}". Add the missing part.')
        inputs[name] = read_setting(text)
    return inputs


def _print_dry_run(forecast: list[DryRunStep], as_json: bool) -> None:
    if as_json:
        show.json_out({"version": 1, "steps": msgspec.to_builtins(forecast)})
    else:
        header = ("STEP", "AFTER", "CALL", "GATE", "WHY")
        show.print_table(header, [_dry_run_row(step) for step in forecast])
    refused = [step.id for step in forecast if step.gate == "deny"]
    if refused:
        show.say(f"Nothing was run. The gate would refuse step {', '.join(refused)}.")
        sys.exit(exit_codes.PROBLEM_FOUND)
    show.say("The plan is sound. Nothing was run.")


def _dry_run_row(step: DryRunStep) -> list[object]:
    call = f"{step.tool} {preview(step.args, 70)}" if step.tool else step.delegate
    if call and step.for_each is not None:
        call += f" for each of {preview(step.for_each, 40)}"
    return [step.id, ", ".join(step.after) or None, call, step.gate, preview(step.reason, 100)]


@click.command("questions")
@options.as_json
@options.home
def questions_command(as_json: bool, home: Home) -> None:
    """List what waits for the operator, oldest first."""
    waiting = []
    if home.has_log():
        with RequestStore(home) as store:
            waiting = questions.open_questions(store.log)
    if as_json:
        show.json_out([question.to_dict() for question in waiting])
    elif waiting:
        show.out("\n\n".join(map(steps.question_text, waiting)))
        show.say(f"\nReply with: multidraft respond ID VALUE{options.repeated()}")
    else:
        show.say("No question is open.")


@click.command("respond", context_settings={"ignore_unknown_options": True})
@click.argument("reference", metavar="ID")
@click.argument("value")
@click.option("--no-wait", is_flag=True, help="Leave a topology running, and return at once.")
@options.topology
@options.model
@options.by
@options.home
def respond_command(
    reference: str,
    value: str,
    no_wait: bool,
    topology_file: Path | None,
    model: str | None,
    by: str | None,
    home: Home,
) -> None:
    """Reply to a question, as text or JSON. "yes" approves, and "no" refuses.

    If no topology was spawned, this runs one until the request ends or waits again.
    """
    if value.startswith("--"):  # unknown options get here, so that -5 can
        raise InputError(f"there is no option {value}. See `multidraft respond --help`.")
    with RequestStore.existing(home, by) as store:
        topology = processes.topology_for(home, topology_file, model)  # a wrong -t records nothing
        reply = questions.respond(store, reference, value, "respond", from_keyboard=True)
    show.say(f"Recorded for {reply.question}: {preview(reply.value)}")

    if reply.job != topology.name:
        show.say(f'Request {reply.request} goes on when the topology "{reply.job}" next runs.')
        return
    if processes.runs_unattended(home):
        return
    with Session(home, topology_file, model, by) as session:
        if no_wait:
            session.attachment.keep()
            return
        story = following.wait(session, reply.request)
    _say_how_it_went_on(story)


def _say_how_it_went_on(story: Story) -> None:
    if not story.finished:
        following.say_waiting(story)
        return
    result = result_of(story)
    show.say(f"request {story.id}: {result.error or preview(result.answer, 200)}", result.state)
