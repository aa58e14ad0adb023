"""What the Learner writes, on `learner.<id>`, and what `prune` leaves for it."""

from typing import Any

from multidraft.formats.document import Document
from multidraft.formats.records.base import Part, Record


class Retained(Record, frozen=True):
    """What a confirmed request teaches. It stays when the request is pruned, unless forgotten."""

    kind = "retained"
    document: Document
    answers: tuple[tuple[str, Any], ...] = ()  # of the voices that do not learn, each by its name
    likelihoods: tuple[dict[str, float], ...] = ()  # one for each answer, unless none has any


class ScoreBand(Part, frozen=True, omit_defaults=False):
    """The held-out answers whose score was `least` or more, and below the next band's."""

    least: float
    right: int
    count: int


class Scorer(Part, frozen=True):
    """What labels have shown about the score. deciding/score.py applies it."""

    weights: dict[str, float] = {}  # by term. A term that is not here has its prior weight
    bands: tuple[ScoreBand, ...] = ()


class TrainedMethod(Part, frozen=True, omit_defaults=False):
    """One learned voice in a version, and how it did on examples that it had not seen."""

    name: str
    has_learned: bool  # False if it had too little to go on
    right: int
    tried: int


class Learned(Record, frozen=True):
    """A new version of what a job has learned. The weights are derived, and kept apart."""

    kind = "learned"
    job: str
    name: str  # of the version: a hash of the basis and the examples
    basis: str  # a hash of the task, the checks and the methods
    examples: int
    through: dict[str, int]  # for each topic, the offset up to which its labels are in
    methods: tuple[TrainedMethod, ...] = ()
    scorer: Scorer | None = None  # None while there is too little to score by
    unfit: int = 0  # confirmed answers that were left out, since they break the task's schema
