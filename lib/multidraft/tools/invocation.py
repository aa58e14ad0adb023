"""One call on its way to a tool, and running a program for it within a time and a size."""

import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from multidraft.base.environment import without_secrets
from multidraft.base.errors import Error
from multidraft.base.process import ProcessGroup
from multidraft.base.values import preview
from multidraft.tools.workspace import Workspace

WATCH = 0.05  # seconds between looks at whether a call is to stop
ERROR_BYTES = 4000
READS_AFTER_EXIT = 32


class Unknown(Error):
    """The call ended with no result, so whatever it does may or may not have happened."""


@dataclass(frozen=True)
class Invocation:
    args: dict[str, Any]
    workspace: Workspace
    timeout: float
    output_bytes: int
    key: str = ""  # the idempotency key
    halt: threading.Event = field(default_factory=threading.Event)
    lock: int | None = None  # a descriptor that the executing processes are to hold
    destinations: Mapping[str, str] = field(default_factory=dict)  # of its paths, when allowed

    @property
    def most(self) -> int:
        return self.output_bytes

    def environment(self, extra: Mapping[str, str]) -> dict[str, str]:
        return {
            **without_secrets(),
            **expanded(extra),
            **self.workspace.environment(),
            "MULTIDRAFT_IDEMPOTENCY_KEY": self.key,
            "MULTIDRAFT_OUTPUT_BYTES": str(self.output_bytes),
        }


Run = Callable[[Invocation], Any]


@dataclass(frozen=True)
class Exit:
    code: int
    output: bytes
    cut: int  # bytes that were left off the end of `output`
    errors: str  # the end of standard error

    @property
    def last_words(self) -> str:
        """The end of what it printed, after a colon, to close a message with."""
        printed = self.errors.strip() or self.output.decode(errors="replace").strip()
        return f": {tail(printed)}" if printed else ""


def tail(printed: str) -> str:
    """The end of a program's output, on one line."""
    return preview(printed[-400:], 400)


def expanded(env: Mapping[str, str]) -> dict[str, str]:
    """`$NAME` comes from the environment, which keeps a secret out of the topology and the log."""
    return {name: os.path.expandvars(value) for name, value in env.items()}


def execute(
    command: Sequence[str],
    stdin: bytes,
    call: Invocation,
    env: Mapping[str, str],
    output_bytes: int | None = None,
) -> Exit:
    """Run with no shell. Whatever it started in its process group ends with it.

    Output beyond `output_bytes`, which is by default the call's, is counted but not kept.
    """
    group = _start(command, stdin, call, env)
    process = group.process
    assert process.stdout and process.stderr
    pipes = _Pipes(process.stdout, process.stderr, output_bytes or call.output_bytes)
    try:
        _read_until_exit(process, pipes, call)
    finally:
        group.kill()
        pipes.close()
    ended = pipes.at_exit(process.returncode)
    if ended.code < 0:
        name = signal.strsignal(-ended.code)
        raise Unknown(f"it was ended by signal {-ended.code} ({name}){ended.last_words}")
    return ended


def _start(
    command: Sequence[str], stdin: bytes, call: Invocation, env: Mapping[str, str]
) -> ProcessGroup:
    with tempfile.TemporaryFile() as file:
        file.write(stdin)
        file.seek(0)
        try:
            return ProcessGroup(
                command,
                stdin=file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=call.workspace.root,
                env=call.environment(env),
                pass_fds=() if call.lock is None else (call.lock,),
            )
        except OSError as error:
            raise Error(f"it could not be started: {error.strerror}: {error.filename}") from None
        except ValueError as error:
            raise Error(f"it could not be started: {error}") from None


class _Pipes:
    """Keeps the start of a process's output, and the end of its errors."""

    def __init__(self, stdout: IO[bytes], stderr: IO[bytes], output_bytes: int) -> None:
        self._stdout = stdout
        self._stderr = stderr
        self._output_bytes = output_bytes
        self._output = bytearray()
        self._cut = 0
        self._errors = b""
        self._selector = selectors.DefaultSelector()
        self._selector.register(stdout, selectors.EVENT_READ)
        self._selector.register(stderr, selectors.EVENT_READ)

    @property
    def have_ended(self) -> bool:
        return not self._selector.get_map()

    def read(self, patience: float) -> bool:
        """Returns whether anything was ready within so many seconds."""
        ready = self._selector.select(patience)
        for key, _ in ready:
            chunk = os.read(key.fd, 65536)
            if not chunk:
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._stderr:
                self._errors = (self._errors + chunk)[-ERROR_BYTES:]
            else:
                kept = chunk[: self._output_bytes - len(self._output)]
                self._output += kept
                self._cut += len(chunk) - len(kept)
        return bool(ready)

    def at_exit(self, code: int) -> Exit:
        return Exit(code, bytes(self._output), self._cut, self._errors.decode(errors="replace"))

    def close(self) -> None:
        self._selector.close()
        self._stdout.close()
        self._stderr.close()


def _read_until_exit(process: "subprocess.Popen[bytes]", pipes: _Pipes, call: Invocation) -> None:
    """A child that it left behind may hold the pipes, so its exit counts, not their end."""
    give_up = time.monotonic() + call.timeout
    while process.poll() is None:
        if call.halt.is_set():
            raise Unknown("it was stopped")
        if time.monotonic() > give_up:
            raise Unknown(f"it did not finish within its timeout of {call.timeout:g} s")
        pipes.read(0.001 if pipes.have_ended else WATCH)
    for _ in range(READS_AFTER_EXIT):
        if not pipes.read(0):
            break
