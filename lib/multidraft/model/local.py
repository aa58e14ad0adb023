"""The Ollama that `multidraft setup` prepared on this machine, for when none is running."""

import os
import socket
from pathlib import Path

import msgspec


def folder() -> Path:
    """Where set-up keeps what it downloads. It is shared by all of a user's homes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MULTIDRAFT_CACHE") or cache / "multidraft").absolute()


class Install(msgspec.Struct, frozen=True):
    program: str | None = None  # None where the user runs the server
    models: str | None = None  # None where the program keeps them in its usual place
    model: str | None = None

    def serving(self) -> tuple[str, list[str], dict[str, str]]:
        """A free loopback address, and the command and environment that serve on it."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            host = f"127.0.0.1:{probe.getsockname()[1]}"
        env = {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
        env |= {"OLLAMA_MODELS": self.models} if self.models else {}
        return host, [self.program or "ollama", "serve"], env

    def save(self) -> None:
        folder().mkdir(parents=True, exist_ok=True)
        (folder() / "setup.json").write_bytes(msgspec.json.encode(self))


def recorded() -> Install | None:
    try:
        return msgspec.json.decode((folder() / "setup.json").read_bytes(), type=Install)
    except (OSError, msgspec.DecodeError):
        return None


def wanted() -> Install | None:
    """The install to start: there is one, OLLAMA_HOST names no server, and none is running."""
    from multidraft.model import server

    install = recorded()
    if not (install and install.program and Path(install.program).exists()):
        return None
    return None if os.environ.get("OLLAMA_HOST") or server.listens(server.address()) else install
