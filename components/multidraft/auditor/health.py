"""What the snapshots show over time: stalls, lag, crash loops, and who is down for good."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from multidraft.formats import records as r
from multidraft.runtime.snapshot import DEAD, Snapshot

HEALTH_RULES = ("stall", "lag", "crash_loop", "down")
CRASH_LOOP_STARTS = 3
CRASH_LOOP_SECONDS = 60.0


class HealthWatch:
    """Is given each poll's snapshots, and remembers as much of the earlier ones as it needs."""

    def __init__(self, most_lag: int) -> None:
        self._most_lag = most_lag
        self._pids: dict[str, int] = {}
        self._restart_times: dict[str, list[float]] = defaultdict(list)
        self._dead_at_last_poll: set[str] = set()

    def flags(self, snapshots: Sequence[Snapshot], now: float) -> list[r.Flagged]:
        """All that is wrong now."""
        flags: list[r.Flagged] = []
        for snapshot in snapshots:
            self._note_restart(snapshot, now)
            flags += self._progress_flags(snapshot)
            flags += self._process_flags(snapshot)
        self._dead_at_last_poll = {
            snapshot.name for snapshot in snapshots if snapshot.state == DEAD
        }
        return flags

    def _note_restart(self, snapshot: Snapshot, now: float) -> None:
        name = snapshot.name
        recent = [at for at in self._restart_times[name] if now - at < CRASH_LOOP_SECONDS]
        if snapshot.pid:
            if name in self._pids and self._pids[name] != snapshot.pid:
                recent.append(now)
            self._pids[name] = snapshot.pid
        self._restart_times[name] = recent

    def _progress_flags(self, snapshot: Snapshot) -> Iterator[r.Flagged]:
        if snapshot.stall:
            yield r.Flagged("stall", snapshot.name, snapshot.stall)
        if snapshot.lag > self._most_lag:
            yield r.Flagged("lag", snapshot.name, f"it is {snapshot.lag:,} rows behind")

    def _process_flags(self, snapshot: Snapshot) -> Iterator[r.Flagged]:
        name = snapshot.name
        starts = len(self._restart_times[name])
        if starts >= CRASH_LOOP_STARTS:
            yield r.Flagged("crash_loop", name, f"it was started {starts} times in a minute")
            return
        if snapshot.state != DEAD:
            return
        why = snapshot.error or "its process is gone"
        if snapshot.given_up:
            yield r.Flagged("crash_loop", name, why)
        elif name in self._dead_at_last_poll:  # at one poll alone, it may be about to restart
            yield r.Flagged("down", name, why)
