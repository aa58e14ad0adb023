"""What a process gives its component. A test can make these without a process."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from multidraft.base.home import Home
from multidraft.log import Log
from multidraft.model.client import ModelClient
from multidraft.runtime.crashes import CrashCounter
from multidraft.runtime.jobs import Jobs
from multidraft.runtime.peers import Peers
from multidraft.topology import Topology

if TYPE_CHECKING:
    from multidraft.tools.executor import ToolExecutor


@dataclass
class ProcessServices:
    """One instance's log, model, tools and threads, and what it reports in its snapshot."""

    name: str
    home: Home
    log: Log
    topology: Topology
    supervised: bool = False
    from_start: bool = False  # also work on rounds that do not ask this instance
    stopping: threading.Event = field(default_factory=threading.Event)
    nudge: Callable[[], None] = lambda: None  # ends the runner's wait

    # For the snapshot.
    counters: Counter[str] = field(default_factory=Counter)
    last: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    flags: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.crashes = CrashCounter(self.home, self.name)
        self.peers = Peers(self.home)
        self.model_client = ModelClient(self.name, self.home, self.log, self.topology)
        self.activity = self.model_client.activity
        self.jobs = Jobs(lambda: self.nudge())  # `nudge` is replaced once there is a listener
        self._tools: ToolExecutor | None = None
        self._making_tools = threading.Lock()

    @property
    def tools(self) -> "ToolExecutor":
        """Made on first use, since it is slow to import and most processes call no tool."""
        with self._making_tools:
            if self._tools is None:
                from multidraft.tools.executor import ToolExecutor

                self._tools = ToolExecutor(
                    self.name, self.home, self.log, self.topology, self.activity
                )
            return self._tools

    def is_alive(self, instance: str) -> bool:
        return self.peers.alive(instance)

    def call_counts(self) -> dict[str, int]:
        counts = {"model_calls": self.model_client.calls}
        if self._tools:
            counts["tool_calls"] = self._tools.calls
        return counts
