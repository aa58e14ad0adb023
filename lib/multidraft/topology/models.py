"""Which models a topology calls, as far as that can be told without importing a job's modules."""

from collections.abc import Iterator
from dataclasses import dataclass

from multidraft.topology.extensions import installed_traits
from multidraft.topology.instances import DEFAULT_READER
from multidraft.topology.learned import learned_drafters
from multidraft.topology.spec import OLLAMA, Server, Topology


@dataclass(frozen=True)
class ModelUse:
    """One reader, strategy or faculty that calls a model, or that may."""

    model: str | None  # None where the choice is left to multidraft
    certain: bool  # False for a function that is not known to call it
    server: Server = OLLAMA


def model_uses(topology: Topology) -> Iterator[ModelUse]:
    """Imports the installed readers and strategies that the topology names, one by one."""
    for drafter in topology.reason_plan:
        model = drafter.model or topology.model
        yield from _use_by("strategy", drafter.strategy, model, topology.server_of(drafter))
    for reader in topology.perception:
        if reader.reader == DEFAULT_READER:  # spares most supervisors the import of any reader
            continue
        model = reader.model or topology.model
        yield from _use_by("reader", reader.reader, model, topology.server_of(reader))
    for specialist in topology.specialist:
        model = specialist.model or topology.model
        server = topology.server_named(specialist.server)
        yield from _use_by("strategy", specialist.strategy, model, server)
    for drafter, voice in learned_drafters(topology):
        if voice.embeddings:
            yield ModelUse(voice.embeddings, True, topology.server_of(drafter))
    for episodic in topology.episodic:
        if episodic.embeddings:
            yield ModelUse(episodic.embeddings, True, topology.server_of(episodic))


def _use_by(role: str, use: str, model: str | None, server: Server) -> Iterator[ModelUse]:
    uses_model = installed_traits(role, use).uses_model
    if uses_model is not False:
        yield ModelUse(model, bool(uses_model), server)


def canonical_model(model: str) -> str:
    """One spelling for the names that a server takes as the same, such as `m` and `M:latest`."""
    name = model.lower().removesuffix(":latest")
    return name.removeprefix("registry.ollama.ai/").removeprefix("library/")
