"""The states of a supervised process, and when it is started again. Time is passed in.

DUE -> STARTING -> UP. When the process ends it is DUE again, STOPPED or GIVEN_UP. Only `revive`
leads out of the last two.
"""

import logging
from enum import Enum, auto

logger = logging.getLogger(__name__)

GIVE_UP_AFTER = 5  # deaths in a row
STABLE_AFTER = 30.0  # seconds up that end such a row
FIRST_PAUSE = 0.1  # doubles with each death
TRY_LATER_PAUSE = 1.0


class State(Enum):
    DUE = auto()  # to be started, once its pause is over
    STARTING = auto()
    UP = auto()
    STOPPED = auto()  # it was told to quit
    GIVEN_UP = auto()  # it kept dying


class Ending(Enum):
    QUIT = auto()  # it was told to
    REPLACE = auto()  # it asked for a fresh process
    TRY_LATER = auto()  # it could not start, for a cause that may pass
    DIED_AT_WORK = auto()  # it was working on an input
    DIED = auto()


class Lifecycle:
    def __init__(self, name: str) -> None:
        self._name = name
        self._state = State.DUE
        self.deaths = 0
        self.due_at = 0.0
        self.started_at = 0.0

    @property
    def state(self) -> State:
        return self._state

    def is_due(self, now: float) -> bool:
        return self._state is State.DUE and now >= self.due_at

    def started(self, now: float) -> None:
        self.started_at = now
        self._enter(State.STARTING)

    def became_ready(self) -> None:
        self._enter(State.UP)

    def ended(self, ending: Ending, now: float) -> None:
        """Stay down after a quit. Otherwise start again, later each time, and at last give up."""
        if ending is Ending.QUIT:
            self._enter(State.STOPPED)
            return
        if self._state is State.UP and now - self.started_at > STABLE_AFTER:
            self.deaths = 0
        if self._counts_as_death(ending):
            self.deaths += 1
        self.due_at = now + self._pause_after(ending)
        self._enter(State.GIVEN_UP if self.deaths >= GIVE_UP_AFTER else State.DUE)

    @property
    def is_down_for_good(self) -> bool:
        return self._state in (State.STOPPED, State.GIVEN_UP)

    def revive(self) -> None:
        self.deaths = 0
        self._enter(State.DUE)

    def _counts_as_death(self, ending: Ending) -> bool:
        if ending is Ending.DIED_AT_WORK:
            # The input's own strikes bound such deaths. One that never got ready had no input.
            return self._state is not State.UP
        return ending is Ending.DIED

    def _pause_after(self, ending: Ending) -> float:
        if ending is Ending.TRY_LATER:
            return TRY_LATER_PAUSE
        return FIRST_PAUSE * 2.0**self.deaths

    def _enter(self, state: State) -> None:
        logger.debug("%s: %s -> %s", self._name, self._state.name, state.name)
        self._state = state
