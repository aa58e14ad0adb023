"""What Imagination hands to the process that tries a plan."""

from typing import Any

import msgspec

from multidraft.formats.plan.shape import Step
from multidraft.topology import Topology


class Script(msgspec.Struct):
    topology: Topology
    request: str
    text: str
    steps: list[Step]  # those that are left, in an order that they can run in
    values: dict[str, Any]
    begun: list[str]
    answer: Any
    open: bool
    real: str  # the workspace's path, as plans and tools spell it
    workspace: str  # where the copy is
    original: str  # where the real files can be read
    home: str
