"""Which model server this process talks to."""

import logging

from multidraft.base.errors import ModelUnavailable
from multidraft.model.ollama.server import OllamaServer
from multidraft.model.protocol import ModelServer

logger = logging.getLogger(__name__)


def model_server() -> ModelServer:
    """The server that this process's calls go to. Nothing connects until it is used."""
    return OllamaServer()


def default_model_if_reachable() -> str | None:
    """The name of the model that is used where none is named, or None if there is none now."""
    try:
        return model_server().find_model(None).name
    except ModelUnavailable as error:
        logger.debug("no default model: %s", error)
        return None
