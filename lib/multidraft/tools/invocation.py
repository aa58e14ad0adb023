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
from typing import Any

from multidraft.base.errors import Error
from multidraft.base.process import ProcessGroup
from multidraft.base.tokens import without_secrets
from multidraft.base.values import preview
from multidraft.tools.workspace import Workspace

WATCH = 0.05
ERROR_BYTES = 4000


class Unknown(Error):
    """The call ended with no result, so whatever it does may or may not have happened."""


@dataclass(frozen=True)
class Invocation:
    args: dict[str, Any]
    workspace: Workspace
    timeout: float
    most: int  # bytes of output
    key: str = ""
    halt: threading.Event = field(default_factory=threading.Event)
    lock: int | None = None  # a descriptor that the executing processes are to hold
    destinations: Mapping[str, str] = field(default_factory=dict)  # of its paths, when checked

    def environment(self, extra: Mapping[str, str]) -> dict[str, str]:
        own = {"MULTIDRAFT_IDEMPOTENCY_KEY": self.key, "MULTIDRAFT_OUTPUT_BYTES": str(self.most)}
        return {**without_secrets(), **expanded(extra), **self.workspace.environment(), **own}


Run = Callable[[Invocation], Any]


@dataclass(frozen=True)
class Exit:
    code: int
    output: bytes
    cut: int  # bytes that were left off the end of `output`
    errors: str  # the end of standard error

    @property
    def last_words(self) -> str:
        said = self.errors.strip() or self.output.decode(errors="replace").strip()
        return f": {preview(said[-400:], 400)}" if said else ""


def expanded(env: Mapping[str, str]) -> dict[str, str]:
    """`$NAME` comes from the environment, which keeps a secret out of the topology and the log."""
    return {name: os.path.expandvars(value) for name, value in env.items()}


def execute(
    command: Sequence[str], given: bytes, call: Invocation, env: Mapping[str, str], most: int
) -> Exit:
    """Run with no shell. Whatever it started in its process group ends with it."""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(given)
        stdin.seek(0)
        try:
            group = ProcessGroup(
                command,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=call.workspace.root,
                env=call.environment(env),
                pass_fds=() if call.lock is None else (call.lock,),
            )
        except (OSError, ValueError) as error:
            cause = f"{error.strerror}: {error.filename}" if isinstance(error, OSError) else error
            raise Error(f"it could not be started: {cause}") from None
    process = group.process
    assert process.stdout and process.stderr
    with process.stdout, process.stderr:
        try:
            ended = _collect(process, call, most)
        finally:
            group.kill()
    if ended.code < 0:
        name = signal.strsignal(-ended.code)
        raise Unknown(f"it was ended by signal {-ended.code} ({name}){ended.last_words}")
    return ended


def _collect(process: "subprocess.Popen[bytes]", call: Invocation, most: int) -> Exit:
    assert process.stdout and process.stderr
    give_up, output, errors, cut = time.monotonic() + call.timeout, bytearray(), b"", 0
    with selectors.DefaultSelector() as selector:
        for pipe in (process.stdout, process.stderr):
            selector.register(pipe, selectors.EVENT_READ)
        # A child that it left behind may hold the pipes, so its exit counts, not their end.
        last_reads = 32
        while last_reads:
            exited = process.poll() is not None
            if not exited and call.halt.is_set():
                raise Unknown("it was stopped")
            if not exited and time.monotonic() > give_up:
                raise Unknown(f"it did not finish within its timeout of {call.timeout:g} s")
            ready = selector.select(0 if exited else WATCH if selector.get_map() else 0.001)
            last_reads = (last_reads - 1 if ready else 0) if exited else last_reads
            for key, _ in ready:
                if not (chunk := os.read(key.fd, 65536)):
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    errors = (errors + chunk)[-ERROR_BYTES:]
                else:
                    room = most - len(output)
                    output += chunk[:room]
                    cut += max(0, len(chunk) - room)
    return Exit(process.returncode, bytes(output), cut, errors.decode(errors="replace"))
