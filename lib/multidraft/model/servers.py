"""From a topology's [[server]] to the object that speaks its API."""

import logging

from msgspec.structs import replace

from multidraft.base.errors import ModelUnavailable
from multidraft.model.ollama.server import OllamaServer
from multidraft.model.protocol import ModelServer
from multidraft.topology import Drafter, Reader, Topology
from multidraft.topology.models import model_uses
from multidraft.topology.spec import OLLAMA, Server

logger = logging.getLogger(__name__)


def model_server(table: Server = OLLAMA) -> ModelServer:
    """Nothing connects until it is used."""
    if table.api == "ollama":
        return OllamaServer(table)
    from multidraft.model.openai.server import OpenAIServer  # slow to import

    return OpenAIServer(table)


def with_default_models(topology: Topology) -> Topology:
    """Where no model is named, with the one that each server would use, so that voices name it."""
    if topology.model:
        return topology
    lacking = [use for use in model_uses(topology) if use.certain and not use.model]
    if not lacking:
        return topology
    if len(topology.server) < 2:
        return topology.with_model(_default_model(topology.server_named(None)))

    defaults = {server: _default_model(server) for server in {use.server for use in lacking}}

    def model_of(instance: Reader | Drafter) -> str | None:
        return instance.model or defaults.get(topology.server_of(instance))

    return replace(
        topology,
        perception=tuple(replace(one, model=model_of(one)) for one in topology.perception),
        reason_plan=tuple(replace(one, model=model_of(one)) for one in topology.reason_plan),
    )


def _default_model(table: Server) -> str | None:
    try:
        return model_server(table).find_model(None).name
    except ModelUnavailable as error:
        logger.debug("no default model: %s", error)
        return None
