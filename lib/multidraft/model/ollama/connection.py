"""Where Ollama is, whether it answers, and connecting to it."""

import functools
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from multidraft.base.errors import ModelUnavailable, describe

if TYPE_CHECKING:
    import ssl

    import ollama

USUAL_PORT = 11434
USUAL_ADDRESS = f"127.0.0.1:{USUAL_PORT}"
_PORT_OF_SCHEME = {"http": 80, "https": 443}


def address() -> str:
    """Read anew each time, since OLLAMA_HOST is set when multidraft starts an Ollama itself."""
    return os.environ.get("OLLAMA_HOST") or USUAL_ADDRESS


def without_password(host: str) -> str:
    """The address as it may be shown."""
    return host.rpartition("@")[2]


def host_and_port(host: str) -> tuple[str, int]:
    """An address in its parts. Raises ModelUnavailable if it is no address."""
    try:
        url = urlsplit(host if "://" in host else f"//{host}")
        port = url.port or _PORT_OF_SCHEME.get(url.scheme, USUAL_PORT)
    except ValueError:
        raise ModelUnavailable(
            f'OLLAMA_HOST is "{without_password(host)}", which is no address. '
            f"Write it like {USUAL_ADDRESS}."
        ) from None
    return url.hostname or "127.0.0.1", port


def listens(host: str) -> bool:
    """Whether anything takes connections at the address. It needs no slow import."""
    try:
        socket.create_connection(host_and_port(host), timeout=2).close()
    except (OSError, UnicodeError, ModelUnavailable):
        return False
    return True


def unreachable(host: str) -> ModelUnavailable:
    """The error for an address at which nothing answers."""
    return ModelUnavailable(
        f"Ollama does not answer at {without_password(host)}. Start it with `ollama serve`, "
        "correct OLLAMA_HOST, or run `multidraft setup` to get Ollama and a model."
    )


def library() -> ModuleType:
    """The `ollama` package, which is slow to import."""
    host_and_port(address())  # a bad OLLAMA_HOST breaks the import, with an obscure error
    import ollama

    return ollama


@functools.cache
def tls_context(host: str) -> "ssl.SSLContext":
    """Loading the trusted certificates takes longer than many calls, so only https gets them."""
    # Both are slow to import, and most commands call no model.
    import ssl

    import httpx

    if host.startswith("https"):
        return httpx.create_ssl_context()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@contextmanager
def connect(timeout: float | None = 10) -> Iterator["ollama.Client"]:
    """A client for anything but chat. A failure in the block becomes ModelUnavailable."""
    package = library()
    import httpx  # slow to import, and most commands call no model

    host = address()
    try:
        verify = tls_context(host)
        with package.Client(host, timeout=timeout, trust_env=False, verify=verify) as client:
            yield client
    except (ConnectionError, httpx.TransportError):
        raise unreachable(host) from None
    except (package.ResponseError, ValueError, TypeError) as error:
        raise ModelUnavailable(
            f"the server at {without_password(host)} refused: {describe(error)[:200]}. "
            "Check that it is Ollama, and read its log."
        ) from None
