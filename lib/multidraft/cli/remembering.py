"""The commands chat, recall, tell, facts and forget."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from multidraft.app import memory, processes
from multidraft.app.inputs import make_input, read_setting
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.app.terms import Terms, check_terms
from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import following, options, show
from multidraft.formats import records as r
from multidraft.memory.episode import Episode


@click.command("chat")
@click.argument("name", required=False)
@options.read_only
@options.topology
@options.model
@options.by
@options.home
def chat_command(
    name: str | None,
    read_only: bool,
    topology_file: Path | None,
    model: str | None,
    by: str | None,
    home: Home,
) -> None:
    """Hold the conversation NAME, or a new one: each line is a request. Ctrl-D ends it."""
    name = name or memory.new_conversation_name()
    via = None if sys.stdin.isatty() else options.STANDARD_INPUT
    terms = Terms(conversation=name, read_only=read_only, via=via)
    check_terms(terms, processes.topology_for(home, topology_file, model))

    with Session(home, topology_file, model, by) as session:
        show.say(f"This is the conversation {name}. Take it up again with: multidraft chat {name}")
        for line in _typed_lines():
            _take_turn(session, line, terms)


def _typed_lines() -> Iterator[str]:
    """The lines of standard input that are not blank."""
    while True:
        if sys.stdin.isatty():
            show.prompt("> ")
        line = sys.stdin.readline()
        if not line:
            return
        if line.strip():
            yield line.strip()


def _take_turn(session: Session, line: str, terms: Terms) -> None:
    """Ask, and print the answer. Ctrl-C or an error ends this turn, and not the conversation."""
    request = None
    try:
        request = session.submitter.ask(make_input(line, None, session.topology), terms)
        following.print_result(following.wait(session, request, show_drafts=False))
    except KeyboardInterrupt:
        was_cancelled = request is not None and session.store.cancel(request)
        show.say("cancelled" if was_cancelled else "")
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
    topology = processes.topology_for(home, topology_file)
    with RequestStore.existing(home) as store:
        recalled = memory.recall(store, topology, query, limit, confirmed)
    if recalled.embedding_error:
        show.say(f"searched by words alone: {recalled.embedding_error}", "warning")
    if as_json:
        show.json_out([episode.to_dict() for episode in recalled.episodes])
    elif recalled.episodes:
        header = ("REQUEST", "LIKE", "CONFIRMED", "INPUT", "ANSWER")
        show.print_table(header, [_episode_row(episode) for episode in recalled.episodes])
    else:
        show.say("Nothing like that is remembered.")


def _episode_row(episode: Episode) -> list[object]:
    return [
        episode.request,
        f"{episode.similarity:.2f}",
        _confirmation(episode),
        preview(episode.text, 50),
        None if episode.answer is None else preview(episode.answer, 50),
    ]


def _confirmation(episode: Episode) -> str:
    if episode.confirmed:
        return "corrected" if episode.corrected else "yes"
    return "private" if episode.conversation else "no"


@click.command("tell", context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("value")
@options.topology
@options.by
@options.home
def tell_command(
    name: str, value: str, topology_file: Path | None, by: str | None, home: Home
) -> None:
    """Give Representation a fact, such as: tell service.port 8080."""
    topology = processes.topology_for(home, topology_file)
    memory.require_representation(topology)  # before a home is made
    fact = read_setting(value)
    with RequestStore(home, by) as store:
        memory.tell(store, topology, name, fact)
    show.say(f"Recorded: {name} = {preview(fact)}")


@click.command("facts")
@click.argument("query", default="")
@options.as_json
@options.topology
@options.home
def facts_command(query: str, as_json: bool, topology_file: Path | None, home: Home) -> None:
    """List what Representation knows, or the facts whose names have the words of QUERY."""
    topology = processes.topology_for(home, topology_file)
    with RequestStore.existing(home) as store:
        facts = memory.facts(store, topology, query)
    if as_json:
        show.json_out(msgspec.to_builtins(facts))
    elif facts:
        header = ("NAME", "VALUE", "STANDS", "SUPPORT", "LAST", "FROM")
        show.print_table(header, [_fact_row(fact) for fact in facts])
    else:
        show.say("No such fact is known.")


def _fact_row(fact: r.Fact) -> list[object]:
    newest = fact.support[0]
    return [
        preview(fact.name, 50),
        preview(fact.value, 40),
        "yes" if fact.standing else "superseded",
        len(fact.support),
        show.when(newest.at),
        newest.source,
    ]


@click.command("forget")
@click.argument("reference", metavar="[ID]", required=False)
@click.option("--fact", metavar="NAME", help="All that is known of this name.")
@options.conversation
@options.topology
@options.by
@options.home
def forget_command(
    reference: str | None,
    fact: str | None,
    conversation: str | None,
    topology_file: Path | None,
    by: str | None,
    home: Home,
) -> None:
    """Take a request, a fact or a conversation out of memory. The log keeps it."""
    named = [name for name in (reference, fact, conversation) if name]
    if len(named) != 1:
        raise InputError("give one of ID, --fact and --conversation.")
    with RequestStore.existing(home, by) as store:
        if reference:
            story = store.find(reference, unique=True)
            memory.forget_request(store, story)
            _say_forgotten(f"request {story.id}, and the facts that came of it")
        elif fact:
            memory.forget_fact(store, processes.topology_for(home, topology_file), fact)
            _say_forgotten(f"what was known of {fact}")
        elif conversation:
            topology = processes.topology_for(home, topology_file)
            turns = memory.forget_conversation(store, topology, conversation)
            _say_forgotten(f"{show.counted(turns, 'turn')} of {conversation}")


def _say_forgotten(what: str) -> None:
    show.say(
        f"Forgot {what}. It stays in the log, with the prompts and drafts that used it, "
        "and `explain`, `export` and `log` still show it."
    )
