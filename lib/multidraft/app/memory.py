"""What a user can do with memory: recall, tell, list facts and forget.

A client reads the faculties' tables itself, so none of this needs a faculty to be running.
"""

import secrets
import threading
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

from msgspec.structs import replace

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, ModelError
from multidraft.base.values import storable, within
from multidraft.deciding.claims import key_of
from multidraft.formats import records as r
from multidraft.log import Entry
from multidraft.log.caller import Caller
from multidraft.memory.episode import Episode, episode_of
from multidraft.memory.episodes import Episodes
from multidraft.memory.facts import Facts
from multidraft.memory.words import words_of
from multidraft.model.client import ModelClient
from multidraft.story.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import Topology

LONGEST_FACT_NAME = 200


class RecallResult(NamedTuple):
    episodes: list[Episode]
    embedding_error: ModelError | None
    """Why the search went by words alone, although the topology names a model for embeddings."""


def new_conversation_name() -> str:
    return f"chat-{secrets.token_hex(3)}"


def require_short_term(topology: Topology) -> None:
    """Refuse a topology that cannot hold a conversation."""
    _require(topology, topology.short_term, "short_term")


def require_representation(topology: Topology) -> None:
    """Refuse a topology that keeps no facts."""
    _require(topology, topology.representation, "representation")


def _require(topology: Topology, instances: Sequence[object], table: str) -> None:
    if not instances:
        raise InputError(
            f'the topology "{topology.name}" has no such memory. Add the table [[{table}]].'
        )


def recall(
    store: RequestStore, topology: Topology, query: str, most: int, confirmed: bool
) -> RecallResult:
    """The past requests that are most like `query`, best first."""
    _require(topology, topology.episodic, "episodic")
    if most < 1:
        raise InputError(f"most is {most}. Ask for 1 or more episodes.")
    query = storable(query, "the query")
    instance = topology.episodic[0]

    vector = None
    embedding_error = None
    if instance.embeddings:
        caller = Caller("", 0, "", threading.Event(), instance.embeddings, server=instance.server)
        try:
            vector = ModelClient("client", store.home, store.log, topology).embed(caller, query)
        except ModelError as error:
            embedding_error = error

    with closing(Episodes(store.home, store.log, topology, instance)) as index:
        index.catch_up()
        similarities = index.like(query, most, confirmed, vector)
        overruled = index.overruled(similarities)

    story_of = stories(store.log, similarities, WITHOUT_CALLS)
    episodes = []
    for request, similarity in similarities.items():
        episode = episode_of(story_of[request], similarity)
        if request in overruled:
            episode = replace(episode, confirmed=False)
        episodes.append(episode)
    return RecallResult(episodes, embedding_error)


def tell(store: RequestStore, topology: Topology, name: str, value: Any) -> None:
    """Give Representation a fact."""
    require_representation(topology)
    if not isinstance(name, str) or not 0 < len(name.strip()) <= LONGEST_FACT_NAME:
        raise InputError(
            f"a fact's name is text of up to {LONGEST_FACT_NAME} characters. Give it one."
        )
    name = storable(name.strip(), "the name")
    told = r.Told(topology.name, name, storable(value, "the value"), store.user)
    within(told.value, "the value")
    store.append(told)


def facts(store: RequestStore, topology: Topology, query: str = "") -> list[r.Fact]:
    """The facts whose names have every word of `query`, with their superseded values."""
    require_representation(topology)
    wanted_words = set(words_of(key_of(query)))
    found: list[r.Fact] = []
    with closing(Facts(store.home, store.log, topology, topology.representation[0])) as known:
        known.catch_up()
        for key in known.names():
            if wanted_words.issubset(words_of(key)):
                found += known.about(key)
    return found


def forget_request(store: RequestStore, story: Story) -> None:
    """Take a request, and the facts that came of it, out of memory. The log keeps it."""
    store.append(r.Forgotten(story.submitted.job, None, store.user), story.id)


def forget_fact(store: RequestStore, topology: Topology, name: str) -> None:
    """Take all that is known of a name out of memory."""
    known_keys = {key_of(fact.name) for fact in facts(store, topology, name)}
    if key_of(name) not in known_keys:
        raise InputError(f'nothing is known of "{name}". `multidraft facts` shows the names.')
    store.append(r.Forgotten(topology.name, name, store.user))


def forget_conversation(store: RequestStore, topology: Topology, conversation: str) -> int:
    """Take every turn of a conversation out of memory, and return how many there were."""
    job = topology.name
    turns = store.rows().requests_in_conversation(job, conversation)
    if not turns:
        raise InputError(f'"{job}" has had no conversation "{conversation}". Check the name.')
    with store.log.transaction(sync=True) as transaction:
        for request in turns:
            transaction.append(Entry(r.INPUT, r.Forgotten(job, None, store.user), request))
    return len(turns)
