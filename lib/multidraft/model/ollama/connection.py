"""Where Ollama is, whether it answers, and connecting to it."""

import base64
import ipaddress
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from multidraft.base.errors import ModelUnavailable, describe
from multidraft.model.endpoint import Endpoint

if TYPE_CHECKING:
    import ollama

VARIABLE = "OLLAMA_HOST"
USUAL_PORT = 11434
USUAL_ADDRESS = f"127.0.0.1:{USUAL_PORT}"
_PORT_OF_SCHEME = {"": USUAL_PORT, "http": 80, "https": 443}
_LOOPBACK_FOR = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_environment = threading.Lock()


def from_environment() -> Endpoint:
    """Read anew each time, since OLLAMA_HOST is set when multidraft starts an Ollama itself."""
    with _environment:
        return endpoint_at(os.environ.get(VARIABLE) or USUAL_ADDRESS)


def endpoint_at(written: str, set_by: str = VARIABLE) -> Endpoint:
    """An address as Ollama reads OLLAMA_HOST, with any `user:password@` as a proxy would want it.

    Raises ModelUnavailable if it is no address.
    """
    scheme, _, rest = written.strip().strip("\"'").strip().rpartition("://")
    login, _, place = rest.rpartition("@")
    try:
        url = _url(scheme.lower(), place)
    except (ValueError, KeyError):
        raise ModelUnavailable(
            f'{set_by} is "{place}", which is no address. Write it like {USUAL_ADDRESS}.'
        ) from None
    if not login:
        return Endpoint(url, set_by)
    encoded = base64.b64encode(unquote(login).encode()).decode()
    password = login.partition(":")[2] or login
    return Endpoint(url, set_by, f"Basic {encoded}", (encoded, password, unquote(password)))


def _url(scheme: str, place: str) -> str:
    if not scheme and place == "ollama.com":
        scheme = "https"
    host_and_port, _, path = place.partition("/")
    with suppress(ValueError):  # an IPv6 address may come without its brackets
        host_and_port = f"[{ipaddress.IPv6Address(host_and_port)}]"
    parts = urlsplit(f"//{host_and_port}")
    port = parts.port or _PORT_OF_SCHEME[scheme]
    host = parts.hostname or ""
    host = _LOOPBACK_FOR.get(host, host)  # a server is told to listen on those
    if ":" in host:
        host = f"[{host}]"
    return f"{scheme or 'http'}://{host}:{port}/{path}".rstrip("/")


def listens() -> bool:
    """Whether anything takes connections at OLLAMA_HOST."""
    try:
        return from_environment().listens()
    except ModelUnavailable:
        return False


def unreachable(endpoint: Endpoint) -> ModelUnavailable:
    """The error for an address at which nothing answers."""
    return ModelUnavailable(
        f"Ollama does not answer at {endpoint.shown}. Start it with `ollama serve`, "
        f"correct {endpoint.set_by}, or run `multidraft setup` to get Ollama and a model."
    )


def library() -> ModuleType:
    """The `ollama` package, which is slow to import.

    Its import reads OLLAMA_HOST, and breaks on spellings that Ollama itself takes.
    """
    with _environment:
        if "ollama" not in sys.modules and (written := os.environ.pop(VARIABLE, None)) is not None:
            try:
                import ollama
            finally:
                os.environ[VARIABLE] = written
        import ollama

    return ollama


@contextmanager
def connect(
    endpoint: Endpoint | None = None, timeout: float | None = 10
) -> Iterator["ollama.Client"]:
    """A client for anything but chat. A failure in the block becomes ModelUnavailable."""
    endpoint = endpoint or from_environment()
    package = library()
    import httpx  # slow to import, and most commands call no model

    try:
        with package.Client(
            endpoint.url,
            headers=endpoint.headers,
            timeout=timeout,
            trust_env=False,
            verify=endpoint.tls_context,
        ) as client:
            yield client
    except (ConnectionError, httpx.TransportError):
        raise unreachable(endpoint) from None
    except (package.ResponseError, ValueError, TypeError) as error:
        if getattr(error, "status_code", None) in (401, 403):
            raise endpoint.refusal_of_key() from None
        raise ModelUnavailable(
            f"the server at {endpoint.shown} refused: {endpoint.quoted(describe(error))}. "
            "Check that it is Ollama, and read its log."
        ) from None
