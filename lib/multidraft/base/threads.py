"""Daemon threads that are used again, since starting one costs more than most jobs do."""

import contextvars
import queue
import threading
from collections.abc import Callable

MOST_IDLE = 8
Inbox = queue.SimpleQueue[Callable[[], None]]
_idle: list[Inbox] = []


def run_aside(work: Callable[[], None]) -> None:
    """At once, however many others never return. ThreadPoolExecutor would join those at exit."""
    try:
        inbox = _idle.pop()
    except IndexError:
        threading.Thread(target=_serve, args=[inbox := Inbox()], daemon=True).start()
    inbox.put(work)


def _serve(inbox: Inbox) -> None:
    while True:
        contextvars.Context().run(inbox.get())  # so that one job's decimal context is not another's
        if len(_idle) >= MOST_IDLE:
            return
        _idle.append(inbox)
