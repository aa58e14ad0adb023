"""Showing how far `setup` has come."""

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from multidraft.cli import show

LONGEST_STATUS = 60


class DownloadProgress:
    """Set-up's Reporter: a bar on a terminal, and elsewhere a line for each new status."""

    def __init__(self) -> None:
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            DownloadColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task("", visible=False)
        self._last_status = ""

    def say(self, line: str) -> None:
        self._hide_bar()
        show.say(line)

    def step(self, status: str, completed: int | None, total: int | None) -> None:
        status = show.harmless(status)[:LONGEST_STATUS]
        if self._bar.console.is_terminal:
            self._bar.start()
            self._bar.update(
                self._task,
                description=status,
                completed=completed or 0,
                total=total or 1,
                visible=True,
            )
        elif status != self._last_status:
            show.say(f"  {status}")
        self._last_status = status

    def close(self) -> None:
        self._hide_bar()

    def _hide_bar(self) -> None:
        if self._bar.live.is_started:  # into a pipe, rich prints an empty line at every stop
            self._bar.stop()
