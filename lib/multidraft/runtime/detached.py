"""Starting a supervisor in the background: `python -m multidraft.runtime.detached`.

Its request comes on standard input. One line goes back on standard output, once it is ready or has
failed.
"""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress

import msgspec

from multidraft.base import diagnostics
from multidraft.base.errors import Error, describe
from multidraft.base.home import Home
from multidraft.runtime.exit_codes import error_from, exit_code_of
from multidraft.runtime.output import OutputFile
from multidraft.runtime.registry import SUPERVISOR
from multidraft.topology import Topology

MODULE = "multidraft.runtime.detached"  # `__name__` is "__main__" in the supervisor's process
STDOUT = 1
STDERR = 2

logger = logging.getLogger(MODULE)


class StartRequest(msgspec.Struct, frozen=True):
    home: str
    topology: Topology
    model: str | None
    only: tuple[str, ...]


class Started(msgspec.Struct, frozen=True):
    exit_code: int = 0
    error: str = ""


def start_detached(
    home: Home, topology: Topology, model: str | None, only: tuple[str, ...]
) -> None:
    """Start a topology that stops when its last client leaves, and wait until it is ready."""
    output = OutputFile(home.output_of(SUPERVISOR))
    output.append(b"")  # sets a full file aside
    with output.path.open("ab") as stderr:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", MODULE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )
    line = _send(process, StartRequest(str(home.path), topology, model, only))
    if line:
        started = msgspec.json.decode(line, type=Started)
    else:
        started = Started(Error.exit_code, f"no supervisor. See {output.path}.")
    if started.exit_code:
        process.wait()
        raise error_from(started.exit_code, started.error)
    threading.Thread(target=process.wait, daemon=True).start()  # so that it leaves no zombie


def _send(process: "subprocess.Popen[bytes]", request: StartRequest) -> bytes:
    assert process.stdin and process.stdout
    with process.stdout:
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(msgspec.json.encode(request))
        return process.stdout.readline()


def _answer(started: Started) -> None:
    with suppress(OSError):  # whoever asked for the start may have left
        os.write(STDOUT, msgspec.json.encode(started) + b"\n")
    os.dup2(STDERR, STDOUT)  # a later error goes to the output file


def main() -> None:
    # Imported here for the start-up time of clients, which need only `start_detached`.
    from multidraft.runtime.supervisor import Supervisor

    request = msgspec.json.decode(sys.stdin.buffer.read(), type=StartRequest)
    try:
        diagnostics.configure(logging.INFO)
        home = Home.find(request.home)
        supervisor = Supervisor(home, request.topology, request.model, logger.info, request.only)
        supervisor.run(on_ready=lambda: _answer(Started()), transient=True)
    except (Error, OSError) as error:
        _answer(Started(exit_code_of(error), describe(error)))
        sys.exit(1)


if __name__ == "__main__":
    main()
