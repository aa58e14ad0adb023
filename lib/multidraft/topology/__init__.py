"""The TOML file that names the task, instances, checks and limits of one job."""

from multidraft.topology.load import load, load_default
from multidraft.topology.spec import Check, Drafter, Instance, Reader, ShortTerm, Task, Topology

__all__ = [
    "Check",
    "Drafter",
    "Instance",
    "Reader",
    "ShortTerm",
    "Task",
    "Topology",
    "load",
    "load_default",
]
