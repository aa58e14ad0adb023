"""Which models Ollama has, and which of them is used when none is named."""

import logging

from multidraft.base.errors import ModelUnavailable
from multidraft.model.endpoint import Endpoint
from multidraft.model.ollama import connection, local
from multidraft.model.protocol import InstalledModel, ModelMissing

logger = logging.getLogger(__name__)

RECOMMENDED = "qwen3:4b-instruct"
_CLOUD_SUFFIXES = ("-cloud", ":cloud")


def installed(endpoint: Endpoint | None = None) -> list[InstalledModel]:
    """Ollama's models, the smallest first. With no endpoint, here and below, it is OLLAMA_HOST."""
    endpoint = endpoint or connection.from_environment()
    if not endpoint.listens():
        raise connection.unreachable(endpoint)
    with connection.connect(endpoint) as client:
        listed = sorted(client.list().models, key=lambda entry: entry.size or 0)
    return [InstalledModel(entry.model, entry.digest or "") for entry in listed if entry.model]


def find(name: str | None, endpoint: Endpoint | None = None) -> InstalledModel:
    """The model of that name. With none named, the best one that is installed."""
    endpoint = endpoint or connection.from_environment()
    models = installed(endpoint)
    if not name:
        return _best(models, endpoint)
    model = _named(name, models)
    if model is None:
        raise missing(name)
    return model


def missing(name: str) -> ModelMissing:
    """The error for a model that is not installed."""
    return ModelMissing(
        f'Ollama has no model "{name}". Get it with `multidraft setup --model {name}`, '
        "or name another, with --model or in the topology."
    )


def capabilities(name: str, endpoint: Endpoint | None = None) -> list[str]:
    """Such as "completion" and "thinking". Empty where Ollama does not say."""
    try:
        with connection.connect(endpoint) as client:
            return list(client.show(name).capabilities or ())
    except ModelUnavailable as error:
        logger.debug("Ollama did not describe %s: %s", name, error)
        return []


def can_chat(name: str, endpoint: Endpoint | None = None) -> bool:
    """Whether it is no embedding model. Where Ollama does not say, its name decides."""
    if stated := capabilities(name, endpoint):
        return "completion" in stated
    return "embed" not in name


def embedding_model(preferred: str) -> str | None:
    """That one if it is installed, else the smallest that is for embeddings."""
    models = installed()
    if _named(preferred, models):
        return preferred
    names = (model.name for model in models if not model.name.endswith(_CLOUD_SUFFIXES))
    return next((name for name in names if not can_chat(name)), None)


def _named(name: str, models: list[InstalledModel]) -> InstalledModel | None:
    """Ollama ignores case and implies ":latest". The result is spelt as it was asked for."""
    digests = {model.name.lower(): model.digest for model in models}
    for spelling in (name.lower(), f"{name.lower()}:latest"):
        if spelling in digests:
            return InstalledModel(name, digests[spelling])
    return None


def _best(models: list[InstalledModel], endpoint: Endpoint) -> InstalledModel:
    preferred_names = [RECOMMENDED]
    install = local.recorded()
    if install and install.model:
        preferred_names.append(install.model)
    for name in preferred_names:
        if preferred := _named(name, models):
            return preferred

    for model in models:
        # A cloud model would send the user's data away, so it is used only where it is named.
        if not model.name.endswith(_CLOUD_SUFFIXES) and can_chat(model.name, endpoint):
            return model
    raise ModelUnavailable(
        f"Ollama at {endpoint.shown} has no model that can chat. Run `multidraft setup` for a "
        f"starter model, or `multidraft setup --model {RECOMMENDED}`."
    )
