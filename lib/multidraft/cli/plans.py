"""run, questions and respond."""

import sys
from pathlib import Path
from typing import Any

import click

from multidraft.app import operator as questions
from multidraft.app.inputs import read_setting
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.app.written_plans import prepared, rehearsal
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import following, options, show, steps
from multidraft.formats import records as r
from multidraft.runtime.peers import Peers
from multidraft.runtime.running import choose
from multidraft.story.result import result_of


def _inputs(settings: tuple[str, ...]) -> dict[str, Any]:
    found = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not (name and equals):
            raise InputError(f'--set takes NAME=VALUE, not "{setting}". Add the missing part.')
        found[name] = read_setting(text)
    return found


@click.command("run")
@click.argument("file", metavar="PLAN.json", type=Path)
@click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="Give an input.")
@click.option("--dry-run", is_flag=True, help="Check it and show the gate's rulings. Run nothing.")
@options.read_only
@options.no_wait
@options.for_operator
@options.require
@options.as_json
@options.topology
@options.model
@options.home
def run_command(
    file: Path,
    settings: tuple[str, ...],
    dry_run: bool,
    read_only: bool,
    no_wait: bool,
    for_operator: bool,
    require: r.Outcome | None,
    as_json: bool,
    topology_file: Path | None,
    model: str | None,
    home: Home,
) -> None:
    """Have Action carry out a written plan, and print its answer."""
    topology = choose(home, topology_file, model)
    plan = prepared(file, _inputs(settings), topology, home)  # before anything is started
    if dry_run:
        _show_rehearsal(rehearsal(plan, topology, home, read_only), as_json)
        return
    with Session(home, topology_file, model) as session:
        request = session.run(plan, read_only=read_only, require=require)
        following.see_through(session, request, as_json, no_wait, for_operator)


def _show_rehearsal(found: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        show.json_out({"version": 1, "steps": found})
    else:
        rows = [
            (
                each["id"],
                ", ".join(each["after"]) or None,
                f"{each['tool']} {preview(each['args'], 70)}" if each["tool"] else each["delegate"],
                each["gate"],
                preview(each["reason"], 100),
            )
            for each in found
        ]
        click.echo(show.table(("STEP", "AFTER", "CALL", "GATE", "WHY"), rows))
    if refused := [each["id"] for each in found if each["gate"] == "deny"]:
        show.say(f"Nothing was run. The gate would refuse step {', '.join(refused)}.")
        sys.exit(1)
    show.say("The plan is sound. Nothing was run.")


@click.command("questions")
@options.as_json
@options.home
def questions_command(as_json: bool, home: Home) -> None:
    """List what waits for the operator, oldest first."""
    found = []
    if home.has_log():
        with RequestStore(home) as store:
            found = questions.open_questions(store.log)
    if as_json:
        show.json_out([question.to_dict() for question in found])
    elif found:
        show.out("\n\n".join("\n".join(steps.question_lines(question)) for question in found))
        show.say(f"\nReply with: multidraft respond ID VALUE{options.repeated()}")
    else:
        show.say("No question is open.")


@click.command("respond", context_settings={"ignore_unknown_options": True})
@click.argument("reference", metavar="ID")
@click.argument("value")
@click.option("--no-wait", is_flag=True, help="Leave a topology running, and return at once.")
@options.topology
@options.model
@options.home
def respond_command(
    reference: str,
    value: str,
    no_wait: bool,
    topology_file: Path | None,
    model: str | None,
    home: Home,
) -> None:
    """Reply to a question, as text or JSON. "yes" approves, and "no" refuses.

    If no topology was spawned, this runs one until the request ends or waits again.
    """
    if value.startswith("--"):  # unknown options get here, so that -5 can
        raise InputError(f"there is no option {value}. See `multidraft respond --help`.")
    with RequestStore.existing(home) as store:
        asked = questions.find_question(store.log, reference)
        reply = questions.read_reply(asked.record, value, typed=True)
        job, request = store.find(asked.id).submitted.job, asked.request or ""
        topology = choose(home, topology_file, model)
        questions.respond(store.log, asked, reply, "respond")
    show.say(f"Recorded for {asked.id}: {preview(reply)}")
    peers = Peers(home)
    if topology.name != job:
        show.say(f'Request {request} goes on when the topology "{job}" next runs.')
    elif (
        not any(c.kind == "action" for c in peers.live_processes()) or peers.here.transient.exists()
    ):
        with Session(home, topology_file, model) as session:
            if no_wait:
                session.attachment.keep()
                return
            story = following.follow(session, request, None, for_operator=False)
        if not story.finished:
            following.say_waiting(story)
            return
        result = result_of(story)
        show.say(f"request {request}: {result.error or preview(result.answer, 200)}", result.state)
