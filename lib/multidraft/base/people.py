"""The name that a person's acts are recorded under (rule 24)."""

import getpass
import unicodedata

from multidraft.base.errors import InputError

LONGEST_NAME = 100


def login_name() -> str | None:
    try:
        return checked_name(getpass.getuser())
    except (KeyError, OSError, InputError):  # a container's user may have no name
        return None


def checked_name(name: str) -> str:
    """The name without its outer spaces, and with its accents in one form."""
    plain = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(plain) <= LONGEST_NAME or not plain.isprintable():
        raise InputError(
            f"a person's name is one line of up to {LONGEST_NAME} printable characters. Give one."
        )
    return plain
