"""Which embedding model a new job is to use."""

from contextlib import nullcontext
from typing import NamedTuple

from multidraft.base.errors import Error
from multidraft.model.ollama import local, models
from multidraft.model.ollama.downloads import STARTER_EMBEDDER
from multidraft.model.ollama.setup import serving


class Embedder(NamedTuple):
    model: str
    is_installed: bool | None  # None if there is no server to ask


def find_embedder() -> Embedder:
    install = local.install_to_start()
    try:
        with serving(install) if install else nullcontext():
            found = models.embedding_model(STARTER_EMBEDDER)
    except Error:
        return Embedder(STARTER_EMBEDDER, None)
    return Embedder(found or STARTER_EMBEDDER, found is not None)
