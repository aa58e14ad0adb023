"""The old names, until their callers have switched."""

from collections.abc import Sequence

from multidraft.model.ollama.connection import address, listens, unreachable
from multidraft.model.ollama.connection import without_password as shown
from multidraft.model.ollama.models import RECOMMENDED, find, installed, missing
from multidraft.model.servers import default_model_if_reachable as pick_if_reachable
from multidraft.model.servers import model_server

__all__ = [
    "RECOMMENDED",
    "address",
    "find",
    "listens",
    "missing",
    "pick_if_reachable",
    "shown",
    "unreachable",
]


def models() -> dict[str, str]:
    return dict(installed())


def embed(model: str, text: str) -> tuple[Sequence[float], int]:
    embedding = model_server().embed(model, text)
    return embedding.vector, embedding.tokens


def digest_in(installed: dict[str, str], model: str) -> str | None:
    digests = {name.lower(): digest for name, digest in installed.items()}
    return digests.get(model.lower(), digests.get(f"{model.lower()}:latest"))
