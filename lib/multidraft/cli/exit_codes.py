"""The exit codes that no error carries. An `Error` declares its own."""

SUCCESS = 0
PROBLEM_FOUND = 1
NOT_ACCEPTED = 3
WAITING = 3


def for_signal(number: int) -> int:
    """What a shell reports for a command that this signal ended, such as 130 for Ctrl-C."""
    return 128 + number
