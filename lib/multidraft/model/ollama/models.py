"""Which models Ollama has, and which of them is used when none is named."""

import logging

from multidraft.base.errors import ModelUnavailable
from multidraft.model.ollama import connection, local
from multidraft.model.protocol import InstalledModel, ModelMissing

logger = logging.getLogger(__name__)

RECOMMENDED = "qwen3:4b-instruct"
_CLOUD_SUFFIXES = ("-cloud", ":cloud")


def installed() -> list[InstalledModel]:
    """Ollama's models, the smallest first."""
    host = connection.address()
    connection.host_and_port(host)  # raises if it is no address, which says more than "no answer"
    if not connection.listens(host):
        raise connection.unreachable(host)
    with connection.connect() as client:
        listed = sorted(client.list().models, key=lambda entry: entry.size or 0)
    return [InstalledModel(entry.model, entry.digest or "") for entry in listed if entry.model]


def find(name: str | None) -> InstalledModel:
    """The model of that name. With none named, the best one that is installed."""
    models = installed()
    if not name:
        return _best(models)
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


def can_chat(name: str) -> bool:
    """Whether it is no embedding model. Where Ollama does not say, its name decides."""
    capabilities = None
    try:
        with connection.connect() as client:
            capabilities = client.show(name).capabilities
    except ModelUnavailable as error:
        logger.debug("Ollama did not describe %s: %s", name, error)
    if capabilities:
        return "completion" in capabilities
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


def _best(models: list[InstalledModel]) -> InstalledModel:
    preferred_names = [RECOMMENDED]
    install = local.recorded()
    if install and install.model:
        preferred_names.append(install.model)
    for name in preferred_names:
        if preferred := _named(name, models):
            return preferred

    for model in models:
        # A cloud model would send the user's data away, so it is used only where it is named.
        if not model.name.endswith(_CLOUD_SUFFIXES) and can_chat(model.name):
            return model
    host = connection.without_password(connection.address())
    raise ModelUnavailable(
        f"Ollama at {host} has no model that can chat. Run `multidraft setup` for a "
        f"starter model, or `multidraft setup --model {RECOMMENDED}`."
    )
