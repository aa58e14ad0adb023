"""What a step can need next. StepPolicy chooses a move, and someone else makes it."""

from dataclasses import dataclass

from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.tools.executor import AuthorisedCall, NewRow


@dataclass(frozen=True)
class Append:
    """Write these rows, in one transaction."""

    rows: tuple[NewRow, ...]


@dataclass(frozen=True)
class Settle:
    """Close an intent that has no result, and that another thread or process began (rule 14)."""

    intent: Row[r.ToolBegan]
    timeout: float


@dataclass(frozen=True)
class Wait:
    """Do nothing: the step has ended, or needs a reply or a decision first."""


Move = Append | AuthorisedCall | Settle | Wait
