"""Noticing activity with no progress: one call again and again, or one failure."""

from collections import Counter

from multidraft import Error
from multidraft.base.values import digest, preview
from multidraft.reason_plan.strategies.calling.replies import ToolCall

REPEATS = 3


class WanderingGuard:
    """Raises Error, which fails the draft, the third time that the same thing happens."""

    def __init__(self) -> None:
        self.has_seen_a_repeat = False
        self._calls: Counter[str] = Counter()
        self._writes: set[str] = set()
        self._failures_in_a_row: list[str] = []

    def is_repeat(self, call: ToolCall) -> bool:
        """Counts the call, and says whether it was chosen before."""
        key = _key(call)
        self._calls[key] += 1
        if self._calls[key] >= REPEATS:
            raise Error(
                f"it was wandering: it chose {call.tool} {preview(call.args)} {REPEATS} times, "
                "with nothing new to go on"
            )
        if self._calls[key] == 1:
            return False
        self.has_seen_a_repeat = True
        return True

    def note_write(self, call: ToolCall) -> None:
        """The world has changed, so to look again is no repeat. To write the same again is."""
        self._writes.add(_key(call))
        self._calls = Counter(self._writes)
        self._failures_in_a_row = []

    def note_success(self) -> None:
        self._failures_in_a_row = []

    def note_failure(self, failure: str) -> None:
        self._failures_in_a_row.append(failure)
        if self._failures_in_a_row[-REPEATS:] == [failure] * REPEATS:
            raise Error(f"it was wandering: {REPEATS} calls in a row ended in: {failure}")


def _key(call: ToolCall) -> str:
    return digest([call.tool, call.args])
