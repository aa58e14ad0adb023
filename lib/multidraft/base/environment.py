"""Keeping secrets from the programs that a topology starts."""

import os

from multidraft.base.home import STORE

TOKEN_VARIABLE = "MULTIDRAFT_TOKEN"
READ_TOKEN_VARIABLE = "MULTIDRAFT_READ_TOKEN"


def without_secrets() -> dict[str, str]:
    """This process's environment, less the gateway's tokens and the way into the log.

    With either, a tool could approve its own next call.
    """
    secret_names = {TOKEN_VARIABLE, READ_TOKEN_VARIABLE, STORE}
    if STORE in os.environ:
        secret_names.add("PGPASSWORD")  # otherwise it is for a database of the user's own
    return {name: value for name, value in os.environ.items() if name not in secret_names}
