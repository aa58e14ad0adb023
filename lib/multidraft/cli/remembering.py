"""chat, recall, tell, facts and forget."""

import secrets
import sys
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from multidraft.app import memory as local
from multidraft.app.inputs import make_input, read_setting
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import following, options, show
from multidraft.deciding.claims import key_of
from multidraft.formats import records as r
from multidraft.log import scan
from multidraft.memory.episode import Episode
from multidraft.runtime.running import choose

STAYS = (
    "It stays in the log, with the prompts and drafts that used it, and `explain`, `export` and "
    "`log` still show it."
)


@click.command("chat")
@click.argument("name", required=False)
@options.read_only
@options.topology
@options.model
@options.home
def chat_command(
    name: str | None, read_only: bool, topology_file: Path | None, model: str | None, home: Home
) -> None:
    """Hold the conversation NAME, or a new one: each line is a request. Ctrl-D ends it."""
    local.require(choose(home, topology_file, model), "short_term")
    name, at_a_terminal = name or f"chat-{secrets.token_hex(3)}", sys.stdin.isatty()
    with Session(home, topology_file, model) as session:
        show.say(f"This is the conversation {name}. Take it up again with: multidraft chat {name}")
        while True:
            click.echo("> " * at_a_terminal, err=True, nl=False)
            if not (line := sys.stdin.readline()):
                return
            if not line.strip():
                continue
            request = None
            try:
                given = make_input(line.strip(), None, session.topology.limits)
                request = session.ask(
                    given,
                    conversation=name,
                    read_only=read_only,
                    via=None if at_a_terminal else "standard input",
                )
                with suppress(SystemExit):  # it waits for the operator, and has said so
                    following.report(following.follow(session, request, False, False), False)
            except KeyboardInterrupt:
                show.say("cancelled" if request and session.cancel(request) else "")
            except Error as error:
                show.say(f"error: {error}")


@click.command("recall")
@click.argument("query")
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=5, help="Default: 5.")
@click.option("--confirmed", is_flag=True, help="Only those that may be shown to drafters.")
@options.as_json
@options.topology
@options.home
def recall_command(
    query: str, limit: int, confirmed: bool, as_json: bool, topology_file: Path | None, home: Home
) -> None:
    """Search Episodic Memory for past requests like QUERY."""
    topology = choose(home, topology_file, None)
    with RequestStore.existing(home) as store:
        found, error = local.recall(store, topology, query, limit, confirmed)
    if error:
        show.say(f"searched by words alone: {error}", "warning")
    if as_json:
        show.json_out([each.to_dict() for each in found])
    elif found:
        rows = [
            (
                each.request,
                f"{each.similarity:.2f}",
                _standing(each),
                preview(each.text, 50),
                None if each.answer is None else preview(each.answer, 50),
            )
            for each in found
        ]
        click.echo(show.table(("REQUEST", "LIKE", "CONFIRMED", "INPUT", "ANSWER"), rows))
    else:
        show.say("Nothing like that is remembered.")


def _standing(episode: Episode) -> str:
    if episode.confirmed:
        return "corrected" if episode.corrected else "yes"
    return "private" if episode.conversation else "no"


@click.command("tell", context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("value")
@options.topology
@options.home
def tell_command(name: str, value: str, topology_file: Path | None, home: Home) -> None:
    """Give Representation a fact, such as: tell service.port 8080."""
    topology = choose(home, topology_file, None)
    local.require(topology, "representation")
    with RequestStore(home) as store:
        store.tell(topology.name, name, fact := read_setting(value))
    show.say(f"Recorded: {name} = {preview(fact)}")


@click.command("facts")
@click.argument("query", default="")
@options.as_json
@options.topology
@options.home
def facts_command(query: str, as_json: bool, topology_file: Path | None, home: Home) -> None:
    """List what Representation knows, or the facts whose names have the words of QUERY."""
    topology = choose(home, topology_file, None)
    with RequestStore.existing(home) as store:
        found = local.facts(store, topology, query)
    if as_json:
        show.json_out(msgspec.to_builtins(found))
    elif found:
        rows = [
            (
                preview(each.name, 50),
                preview(each.value, 40),
                "yes" if each.standing else "superseded",
                len(each.support),
                show.when(each.support[0].at),
                each.support[0].source,
            )
            for each in found
        ]
        click.echo(show.table(("NAME", "VALUE", "STANDS", "SUPPORT", "LAST", "FROM"), rows))
    else:
        show.say("No such fact is known.")


@click.command("forget")
@click.argument("reference", metavar="[ID]", required=False)
@click.option("--fact", metavar="NAME", help="All that is known of this name.")
@options.conversation
@options.topology
@options.home
def forget_command(
    reference: str | None,
    fact: str | None,
    conversation: str | None,
    topology_file: Path | None,
    home: Home,
) -> None:
    """Take a request, a fact or a conversation out of memory. The log keeps it."""
    if sum(map(bool, (reference, fact, conversation))) != 1:
        raise InputError("give one of ID, --fact and --conversation.")
    with RequestStore.existing(home) as store:
        if reference:
            story = store.find(reference, unique=True)
            store.forget(story.submitted.job, [story.id])
            what = f"request {story.id}, and the facts that came of it"
        elif fact:
            topology = choose(home, topology_file, None)
            if all(
                key_of(each.name) != key_of(fact) for each in local.facts(store, topology, fact)
            ):
                raise InputError(
                    f'nothing is known of "{fact}". `multidraft facts` shows the names.'
                )
            store.forget(topology.name, fact=fact)
            what = f"what was known of {fact}"
        else:
            job = choose(home, topology_file, None).name
            asked = scan(store.log, r.INPUT, kinds=[r.Submitted])
            turns = [
                a.request or ""
                for a in asked
                if (a.record.job, a.record.conversation) == (job, conversation)
            ]
            if not turns:
                raise InputError(
                    f'"{job}" has had no conversation "{conversation}". Check the name.'
                )
            store.forget(job, turns)
            what = f"{show.counted(len(turns), 'turn')} of {conversation}"
    show.say(f"Forgot {what}. {STAYS}")
