"""What Imagination hands to the process that rehearses a plan."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from multidraft.formats.extension_api import Request
from multidraft.formats.plan.shape import Step
from multidraft.topology import Topology


@dataclass(frozen=True)
class Places:
    """Paths, as the rehearsal's process sees them."""

    workspace: Path  # as plans and tools spell it
    copy: Path  # in the sandbox, the same path
    original: Path  # where the real files can be read
    home: Path


@dataclass(frozen=True)
class Assignment:
    topology: Topology
    places: Places
    request: Request  # for the checks
    steps: list[Step]  # those that are left, in an order that they can run in
    begun: set[str]  # the steps that Action has made a call for
    values: dict[str, Any]  # the inputs, and the results so far
    answer: Any
    open: bool
