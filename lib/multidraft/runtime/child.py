"""One supervised process: starting it, and deciding what follows when it ends."""

import os
import signal
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from multidraft.base.process import ProcessGroup
from multidraft.runtime.running import REPLACE_ME, TRY_LATER

State = Literal["due", "starting", "up", "stopped", "given up"]

GIVE_UP_AFTER = 5  # deaths in a row
STABLE_AFTER = 30.0  # seconds up that end such a row
FIRST_PAUSE = 0.1
LATER = 1.0
OUTPUT_BYTES = 5_000_000


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        output: Path,
        is_ready: Callable[[int], bool],
        env: dict[str, str] | None = None,
    ) -> None:
        self.name, self.output = name, output
        self._command, self._is_ready, self._env = command, is_ready, env
        self.state: State = "due"
        self.group: ProcessGroup | None = None
        self.due = self.started = self.heard = 0.0
        self.deaths = 0
        self._said_from = 0

    def start(self, now: float) -> None:
        if self.output.exists() and self.output.stat().st_size > OUTPUT_BYTES:
            self.output.replace(self.output.with_suffix(".old.txt"))
        with self.output.open("ab") as output:
            self._said_from = output.tell()
            env = os.environ | {"PYTHONUNBUFFERED": "1"} | (self._env or {})
            self.group = ProcessGroup(self._command, stdout=output, stderr=output, env=env)
        self.state, self.started, self.heard = "starting", now, now

    def poll(self, now: float) -> int | None:
        """Its exit code, once, after it has ended. All that it started is ended with it."""
        if self.group is None:
            return None
        code = self.group.process.poll()
        if code is not None:
            self.group.kill()
            self.group = None
        elif self.state == "starting" and self._is_ready(self.group.process.pid):
            self.state, self.heard = "up", now
        return code

    def ended(self, code: int, now: float, input_to_blame: bool) -> None:
        """Stay down after a quit; else start again, later each time, and at last give up."""
        if code == 0 and self.state == "up":
            self.state = "stopped"
            return
        if self.state == "up" and now - self.started > STABLE_AFTER:
            self.deaths = 0
        # A death that an input is blamed for is bounded by that input's strikes.
        if code not in (REPLACE_ME, TRY_LATER) and not (input_to_blame and self.state == "up"):
            self.deaths += 1
        self.state = "given up" if self.deaths >= GIVE_UP_AFTER else "due"
        self.due = now + (LATER if code == TRY_LATER else FIRST_PAUSE * 2**self.deaths)

    def why(self, code: int) -> str:
        if code < 0:
            return f"it was ended by signal {-code} ({signal.strsignal(-code)})"
        with self.output.open("rb") as output:
            output.seek(max(self._said_from, self.output.stat().st_size - 4000))
            lines = output.read().decode(errors="replace").strip().splitlines()
        if lines and lines[-1].startswith("error: "):
            return lines[-1].removeprefix("error: ")
        return f"it exited with code {code}" + (f", after: {lines[-1]}" if lines else "")
