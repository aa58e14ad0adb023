"""What the snapshots show over time: stalls, lag, crash loops, and who is down for good."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from multidraft.formats import records as r
from multidraft.runtime.status import STALLED, Snapshot

RULES = ("stall", "lag", "crash_loop", "down")
LOOP_STARTS = 3
LOOP_SECONDS = 60.0


class Watch:
    def __init__(self, most_lag: int) -> None:
        self._most_lag = most_lag
        self._pids: dict[str, int] = {}
        self._starts: dict[str, list[float]] = defaultdict(list)
        self._dead: set[str] = set()

    def flags(self, snapshots: Sequence[Snapshot], now: float) -> Iterator[r.Flagged]:
        was_dead, self._dead = self._dead, {each.name for each in snapshots if each.state == "dead"}
        for each in snapshots:
            name, lag = each.name, sum(cursor["lag"] for cursor in each.cursors.values())
            if each.pid and self._pids.setdefault(name, each.pid) != each.pid:
                self._pids[name] = each.pid
                self._starts[name].append(now)
            starts = self._starts[name] = [
                at for at in self._starts[name] if now - at < LOOP_SECONDS
            ]
            for flag in (flag for flag in each.flags if flag.startswith(f"{STALLED}: ")):
                yield r.Flagged("stall", name, flag.removeprefix(f"{STALLED}: "))
            if lag > self._most_lag:
                yield r.Flagged("lag", name, f"it is {lag:,} rows behind")
            if len(starts) >= LOOP_STARTS:
                yield r.Flagged(
                    "crash_loop", name, f"it was started {len(starts)} times in a minute"
                )
            elif "given up" in (each.error or "") and each.state == "dead":
                yield r.Flagged("crash_loop", name, each.error or "")
            elif name in was_dead & self._dead:
                yield r.Flagged("down", name, each.error or "its process is gone")
