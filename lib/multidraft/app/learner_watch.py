"""Telling whether a job's Learner has taken in the labels that were given up to some moment."""

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import Error
from multidraft.learning.examples import Examples
from multidraft.learning.versions import Versions, version_of
from multidraft.learning.weights import WeightStore
from multidraft.runtime import status
from multidraft.runtime.peers import Peers
from multidraft.runtime.snapshot import IDLE, WORKING
from multidraft.topology import Topology

MOST_RESTARTS = 3  # within one wait. Its supervisor never gives up one that dies late each time


class LearnerStuck(Error):
    """No Learner of the job is running, or none can train."""


class LearnerWatch:
    """The moment is that at which it is made."""

    def __init__(self, store: RequestStore, topology: Topology) -> None:
        self._home = store.home
        self._names = [learner.name for learner in topology.learner]
        self._peers = Peers(store.home)
        self._pids_seen: dict[str, set[int]] = {name: set() for name in self._names}
        self._versions = Versions(store.log, topology)
        self._weights = WeightStore(store.home, topology.name)
        self._examples = Examples(store.home, store.log, topology.name)
        self._positions = self._examples.snapshot().through

    def close(self) -> None:
        self._examples.close()

    def is_learned(self) -> bool:
        """Labels may go on coming, so a version that has read further is as good."""
        examples = self._examples.snapshot().examples
        latest = self._versions.latest()
        if latest is None:
            return not examples
        learned = latest.record
        has_read_as_far = all(
            learned.through.get(topic, 0) >= position for topic, position in self._positions.items()
        )
        if not has_read_as_far and learned.name != version_of(self._versions.basis, examples):
            return False
        runs_here = any(map(self._peers.here.alive, self._names))
        return self._weights.has(learned.name) or not runs_here

    def require_progress(self) -> None:
        """Raise LearnerStuck if no Learner is going to get there."""
        problems = [self._problem(name) for name in self._names]
        if all(problems):
            raise LearnerStuck(f"{problems[0]}. The labels are kept, and are learned once it can.")

    def _problem(self, name: str) -> str | None:
        down = self._peers.downs().get(name)
        if down and down.final:
            return f"{name} is down: {down.reason}"
        if not self._peers.alive(name):
            return None if name in self._peers.supervised_names() else f"{name} is not running"
        for snapshot in status.collect(self._home, name):
            if snapshot.error and snapshot.state in (IDLE, WORKING):
                return f"{name} cannot learn: {snapshot.error.rstrip('.')}"
            if snapshot.pid:
                self._pids_seen[name].add(snapshot.pid)
        if len(self._pids_seen[name]) > MOST_RESTARTS:
            return f"{name} keeps dying as it trains, perhaps for lack of memory"
        return None
