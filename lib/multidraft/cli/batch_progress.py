"""What the screen shows while an input's rows are worked through."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from multidraft.cli import show

QUIET_PROGRESS = 30.0  # seconds between progress lines, where there is no terminal


class Messages:
    """Prints what a batch tells its onlooker."""

    def moved(self, old_origin: str) -> None:
        show.say(f"This input was at {old_origin}. Its rows keep their answers and corrections.")

    def paused(self, reason: str) -> None:
        show.say(f"{reason} The batch then goes on by itself.", "paused")

    def warned(self, message: str) -> None:
        show.say(message, "warning")

    def failed(self, message: str) -> None:
        show.say(message, "failed")

    def waiting(self, place: str) -> None:
        show.say(f"{place}: see `multidraft questions`, then run this again", "waiting")


def progress(
    total: int, results_on_screen: bool = False
) -> AbstractContextManager[Callable[[], None]]:
    """Gives a function to call after each row."""
    has_room_for_a_bar = sys.stderr.isatty() and not results_on_screen
    return _progress_bar(total) if has_room_for_a_bar else _progress_lines(total)


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[], None]]:
    from rich import progress  # slow to import, and only a terminal needs it
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=900,  # rows finish in waves
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)


@contextmanager
def _progress_lines(total: int) -> Iterator[Callable[[], None]]:
    done = 0
    told_at = time.monotonic()

    def advance() -> None:
        nonlocal done, told_at
        done += 1
        if time.monotonic() - told_at > QUIET_PROGRESS:
            show.say(f"{done} of {total} rows")
            told_at = time.monotonic()

    yield advance
