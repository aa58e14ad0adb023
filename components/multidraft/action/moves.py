"""What Action's pure functions return."""

from dataclasses import dataclass

from multidraft.deciding.policy import Move
from multidraft.formats import records as r

__all__ = ["CheckResult", "Move", "OpenRound"]


@dataclass(frozen=True)
class OpenRound:
    """Open a round with whoever is running: on the input, or on what a plan observed."""

    observation: r.Observation | None = None


@dataclass(frozen=True)
class CheckResult:
    """Run the checks on the answer of a plan that has finished."""

    draft: str
