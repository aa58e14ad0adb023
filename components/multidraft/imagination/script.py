"""What Imagination hands to the process that tries a plan."""

from typing import Any

import msgspec

from multidraft.plan.shape import Step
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
    workspace: str
    original: str
    home: str
