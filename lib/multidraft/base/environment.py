"""Keeping secrets from the programs that a topology starts."""

import os
from collections.abc import Iterable

from multidraft.base.home import STORE

TOKEN_VARIABLE = "MULTIDRAFT_TOKEN"
READ_TOKEN_VARIABLE = "MULTIDRAFT_READ_TOKEN"
_KEY_VARIABLES: set[str] = set()  # like the environment itself, these belong to the process


def keep_secret(variables: Iterable[str]) -> None:
    """Add the variables that hold a model server's key."""
    _KEY_VARIABLES.update(variables)


def without_secrets() -> dict[str, str]:
    """This process's environment, less the gateway's tokens, the way into the log, and keys.

    With one of the first two, a tool could approve its own next call. A key it could print, and so
    put on record.
    """
    secret_names = {TOKEN_VARIABLE, READ_TOKEN_VARIABLE, STORE, *_KEY_VARIABLES}
    if STORE in os.environ:
        secret_names.add("PGPASSWORD")  # otherwise it is for a database of the user's own
    return {name: value for name, value in os.environ.items() if name not in secret_names}
