"""Letting a command clean up when it is told to end."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
CLEANUP_SECONDS = 15


class Terminated(SystemExit):
    """Raised in the main thread on SIGTERM or SIGHUP, as KeyboardInterrupt is on Ctrl-C.

    It is no KeyboardInterrupt, since Ctrl-C also cancels a request and a closed terminal must not.
    """


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, run every `finally` and `with` inside, and then die of that signal.

    A signal that was being ignored, as under nohup, stays ignored.
    """
    received: int | None = None

    def unwind(number: int, _frame: FrameType | None) -> None:
        nonlocal received
        if received is not None:  # a closing terminal sends two, and the clean-up must go on
            return
        received = number
        signal.alarm(CLEANUP_SECONDS)  # ends the process if the clean-up hangs
        raise Terminated(128 + number)

    handled = [number for number in ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received is not None:
            os.kill(os.getpid(), received)
