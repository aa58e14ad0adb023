"""The commands ask, explain, list, retry and cancel."""

import sys
from pathlib import Path

import click

from multidraft.app import processes, results
from multidraft.app.feedback import feedback_in_force
from multidraft.app.following import cancel
from multidraft.app.inputs import make_input
from multidraft.app.listing import Summary, list_requests
from multidraft.app.log_rows import provenance_of
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.app.terms import Terms, check_terms
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.text import decode
from multidraft.base.values import preview
from multidraft.cli import exit_codes, explanation, following, options, show
from multidraft.cli.mermaid import flowchart
from multidraft.formats import records as r
from multidraft.story.result import result_of
from multidraft.story.story import Story

LISTED_ON_SCREEN = 50
MOST_LISTED = 10**9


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
@click.option(
    "--drafts/--no-drafts", "show_drafts", default=None, help="Show drafts. Default: on a terminal."
)
@options.require
@options.min_confidence
@options.as_json
@options.topology
@options.model
@options.by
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
    show_drafts: bool | None,
    require: r.Outcome | None,
    min_confidence: float | None,
    as_json: bool,
    topology_file: Path | None,
    model: str | None,
    by: str | None,
    home: Home,
) -> None:
    """Send one request, and print its answer. With "-" as TEXT, read standard input."""
    via = None
    if text == "-":
        via = options.STANDARD_INPUT
        text = decode(sys.stdin.buffer.read(), via).strip()
    terms = Terms(
        to=to,
        require=require,
        min_confidence=min_confidence,
        read_only=read_only,
        plan_only=plan_only,
        recipe=recipe,
        family=family,
        conversation=conversation,
        via=via,
    )
    # A wrong call is refused before anything is started.
    topology = processes.topology_for(home, topology_file, model)
    check_terms(terms, topology)
    given = make_input(text, file, topology)

    with Session(home, topology_file, model, by) as session:
        _warn_if_started_beside_others(session)
        request = session.submitter.ask(given, terms)
        if no_wait:
            following.leave_running(session, request, as_json)
            return
        following.see_through(
            session, request, as_json=as_json, for_operator=for_operator, show_drafts=show_drafts
        )


def _warn_if_started_beside_others(session: Session) -> None:
    if others := session.attachment.started_beside:
        started = f'the topology "{session.topology.name}" was started'
        show.say(f"no Action was running, so {started} beside {', '.join(others)}.", "warning")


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
        should_wait = for_operator or (wait and not story.waiting)
        if should_wait and not story.finished:
            with Session(home, topology_file, model) as session:
                story = session.wait(story.id, for_operator=for_operator)
        if mermaid:
            _print_diagram(story)
        elif as_json:
            _explain_in_json(store, story, full)
        else:
            _explain_in_words(store, story, full)
    if wait and not story.finished:
        sys.exit(exit_codes.WAITING)


def _print_diagram(story: Story) -> None:
    plan = result_of(story).plan
    if plan is None:
        lack = "was pruned, with any plan" if story.pruned else "has no plan to draw"
        raise InputError(f"request {story.id} {lack}. Leave out --mermaid.")
    show.out(flowchart(plan))


def _explain_in_json(store: RequestStore, story: Story, full: bool) -> None:
    result = result_of(story).to_dict()
    if full:
        result["provenance"] = provenance_of(store, story, with_files=True).to_dict()
    show.json_out(result)


def _explain_in_words(store: RequestStore, story: Story, full: bool) -> None:
    verdict = results.verdict_on(store, story)
    explanation.print_explanation(story, verdict, feedback_in_force(store, story))
    if full:
        explanation.print_provenance(provenance_of(store, story))


@click.command("list")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, MOST_LISTED),
    help=f"Only the newest so many. Default: {LISTED_ON_SCREEN}, or all with --json.",
)
@options.as_json
@options.home
def list_command(limit: int | None, as_json: bool, home: Home) -> None:
    """List the requests, oldest first."""
    if limit is None:
        limit = MOST_LISTED if as_json else LISTED_ON_SCREEN
    summaries: list[Summary] = []
    if home.has_log():
        with RequestStore(home) as store:
            summaries = list(reversed(list_requests(store, limit).requests))

    if as_json:
        show.json_out(summaries)
    elif summaries:
        header = ("REQUEST", "AT", "STATE", "OUTCOME", "INPUT", "ANSWER")
        show.print_table(header, [_summary_row(summary) for summary in summaries])
        _say_which_jobs_stand_still(summaries, home)
    else:
        show.say(f"There are no requests in {home.path}.")


def _summary_row(summary: Summary) -> list[object]:
    return [
        summary["request"],
        show.when(summary["at"]),
        summary["state"],
        summary["outcome"],
        preview(summary["id"] or summary["text"], 40),
        preview(summary["answer"], 40) if summary["answer"] is not None else None,
    ]


def _say_which_jobs_stand_still(summaries: list[Summary], home: Home) -> None:
    unfinished = [summary for summary in summaries if summary["state"] in ("queued", "running")]
    jobs = {summary["job"] for summary in unfinished}
    for job in sorted(jobs - {processes.running_job(home)}):
        show.say(f'Unfinished requests of "{job}" go on while that topology runs.')


@click.command("retry")
@click.argument("reference", metavar="ID")
@options.recipe
@options.no_wait
@options.for_operator
@options.as_json
@options.topology
@options.model
@options.by
@options.home
def retry_command(
    reference: str,
    recipe: str | None,
    no_wait: bool,
    for_operator: bool,
    as_json: bool,
    topology_file: Path | None,
    model: str | None,
    by: str | None,
    home: Home,
) -> None:
    """Draft a finished request again, as a new request with other random numbers."""
    with RequestStore.existing(home, by) as store:
        story = store.find(reference, unique=True)
    with Session(home, topology_file, model, by) as session:
        request = session.submitter.retry(story, recipe)
        if no_wait:
            following.leave_running(session, request, as_json)
        else:
            following.see_through(session, request, as_json=as_json, for_operator=for_operator)


@click.command("cancel")
@click.argument("reference", metavar="ID")
@options.by
@options.home
def cancel_command(reference: str, by: str | None, home: Home) -> None:
    """Stop a request. Its drafts so far stay on record."""
    with RequestStore.existing(home, by) as store:
        request = cancel(store, reference)
    show.say(f"cancelled request {request}")
