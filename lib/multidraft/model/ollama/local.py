"""The Ollama that `multidraft setup` prepared on this machine, for when none is running."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path

import msgspec

from multidraft.model.ollama import connection


def cache_folder() -> Path:
    """Where set-up keeps what it downloads. It is shared by all of a user's homes."""
    if named := os.environ.get("MULTIDRAFT_CACHE"):
        return Path(named).absolute()
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return (caches / "multidraft").absolute()


@dataclass(frozen=True)
class ServeCommand:
    """How to start an Ollama, and where it will listen."""

    host: str
    arguments: list[str]
    environment: dict[str, str]  # to be added to the inherited one


class Install(msgspec.Struct, frozen=True):
    """What set-up last used. It is kept in the cache folder, as setup.json."""

    program: str | None = None  # None where the user runs the server
    models: str | None = None  # their folder; None where the program keeps them in its usual place
    model: str | None = None

    @property
    def can_be_started(self) -> bool:
        return bool(self.program and Path(self.program).exists())

    def serve_command(self) -> ServeCommand:
        """The command that serves this install on a free loopback port."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            host = f"127.0.0.1:{probe.getsockname()[1]}"
        environment = {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
        if self.models:
            environment["OLLAMA_MODELS"] = self.models
        return ServeCommand(host, [self.program or "ollama", "serve"], environment)

    def save(self) -> None:
        cache_folder().mkdir(parents=True, exist_ok=True)
        _record_path().write_bytes(msgspec.json.encode(self))


def recorded() -> Install | None:
    """What set-up last used, or None if it has left no readable record."""
    try:
        return msgspec.json.decode(_record_path().read_bytes(), type=Install)
    except (OSError, msgspec.DecodeError):
        return None


def install_to_start() -> Install | None:
    """The prepared install, unless OLLAMA_HOST names a server or one runs at the usual port."""
    install = recorded()
    if install is None or not install.can_be_started:
        return None
    if os.environ.get("OLLAMA_HOST") or connection.listens():
        return None
    return install


def _record_path() -> Path:
    return cache_folder() / "setup.json"
