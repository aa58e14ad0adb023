"""The Ollama server: where it is, whether it answers, and which models it has."""

import functools
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from multidraft.base.errors import ModelError, ModelUnavailable, describe
from multidraft.model import local

if TYPE_CHECKING:
    import ssl

    import ollama

RECOMMENDED = "qwen3:4b-instruct"
EMBED_SECONDS = 20.0


class TooLong(ModelError):
    """The text is more than the embedding model takes."""


def address() -> str:
    return os.environ.get("OLLAMA_HOST") or "127.0.0.1:11434"


def shown(host: str) -> str:
    """The address without a password that it may carry."""
    return host.rpartition("@")[2]


def _place(host: str) -> tuple[str, int]:
    try:
        url = urlsplit(host if "://" in host else f"//{host}")
        return url.hostname or "127.0.0.1", url.port or {"http": 80, "https": 443}.get(
            url.scheme, 11434
        )
    except ValueError:
        raise ModelUnavailable(
            f'OLLAMA_HOST is "{shown(host)}", which is no address. Write it like 127.0.0.1:11434.'
        ) from None


def listens(host: str) -> bool:
    try:
        socket.create_connection(_place(host), timeout=2).close()
    except (OSError, UnicodeError, ModelUnavailable):
        return False
    return True


def library() -> ModuleType:
    """The `ollama` package. It is slow to import, and a bad OLLAMA_HOST breaks the import."""
    _place(address())
    import ollama

    return ollama


def unreachable(host: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"Ollama does not answer at {shown(host)}. Start it with `ollama serve`, correct "
        "OLLAMA_HOST, or run `multidraft setup` to get Ollama and a model."
    )


def missing(model: str) -> ModelUnavailable:
    return ModelUnavailable(
        f'Ollama has no model "{model}". Get it with `multidraft setup --model {model}`, '
        "or name another, with --model or in the topology."
    )


@functools.cache
def tls(host: str) -> "ssl.SSLContext":
    # Loading the trusted certificates takes longer than many calls do.
    import ssl

    import httpx

    if host.startswith("https"):
        return httpx.create_ssl_context()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@contextmanager
def client(timeout: float | None = 10) -> Iterator["ollama.Client"]:
    """A client for anything but generation, whose failures say what to do."""
    package, host = library(), address()
    import httpx

    try:
        with package.Client(host, timeout=timeout, trust_env=False, verify=tls(host)) as connected:
            yield connected
    except (ConnectionError, httpx.TransportError):
        raise unreachable(host) from None
    except (package.ResponseError, ValueError, TypeError) as error:
        raise ModelUnavailable(
            f"the server at {shown(host)} refused: {describe(error)[:200]}. "
            "Check that it is Ollama, and read its log."
        ) from None


def models() -> dict[str, str]:
    """Each installed model's digest, smallest model first."""
    if not listens(address()):
        _place(address())
        raise unreachable(address())
    with client() as connected:
        listed = sorted(connected.list().models, key=lambda each: each.size or 0)
    return {each.model: each.digest or "" for each in listed if each.model}


def embed(model: str, text: str) -> tuple[Sequence[float], int]:
    """The text's vector, and its count of tokens."""
    with client(EMBED_SECONDS) as connected:
        try:
            reply = connected.embed(model, [text])
        except library().ResponseError as error:
            if error.status_code == 404:
                raise missing(model) from None
            if "context length" in error.error:
                raise TooLong(f"the text overflows the context of {model}.") from None
            if error.status_code in (400, 500):  # this text's fault, for all that can be told
                raise ModelError(f"{model} gave no embedding: {error.error[:200]}") from None
            raise
    if not reply.embeddings:
        raise ModelUnavailable(f"{model} gives no embeddings. Name an embedding model.")
    return reply.embeddings[0], reply.prompt_eval_count or 0


def digest_in(installed: dict[str, str], model: str) -> str | None:
    digests = {name.lower(): digest for name, digest in installed.items()}
    return digests.get(model.lower(), digests.get(f"{model.lower()}:latest"))


def find(model: str | None) -> tuple[str, str]:
    """The name and digest of the model. With none named, of the best one that is installed."""
    installed = models()
    if model:
        if (digest := digest_in(installed, model)) is None:
            raise missing(model)
        return model, digest
    install = local.recorded()
    for name in (RECOMMENDED, install.model if install else None):
        if name and (digest := digest_in(installed, name)) is not None:
            return name, digest
    for name, digest in installed.items():
        if _chats_locally(name):
            return name, digest
    raise ModelUnavailable(
        f"Ollama at {shown(address())} has no model that can chat. Run `multidraft setup` for a "
        f"starter model, or `multidraft setup --model {RECOMMENDED}`."
    )


def _chats_locally(name: str) -> bool:
    """Neither an embedding model nor one that would send the user's data to a cloud."""
    return not name.endswith(("-cloud", ":cloud")) and chats(name)


def chats(name: str) -> bool:
    try:
        with client() as connected:
            capabilities = connected.show(name).capabilities
    except ModelUnavailable:
        capabilities = None
    return "completion" in capabilities if capabilities else "embed" not in name


def pick_if_reachable() -> str | None:
    try:
        return find(None)[0]
    except ModelUnavailable:
        return None
