"""One supervised process: starting it, noticing that it has ended, and saying why."""

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from multidraft.base.process import ProcessGroup
from multidraft.runtime.exit_codes import ERROR_PREFIX, REPLACE_ME
from multidraft.runtime.lifecycle import Lifecycle, State
from multidraft.runtime.output import OutputFile, OutputPipe


@dataclass(frozen=True)
class Exit:
    code: int  # below zero for a signal
    reason: str


@dataclass
class _Run:
    group: ProcessGroup
    output: OutputPipe
    was_silent: bool = False  # it was killed for not answering


class Child:
    """`is_ready` is given the process's id. `environment` is added to the inherited one."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        output_path: Path,
        is_ready: Callable[[int], bool],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.output = OutputFile(output_path)
        self.lifecycle = Lifecycle(name)
        self.heard_at = 0.0
        self._command = command
        self._is_ready = is_ready
        self._environment = {"PYTHONUNBUFFERED": "1", **(environment or {})}
        self._run: _Run | None = None

    @property
    def state(self) -> State:
        return self.lifecycle.state

    @property
    def is_running(self) -> bool:
        run = self._run
        return run is not None and run.group.process.poll() is None

    def start(self, now: float) -> None:
        output = OutputPipe(self.output)
        try:
            group = ProcessGroup(
                self._command,
                stdout=output.write_fd,
                stderr=output.write_fd,
                env=os.environ | self._environment,
            )
        finally:
            os.close(output.write_fd)
        self._run = _Run(group, output)
        self.heard_at = now
        self.lifecycle.started(now)

    def poll(self, now: float) -> Exit | None:
        """How it ended, once, after it has. All that it started is ended with it."""
        run = self._run
        if run is None:
            return None
        code = run.group.process.poll()
        if code is not None:
            self.kill()
            self._run = None
            return Exit(code, _reason(run, code))
        if self.state is State.STARTING and self._is_ready(run.group.process.pid):
            self.heard_at = now
            self.lifecycle.became_ready()
        return None

    def terminate(self) -> None:
        if self._run:
            self._run.group.terminate()

    def kill(self) -> None:
        if self._run:
            self._run.group.kill()
            self._run.output.drain()

    def kill_for_silence(self) -> None:
        if self._run:
            self._run.was_silent = True
            self._run.group.kill()


def _reason(run: _Run, code: int) -> str:
    if run.was_silent:
        return "it had stopped answering, and was ended"
    if code == REPLACE_ME:
        return "it was left with code that never returned"
    if code < 0:
        return f"it was ended by signal {-code} ({signal.strsignal(-code)})"
    last_line = run.output.last_line
    if last_line.startswith(ERROR_PREFIX):
        return last_line.removeprefix(ERROR_PREFIX)
    if last_line:
        return f"it exited with code {code}, after: {last_line}"
    return f"it exited with code {code}"
