"""Daemon threads that are used again, since starting one costs more than most jobs do."""

import contextvars
import queue
import threading
from collections.abc import Callable

MOST_IDLE = 8
Inbox = queue.SimpleQueue[Callable[[], None]]
_idle: list[Inbox] = []  # the inbox of each thread that has nothing to do


def run_aside(work: Callable[[], None]) -> None:
    """Start `work` at once, however much earlier work never returned.

    A ThreadPoolExecutor would wait for such work at exit.
    """
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = Inbox()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put(work)


def _serve(inbox: Inbox) -> None:
    while True:
        contextvars.Context().run(inbox.get())  # so that one job's decimal context is not another's
        if len(_idle) >= MOST_IDLE:
            return
        _idle.append(inbox)
