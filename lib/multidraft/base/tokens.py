"""The gateway's two tokens, and keeping secrets from the programs that a topology starts."""

import os
import secrets
from contextlib import closing

from multidraft.base.environment import without_secrets as without_secrets
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.locks import FileLock
from multidraft.base.text import replace_file

FULL, READ_ONLY = "MULTIDRAFT_TOKEN", "MULTIDRAFT_READ_TOKEN"
FILES = {FULL: "token", READ_ONLY: "read-token"}


def token(home: Home, which: str) -> str:
    """From the environment, else the one that is kept in the home, made on first use."""
    if given := os.environ.get(which, "").strip():
        if not (given.isascii() and given.isprintable()) or " " in given:
            raise InputError(f"{which} cannot be sent in a header. Use ASCII with no spaces.")
        return given
    file = home.create().path / FILES[which]
    with closing(FileLock(home.run / "tokens")) as lock:
        lock.take(patience=5)
        if not (file.exists() and file.read_text().strip()):
            replace_file(file, f"{secrets.token_urlsafe(24)}\n".encode(), sync=True)
    return file.read_text().strip()
