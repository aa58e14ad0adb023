"""The folder that holds the log and the run state."""

import errno
import os
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from multidraft.base.errors import InputError
from multidraft.base.locks import is_held

StrPath = str | os.PathLike[str]
STORE = "MULTIDRAFT_STORE"


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls, given: StrPath | None = None) -> "Home":
        """The folder that is given, else MULTIDRAFT_HOME, else ./.multidraft."""
        chosen = given or os.environ.get("MULTIDRAFT_HOME") or ".multidraft"
        return cls(Path(os.path.realpath(os.path.expanduser(chosen))))

    @property
    def database(self) -> Path:
        return self.path / "log.db"

    @property
    def store_file(self) -> Path:
        """Names the PostgreSQL database that the home was last used with, without a password."""
        return self.path / "store"

    @property
    def store(self) -> str | None:
        """Where the log is, unless it is in the home."""
        given = os.environ.get(STORE, "").strip()
        if not given:
            return self.store_file.read_text() if os.path.isfile(self.store_file) else None
        if not given.startswith(("postgresql://", "postgres://")):
            raise InputError(f"{STORE} is no URL. Write it like postgresql://USER@HOST/DATABASE.")
        return given

    @property
    def host(self) -> str:
        """Tells apart the homes that share a store, even on machines of one name."""
        if not self.store:
            return socket.gethostname()
        link = self.create().run / "id"
        if not link.is_symlink():
            with suppress(FileExistsError):
                link.symlink_to(secrets.token_hex(4))  # made whole, and by one process alone
        return f"{socket.gethostname()}/{link.readlink()}"

    @property
    def run(self) -> Path:
        """The run state: who is running, and how each is reached."""
        return self.path / "run"

    @property
    def listeners(self) -> Path:
        return self.run / "listeners"

    @property
    def output(self) -> Path:
        return self.path / "output"

    def output_of(self, name: str) -> Path:
        """The file with what a supervised process has printed."""
        return self.output / f"{name}.txt"

    def exists(self) -> bool:
        """Whether it has run state. Raises if it is another user's, or cannot be looked into."""
        try:
            owner = self.run.stat().st_uid
        except FileNotFoundError:
            return False
        except OSError as error:
            raise self._unusable(error) from None
        if owner != os.geteuid():
            raise InputError(
                f"the home {self.path} belongs to another user. "
                "Run as its owner, or choose another with --home."
            )
        return True

    def has_log(self) -> bool:
        # A copied log has no run state yet.
        return self.exists() or self.database.exists() or bool(self.store)

    def is_in_use(self) -> bool:
        """Whether a process that has announced itself here is alive. `Registry` keeps the files."""
        return any(is_held(card.with_suffix(".lock")) for card in self.run.glob("[!.]*.card"))

    def create(self) -> "Home":
        """Make what is missing, for the owner alone: the run state holds the control tokens."""
        self.exists()  # refuses another user's home
        try:
            for folder in (self.path, self.run, self.listeners, self.output):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not os.access(self.path, os.W_OK):
                raise PermissionError(errno.EACCES, "Permission denied")
        except OSError as error:
            raise self._unusable(error) from None
        return self

    def _unusable(self, error: OSError) -> InputError:
        return InputError(
            f"cannot use {self.path} as the home: {error.strerror}. "
            "Choose a writable folder with --home or MULTIDRAFT_HOME."
        )
