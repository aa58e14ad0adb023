"""Which of a plan's steps are free to go on, kept up to date at a fixed cost for each ending."""

import bisect
from collections import defaultdict
from collections.abc import Container, Sequence

from multidraft.formats import records as r
from multidraft.story.step_history import StepHistory


class Frontier:
    """For one set of live steps, each known by its position. Call `catch_up` before a look."""

    def __init__(
        self,
        steps: Sequence[tuple[r.StepId, Sequence[str]]],
        inputs: Container[str],
        history: StepHistory,
    ) -> None:
        """`steps` has each one's place, and the names that it needs."""
        self.unblocked: list[int] = []  # they have all their values, and have not ended
        self.troubled: list[int] = []  # they ended, but are not done
        self.done = 0
        self._history = history
        self._endings_seen = 0
        self._unended = {place: position for position, (place, _) in enumerate(steps)}
        self._lacking: dict[int, int] = {}
        self._waiting_for: dict[str, list[int]] = defaultdict(list)
        for position, (_, needs) in enumerate(steps):
            lacking = [name for name in needs if name not in inputs]
            self._lacking[position] = len(lacking)
            for name in lacking:
                self._waiting_for[name].append(position)
            if not lacking:
                self.unblocked.append(position)

    def catch_up(self) -> "Frontier":
        for place in self._history.ended_in_turn[self._endings_seen :]:
            self._endings_seen += 1
            if place in self._unended:
                self._end(place, self._unended.pop(place))
        return self

    def _end(self, place: r.StepId, position: int) -> None:
        if self._lacking.pop(position) == 0:
            del self.unblocked[bisect.bisect_left(self.unblocked, position)]
        if self._history.ended[place].record.state != "done":
            bisect.insort(self.troubled, position)
            return
        self.done += 1
        for waiting in self._waiting_for[place.step]:
            if waiting in self._lacking:
                self._lacking[waiting] -= 1
                if self._lacking[waiting] == 0:
                    bisect.insort(self.unblocked, waiting)
