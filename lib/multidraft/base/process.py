"""A child process that cannot outlive its parent, and neither can whatever it starts."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

# The watcher leads the group and holds the read end of a pipe that only the parent can write.
# It is a process, since a thread in the child would not run beside a runaway regular expression.
_WATCHER = "trap '' INT TERM HUP; read _; kill -s KILL 0"


class ProcessGroup:
    def __init__(self, command: Sequence[str], **popen: Any) -> None:
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
            pass_fds=popen.get("pass_fds", ()),  # a lock is held for as long as the group lives
        )
        try:
            self.process: subprocess.Popen[bytes] = subprocess.Popen(
                command, process_group=self._watcher.pid, **{"stdin": subprocess.DEVNULL, **popen}
            )
        except BaseException:
            self._watcher.communicate()
            raise

    def terminate(self) -> None:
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
