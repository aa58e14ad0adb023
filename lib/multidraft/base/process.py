"""A child process that cannot outlive its parent, and neither can whatever it starts."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from multidraft.base.home import StrPath

# The watcher leads the group and holds the read end of a pipe that only the parent can write.
# It is a process, since a thread in the child would not run beside a runaway regular expression.
_WATCHER = "trap '' INT TERM HUP; read _; kill -s KILL 0"

Stream = int | IO[Any] | None


class ProcessGroup:
    """Runs `command` as `process`. The other arguments are those of `subprocess.Popen`."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
            pass_fds=pass_fds,  # a lock is held for as long as the group lives
        )
        try:
            self.process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                env=env,
                pass_fds=pass_fds,
                process_group=self._watcher.pid,
            )
        except BaseException:
            self._watcher.communicate()
            raise

    def terminate(self) -> None:
        """Ask the process to end, even if it has been stopped."""
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        """End the whole group, and wait for it. Safe to call twice."""
        if self._watcher.returncode is None:  # while it is unreaped, the group's id is ours
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watcher.pid, signal.SIGKILL)
            self.process.kill()
            self._watcher.communicate()
        self.process.wait()
