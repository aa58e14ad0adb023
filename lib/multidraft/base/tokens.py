"""The gateway's two tokens."""

import os
import secrets
from contextlib import closing
from dataclasses import dataclass

from multidraft.base.environment import READ_TOKEN_VARIABLE, TOKEN_VARIABLE
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.locks import FileLock
from multidraft.base.text import replace_file


@dataclass(frozen=True)
class Token:
    variable: str  # of the environment
    file_name: str  # in the home

    def value(self, home: Home) -> str:
        """The environment's, else the one that is kept in the home, which is made on first use."""
        given = os.environ.get(self.variable, "").strip()
        if not given:
            return self._kept_in(home)
        if not given.isascii() or not given.isprintable() or " " in given:
            raise InputError(
                f"{self.variable} cannot be sent in a header. Use ASCII with no spaces."
            )
        return given

    def _kept_in(self, home: Home) -> str:
        file = home.create().path / self.file_name
        with closing(FileLock(home.run / "tokens")) as lock:
            lock.take(patience=5)
            if not file.exists() or not file.read_text().strip():
                replace_file(file, f"{secrets.token_urlsafe(24)}\n".encode(), sync=True)
        return file.read_text().strip()


FULL = Token(TOKEN_VARIABLE, "token")
READ_ONLY = Token(READ_TOKEN_VARIABLE, "read-token")
