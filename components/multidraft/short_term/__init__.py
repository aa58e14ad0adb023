"""Short Term: the most recent percepts, and the recent turns of each named conversation."""

from collections.abc import Iterable, Sequence
from typing import Any

from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.faculty import QueryServer
from multidraft.runtime.services import ProcessServices
from multidraft.short_term.turns import Turns
from multidraft.story.story import Story
from multidraft.topology import spec

PERCEPTS = "percept."
SHOWN_CHARACTERS = 200  # of a percept in the window


class ShortTerm:
    def __init__(self, services: ProcessServices, instance: spec.ShortTerm) -> None:
        self._services = services
        self._instance = instance
        self._turns = Turns(services.home, services.log, services.topology, instance)
        self._server = QueryServer(services, instance, self._turns, self._answer)
        self.subscription = Subscription((PERCEPTS, *self._server.subscription.topics))
        self._window: list[tuple[float, str, dict[str, Any]]] = []  # time, id, and what is shown
        self._restore_window()

    @property
    def busy(self) -> bool:
        return self._server.is_behind

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        for row in rows:
            if isinstance(row.record, r.Perceived):
                self._services.counters["percepts"] += 1
                self._add_to_window(row)
        return self._server.replies(rows)

    def tick(self, now: float) -> Sequence[Write]:
        self._server.catch_up()
        return []

    def _answer(self, query: Row[r.Consulted], story: Story) -> r.Recalled:
        earlier = self._turns.before(story)
        tokens_left = self._instance.tokens
        fitting = []
        for turn in earlier:
            tokens_left -= turn.tokens
            if tokens_left < 0:
                break
            fitting.append(turn.request)

        if earlier and not fitting:
            budget = self._instance.tokens
            return r.Recalled(note=f"the last turn is over the budget of {budget} tokens")
        return r.Recalled(dict.fromkeys(reversed(fitting), 1.0))

    def _restore_window(self) -> None:
        """Take in the last percepts that this instance had handled before it started."""
        log = self._services.log
        for topic, position in log.cursors(self._services.name).items():
            if topic.startswith(PERCEPTS):
                for row in log.tail(topic, self._instance.window, position + 1, [r.Perceived]):
                    self._add_to_window(row)

    def _add_to_window(self, row: Row[r.Perceived]) -> None:
        """Keep the latest percepts, and show them in the snapshot."""
        text = preview(row.record.words, SHOWN_CHARACTERS)
        self._window.append((row.at, row.id, {"id": row.id, "request": row.request, "text": text}))
        # By the rows' own times, so that a restart rebuilds the very same window.
        self._window = sorted(self._window)[-self._instance.window :]
        shown = [percept for _, _, percept in self._window]
        self._services.last = {**shown[-1], "window": shown}
