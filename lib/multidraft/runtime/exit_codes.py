"""How an instance tells its supervisor why it ended."""

from multidraft.base.errors import Error, InputError

REPLACE_ME = 75  # it asks for a fresh process
TRY_LATER = 69  # it could not start, for a cause that may pass, such as a full disk
ERROR_PREFIX = "error: "  # begins its last line of output, if it ended on an error that it knows


def exit_code_of(error: Error | OSError) -> int:
    return error.exit_code if isinstance(error, Error) else Error.exit_code


def error_from(exit_code: int, message: str) -> Error:
    """The error that another process ended on, to be raised in this one."""
    return InputError(message) if exit_code == InputError.exit_code else Error(message)
