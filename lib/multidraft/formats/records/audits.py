"""What clients write, on `input`, to accept rows under `[accept] max_error` (rules 22 and 23).

An audit is named by the id of its `frozen` row.
"""

from multidraft.formats.records.base import Outcome, Record
from multidraft.formats.records.rounds import Verdict


class Frozen(Record, frozen=True):
    """An audit begins. It is about the answers of these requests, whatever is learned later."""

    kind = "frozen"
    job: str
    requests: tuple[str, ...]
    max_error: float
    assurance: float
    attempt: int  # how many audits of these rows came to nothing before it
    risk: float  # its share of 1 - assurance


class Drawn(Record, frozen=True):
    """`taken_out` leave an audit's pile. Then `requests` are drawn from the rest, in this order."""

    kind = "drawn"
    audit: str
    requests: tuple[str, ...]
    taken_out: tuple[str, ...] = ()


class Certified(Record, frozen=True):
    """An audit has shown that at most `most_wrong` of its `unseen` rows are wrong.

    Later rows may be carried over if they have the same panel, and this outcome and score.
    """

    kind = "certified"
    audit: str
    max_error: float
    unseen: int
    most_wrong: int
    panel: str
    least_outcome: Outcome
    least_score: float | None = None
    taken_out: tuple[str, ...] = ()  # since the last draw


class Withdrawn(Record, frozen=True):
    """An audit is given up, or what it showed no longer stands."""

    kind = "withdrawn"
    audit: str
    reason: str


class Drifted(Record, frozen=True):
    """Spot checks have ended the carrying over of rows, until another audit is certified."""

    kind = "drifted"
    job: str
    checked: int  # since the first that pointed to drift
    wrong: int


class Reassessed(Record, frozen=True):
    """A verdict on this row's request, in place of its reply's and of any earlier one."""

    kind = "reassessed"
    verdict: Verdict
