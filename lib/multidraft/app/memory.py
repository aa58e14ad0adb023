"""Reading a faculty's tables from a client, whether or not the faculty is running."""

import threading
from contextlib import closing

from msgspec.structs import replace

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, ModelError
from multidraft.base.values import storable
from multidraft.deciding.claims import key_of
from multidraft.formats import records as r
from multidraft.log.caller import Caller
from multidraft.memory.episode import Episode, episode_of
from multidraft.memory.episodes import Episodes
from multidraft.memory.facts import Facts
from multidraft.memory.words import words_of
from multidraft.model.client import ModelClient
from multidraft.story.story import WITHOUT_CALLS, stories
from multidraft.topology import Topology


def require(topology: Topology, kind: str) -> None:
    if not getattr(topology, kind):
        raise InputError(
            f'the topology "{topology.name}" has no such memory. Add the table [[{kind}]].'
        )


def recall(
    store: RequestStore, topology: Topology, query: str, most: int, confirmed: bool
) -> tuple[list[Episode], ModelError | None]:
    """The episodes, and the error that made it search by words alone, if one did."""
    require(topology, "episodic")
    if most < 1:
        raise InputError(f"most is {most}. Ask for 1 or more episodes.")
    instance, vector, error = topology.episodic[0], None, None
    query = storable(query, "the query")
    if instance.embeddings:
        caller = Caller("", 0, "", threading.Event(), instance.embeddings)
        try:
            model_client = ModelClient("client", store.home, store.log, topology)
            vector = model_client.embed(caller, query)
        except ModelError as raised:
            error = raised
    with closing(Episodes(store.home, store.log, topology, instance)) as episodes:
        episodes.catch_up()
        scores = episodes.like(query, most, confirmed, vector)
        overruled = episodes.overruled(scores)
    found = stories(store.log, scores, WITHOUT_CALLS)
    told = [episode_of(found[request], score) for request, score in scores.items()]
    return [replace(e, confirmed=False) if e.request in overruled else e for e in told], error


def facts(store: RequestStore, topology: Topology, query: str = "") -> list[r.Fact]:
    """Those whose names have every word of the query, with the values that no longer stand."""
    require(topology, "representation")
    with closing(Facts(store.home, store.log, topology, topology.representation[0])) as known:
        known.catch_up()
        keys = [key for key in known.names() if set(words_of(key)) >= set(words_of(key_of(query)))]
        return [fact for key in keys for fact in known.about(key)]
