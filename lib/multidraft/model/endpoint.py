"""Where a server is, and the secret that lets us in, which no message may show."""

import functools
import os
import socket
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from multidraft.base.errors import ModelUnavailable
from multidraft.topology.spec import Server

if TYPE_CHECKING:
    import ssl

LONGEST_MESSAGE = 300
CONNECT_TIMEOUT = 10
SHORTEST_REAL_KEY = 12
_PORT_OF_SCHEME = {"http": 80, "https": 443}


class KeyRefused(ModelUnavailable):
    """There is no key that the server takes. Waiting will not mend that."""


@dataclass(frozen=True)
class Endpoint:
    url: str  # with no password in it
    set_by: str  # what a user corrects if it is wrong, such as "OLLAMA_HOST"
    authorization: str | None = field(default=None, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, server: Server, url: str) -> "Endpoint":
        """Raises KeyRefused if the server's key is not in the environment."""
        set_by = f'the [[server]] "{server.name}"'
        if server.key_variable is None:
            return cls(url, set_by)
        key = os.environ.get(server.key_variable, "").strip()
        if not key:
            raise KeyRefused(
                f"the key of {set_by} is to come from {server.key_variable}, which is not set. "
                "Set it, and start the topology again."
            )
        if not (key.isascii() and key.isprintable()):  # httpx would quote it in its error
            raise KeyRefused(
                f"{server.key_variable} has a line break or another character that no key has. "
                "Copy the key again."
            )
        return cls(url, set_by, f"Bearer {key}", (key,))

    @property
    def shown(self) -> str:
        """The address as people write it."""
        return self.url.removeprefix("http://")

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": self.authorization} if self.authorization else {}

    @property
    def tls_context(self) -> "ssl.SSLContext":
        return _tls_context(self.url.startswith("https"))

    def quoted(self, message: object) -> str:
        """A server's or a library's words, on one line. Servers repeat a key that they refuse."""
        text = str(message)
        for secret in self.secrets:
            text = text.replace(secret, "[key]")
        return " ".join(text.split())[:LONGEST_MESSAGE]

    def without_key(self, reply: str) -> str:
        """A short key, such as the "none" that some servers take, may be a word of the reply."""
        for secret in self.secrets:
            if len(secret) >= SHORTEST_REAL_KEY:
                reply = reply.replace(secret, "[key]")
        return reply

    def refusal_of_key(self) -> KeyRefused:
        """The server's own words are left out, since some show a part of the key."""
        if self.authorization:
            problem = "refused the key or password. Correct that"
        else:
            problem = 'wants a key. Give it one, as key = "$VARIABLE", in a [[server]]'
        return KeyRefused(f"the server at {self.shown} {problem}. See {self.set_by}.")

    def listens(self) -> bool:
        """Whether anything takes connections there. It needs no slow import."""
        url = urlsplit(self.url)
        port = url.port or _PORT_OF_SCHEME[url.scheme]
        try:
            socket.create_connection((url.hostname, port), timeout=2).close()
        except (OSError, UnicodeError):
            return False
        return True


@functools.cache
def _tls_context(is_https: bool) -> "ssl.SSLContext":
    """Loading the trusted certificates takes longer than many calls, so only https gets them."""
    # Both are slow to import, and most commands call no model.
    import ssl

    import httpx

    if is_https:
        return httpx.create_ssl_context()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
