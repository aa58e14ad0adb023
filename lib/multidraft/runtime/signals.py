"""An instance's signal handlers, which the processes that a user's function forks must not keep.

Our handlers only set a flag. A `multiprocessing.Pool` ends its workers with SIGTERM and then waits
for them, so a worker that kept the handlers would never end, and the pool would wait for ever.
"""

import os
import signal
import threading
from collections.abc import Callable

from multidraft.log.write_lock import defer_terminal_stops

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_HANDLED = (*STOP_SIGNALS, signal.SIGTSTP)


def handle_signals(on_stop: Callable[[int], None], wakeup_fd: int) -> None:
    """Call `on_stop` with the number of a signal to stop, and write a byte to `wakeup_fd`."""
    _restore_handlers_in_forks()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _frame: on_stop(received))
    signal.set_wakeup_fd(wakeup_fd, warn_on_full_buffer=False)
    defer_terminal_stops()


def _restore_handlers_in_forks() -> None:
    """Give each forked child the handlers that are in place now.

    The signals are blocked across the fork. Otherwise one that is sent before the child has first
    run would still reach our handler, and be lost.
    """
    original_handlers = {number: signal.getsignal(number) for number in _HANDLED}
    forking_thread = threading.local()

    def block() -> None:
        forking_thread.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, forking_thread.mask)

    def restore_and_unblock() -> None:
        signal.set_wakeup_fd(-1)
        for number, handler in original_handlers.items():
            signal.signal(number, handler)
        unblock()

    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=restore_and_unblock)
