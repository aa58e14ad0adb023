"""ask, explain, list, retry and cancel."""

import sys
from pathlib import Path
from typing import Any

import click

from multidraft.app.inputs import make_input
from multidraft.app.listing import Summary, summaries
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.text import decode
from multidraft.base.values import preview
from multidraft.cli import auditing, following, narrate, options, show, steps
from multidraft.formats import records as r
from multidraft.runtime.peers import Peers
from multidraft.runtime.running import choose
from multidraft.story.result import result_of, state_of
from multidraft.story.story import Story
from multidraft.topology.recipes.choice import check_wish


@click.command("ask")
@click.argument("text", default="")
@click.option("--file", type=Path, help="A text file, PDF or image to ask about.")
@click.option("--to", metavar="ID", help="Send it to this Perception instance alone.")
@click.option("--plan-only", is_flag=True, help="Print a plan that `run` takes, and run nothing.")
@options.conversation
@options.recipe
@options.family
@options.read_only
@options.no_wait
@options.for_operator
@click.option("--drafts/--no-drafts", default=None, help="Show drafts. Default: on a terminal.")
@options.require
@options.min_confidence
@options.as_json
@options.topology
@options.model
@options.home
def ask_command(
    text: str,
    file: Path | None,
    to: str | None,
    plan_only: bool,
    conversation: str | None,
    recipe: str | None,
    family: str | None,
    read_only: bool,
    no_wait: bool,
    for_operator: bool,
    drafts: bool | None,
    require: r.Outcome | None,
    min_confidence: float | None,
    as_json: bool,
    topology_file: Path | None,
    model: str | None,
    home: Home,
) -> None:
    """Send one request, and print its answer. With "-" as TEXT, read standard input."""
    if piped := text == "-":
        text = decode(sys.stdin.buffer.read(), "standard input").strip()
    topology = choose(home, topology_file, model)
    check_wish(topology, recipe, family)
    given = make_input(text, file, topology.limits)  # before anything is started
    with Session(home, topology_file, model) as session:
        if beside := session.attachment.started_beside:
            started = f'the topology "{session.topology.name}" was started'
            show.say(f"no Action was running, so {started} beside {', '.join(beside)}.", "warning")
        terms: dict[str, Any] = {
            "plan_only": plan_only,
            "read_only": read_only,
            "via": "standard input" if piped else None,
            "conversation": conversation,
        }
        request = session.ask(
            given, to, require, min_confidence, recipe=recipe, family=family, **terms
        )
        following.see_through(session, request, as_json, no_wait, for_operator, drafts)


@click.command("explain")
@click.argument("reference", metavar="ID")
@click.option(
    "--wait", is_flag=True, help="Wait for it to finish, starting the topology if needed."
)
@options.for_operator
@click.option("--full", is_flag=True, help="Add every row, with prompts, and the topology.")
@click.option("--mermaid", is_flag=True, help="Print its plan as a Mermaid diagram.")
@options.as_json
@options.topology
@options.model
@options.home
def explain_command(
    reference: str,
    wait: bool,
    for_operator: bool,
    full: bool,
    mermaid: bool,
    as_json: bool,
    topology_file: Path | None,
    model: str | None,
    home: Home,
) -> None:
    """Show a request's plan and drafts, their percepts, and why each won or lost.

    ID is a request's id or the start of it, a batch row's id, or a log row's id.
    """
    with RequestStore.existing(home) as store:
        story = store.find(reference)
    if not story.finished and (for_operator or (wait and not story.waiting)):
        with Session(home, topology_file, model) as session:
            story = session.wait(story.id, for_operator=for_operator)
    if not mermaid:
        _explain(story, home if full else None, as_json)
    elif plan := result_of(story).plan:
        show.out(steps.mermaid(plan))
    else:
        lack = "was pruned, with any plan" if story.pruned else "has no plan to draw"
        raise InputError(f"request {story.id} {lack}. Leave out --mermaid.")
    if wait and not story.finished:
        sys.exit(options.WAITING)


def _explain(story: Story, home: Home | None, as_json: bool) -> None:
    """With a `home`, in full."""
    more = {}
    if home:
        with RequestStore(home) as store:
            more = {"provenance": auditing.provenance(store, story)}
    if as_json:
        show.json_out(result_of(story).to_dict() | more)
        return
    narrate.explain(story)
    for found in more.values():
        show.out("\n".join(auditing.provenance_lines(found)))


@click.command("list")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 10**9),
    help="Only the newest so many. Default: 50, or all with --json.",
)
@options.as_json
@options.home
def list_command(limit: int | None, as_json: bool, home: Home) -> None:
    """List the requests, oldest first."""
    found = _summaries(home, limit or (10**9 if as_json else 50)) if home.has_log() else []
    if as_json:
        show.json_out(found)
    elif not found:
        show.say(f"There are no requests in {home.path}.")
    else:
        rows = [
            (
                each["request"],
                show.when(each["at"]),
                each["state"],
                each["outcome"],
                preview(each["id"] or each["text"], 40),
                preview(each["answer"], 40) if each["state"] == "done" else None,
            )
            for each in found
        ]
        click.echo(show.table(("REQUEST", "AT", "STATE", "OUTCOME", "INPUT", "ANSWER"), rows))
        running = Peers(home).running()
        unfinished = {str(each["job"]) for each in found if each["state"] in ("queued", "running")}
        for job in sorted(unfinished - {running and running.topology.name}):
            show.say(f'Unfinished requests of "{job}" go on while that topology runs.')


def _summaries(home: Home, limit: int) -> list[Summary]:
    with RequestStore(home) as store:
        return summaries(store.log, limit)[0][::-1]


@click.command("retry")
@click.argument("reference", metavar="ID")
@options.recipe
@options.no_wait
@options.for_operator
@options.as_json
@options.topology
@options.model
@options.home
def retry_command(
    reference: str,
    recipe: str | None,
    no_wait: bool,
    for_operator: bool,
    as_json: bool,
    topology_file: Path | None,
    model: str | None,
    home: Home,
) -> None:
    """Draft a finished request again, as a new request with other random numbers."""
    with RequestStore.existing(home) as store:
        story = store.find(reference, unique=True)
    with Session(home, topology_file, model) as session:
        following.see_through(session, session.retry(story, recipe), as_json, no_wait, for_operator)


@click.command("cancel")
@click.argument("reference", metavar="ID")
@options.home
def cancel_command(reference: str, home: Home) -> None:
    """Stop a request. Its drafts so far stay on record."""
    with RequestStore.existing(home) as store:
        request = store.find(reference).id
        if not store.cancel(request) and (state := state_of(store.find(request))) != "cancelled":
            raise InputError(
                f"request {request} is already {state}, so there is nothing to cancel."
            )
    show.say(f"cancelled request {request}")
