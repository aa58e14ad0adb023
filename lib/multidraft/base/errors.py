"""Errors, sorted by who must act. Each message is one line that names the cause and the fix."""

import difflib
from collections.abc import Iterable


class Error(Exception):
    """Anything that multidraft reports on purpose."""

    exit_code = 1


class InputError(Error):
    """The call, or a file that it names, is wrong."""

    exit_code = 2


class Backlog(Error):
    """Too many requests are unfinished for another to be taken."""


class StorageError(Error):
    """The log cannot be read or written. A commit that raised this may still have landed."""


class LogBusy(StorageError):
    """The write lock could not be had in time. Nothing was written."""


class Unreachable(StorageError):
    """The database server does not answer, or the connection broke."""


class Conflict(StorageError):
    """A cursor was not where its observer left it. Nothing was written."""


class DamagedFile(Error):
    """A file that a request names is missing from the log, or is not as it was given.

    It is no StorageError, which is waited out: this request fails, and the others go on.
    """


class ModelError(Error):
    """A model call gave no usable reply."""


class ModelUnavailable(ModelError):
    """The server or the model is not there, so the input is not to blame."""


class ToolError(Error):
    """A drafter's call to a tool or a specialist was refused, or failed."""


class Unanswered(Error):
    """A memory faculty is down or silent."""


class Abstain(Error):
    """Raised by a reader or a strategy that has nothing to offer for this input, to say why."""


class Halted(BaseException):
    """The round no longer needs this work. No `except Exception` in a strategy can swallow it."""


def describe(error: BaseException) -> str:
    """Any exception as one storable line."""
    text = " ".join(str(error).split())[:1000].encode(errors="backslashreplace").decode()
    if isinstance(error, Error):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def choices(wrong: str, known: Iterable[str], also: Iterable[str] = ()) -> str:
    """The fix for an unknown name. `also` are suggested if close, but not listed."""
    names = sorted(known)
    if close := difflib.get_close_matches(wrong, [*names, *also], n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Use one of: {', '.join(names)}." if names else "Remove it."


def install_extra(name: str) -> str:
    """The fix, for a message that says which packages are missing."""
    return f'Install the extra "{name}". In a checkout: pip install ".[{name}]"'
