"""The check that runs a program on an answer."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Annotated, Any

from msgspec import Meta

from multidraft.base.environment import without_secrets
from multidraft.base.process import ProcessGroup
from multidraft.base.values import as_text
from multidraft.formats.extension_api import Reject, Request
from multidraft.formats.traits import declare
from multidraft.tools.commands import program
from multidraft.topology import Topology

_OUTPUT_BYTES = 400  # of the end of what a failed program printed


def _validate(topology: Topology, command: list[str], **other_options: object) -> None:
    program(command, topology.folder)


@declare(validate=_validate)
def command(
    answer: Any,
    request: Request,
    *,
    topology: Topology,
    command: Annotated[list[str], Meta(min_length=1)],
    timeout: Annotated[float, Meta(gt=0)] = 30,
    in_workspace: bool = False,
) -> bool | Reject:
    """A program exits with 0. It runs without a shell, and reads the answer on standard input."""
    arguments = [program(command, topology.folder), *command[1:]]
    workspace = request.workspace or Path(topology.folder)
    # Where the two are one folder, a check in Imagination must see the copy.
    runs_in_workspace = in_workspace or topology.workspace == "."
    folder = workspace if runs_in_workspace else Path(topology.folder)

    with tempfile.TemporaryDirectory(prefix="multidraft-check-") as scratch:
        answer_file = Path(scratch, "answer")
        answer_file.write_text(as_text(answer), encoding="utf-8")
        source_file = Path(scratch, "source")
        source_file.write_text(request.text, encoding="utf-8")
        environment = without_secrets() | {
            "MULTIDRAFT_ANSWER": str(answer_file),
            "MULTIDRAFT_SOURCE": str(source_file),
            "MULTIDRAFT_WORKSPACE": str(workspace),
        }
        with answer_file.open("rb") as stdin, Path(scratch, "output").open("w+b") as output:
            group = ProcessGroup(
                arguments, stdin=stdin, stdout=output, stderr=output, cwd=folder, env=environment
            )
            return _verdict(Path(arguments[0]).name, group, output, timeout)


def _verdict(name: str, group: ProcessGroup, output: IO[bytes], timeout: float) -> bool | Reject:
    try:
        code = group.process.wait(timeout)
    except subprocess.TimeoutExpired:
        return Reject(f"{name} did not finish within {timeout:g} s")
    finally:
        group.kill()
    if code == 0:
        return True
    if last_words := _end_of(output):
        return Reject(f"{name} exited with {code}: {last_words}")
    return Reject(f"{name} exited with {code}")


def _end_of(output: IO[bytes]) -> str:
    size = output.seek(0, os.SEEK_END)
    output.seek(max(0, size - _OUTPUT_BYTES))
    text = output.read().decode(errors="replace").strip()
    if text and size > _OUTPUT_BYTES:
        return f"… {text.split(maxsplit=1)[-1]}"  # the first word may be half of one
    return text
