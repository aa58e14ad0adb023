"""The flags that stand: those that were raised, and have not been cleared since."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from multidraft.auditor.health import HEALTH_RULES
from multidraft.formats import records as r


class _FlagKey(NamedTuple):
    rule: str
    subject: str
    message: str | None


class RaisedFlags:
    def __init__(self, history: Iterable[r.Flagged] = ()) -> None:
        """`history` is all that was raised and cleared so far, in order."""
        self._flags: dict[_FlagKey, r.Flagged] = {}
        for flag in history:
            if flag.cleared:
                self._flags.pop(_key(flag), None)
            else:
                self._flags[_key(flag)] = flag

    def oldest_first(self) -> list[r.Flagged]:
        return list(self._flags.values())

    def add(self, flags: Iterable[r.Flagged]) -> list[r.Flagged]:
        """Raise these, and return those of them that did not stand already."""
        new = []
        for flag in flags:
            if _key(flag) not in self._flags:
                self._flags[_key(flag)] = flag
                new.append(flag)
        return new

    def update_health(self, current: Iterable[r.Flagged]) -> list[r.Flagged]:
        """Make these the flags about health, and return the raisings and clearings that it took.

        A breach of an invariant is never cleared.
        """
        current_by_key = {_key(flag): flag for flag in current}
        changes = self.add(current_by_key.values())
        for key in list(self._flags):
            if key.rule in HEALTH_RULES and key not in current_by_key:
                changes.append(replace(self._flags.pop(key), cleared=True))
        return changes


def _key(flag: r.Flagged) -> _FlagKey:
    """A component has one flag for each rule, whose figures change. A request may have several."""
    message = None if flag.rule in HEALTH_RULES else flag.message
    return _FlagKey(flag.rule, flag.subject, message)
