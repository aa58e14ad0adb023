"""A query to a faculty, on `query.<name>`, and what the faculties write on their topics."""

from typing import Any

from multidraft.formats.records.base import Part, Record
from multidraft.formats.records.rounds import Judged


class Consulted(Record, frozen=True):
    """A query to one instance of a memory faculty."""

    kind = "consulted"
    to: str  # that instance's name
    query: str | None = None  # None is the request's own words
    names: tuple[str, ...] = ()  # of facts, in place of a query
    most: int | None = None  # episodes. None is the instance's own number
    plans: bool = False  # in place of episodes, the requests whose plans were judged


class Witness(Part, frozen=True, omit_defaults=False):
    """One time that a source gave a fact."""

    source: str
    at: float
    row: str  # the id of the row that shows it
    trusted: bool


class Fact(Part, frozen=True, omit_defaults=False):
    """One value of a name, with all who gave it. It stands if it is some source's latest word."""

    name: str
    value: Any
    standing: bool
    support: tuple[Witness, ...]


class Recalled(Record, frozen=True):
    """A faculty's reply to the query that is this row's cause."""

    kind = "recalled"
    requests: dict[str, float] = {}  # each with its similarity
    facts: tuple[Fact, ...] = ()
    note: str | None = None  # why it holds less than it might


class Embedded(Record, frozen=True):
    """The request's vector, so that a rebuild needs no model."""

    kind = "embedded"
    model: str
    vector: bytes  # little-endian float32


class Imagined(Record, frozen=True):
    """What came of the plan that is this row's cause, in a copy of the workspace."""

    kind = "imagined"
    diff: str = ""
    unknown: dict[str, str] = {}  # the steps that could not be tried, each with why
    failure: str | None = None
    judged: Judged | None = None  # the checks' findings there, if every step could be tried
    sandbox: bool = False


class Flagged(Record, frozen=True):
    """The auditor found a rule broken; or, with `cleared`, that it holds again."""

    kind = "flagged"
    rule: str
    subject: str
    message: str
    cleared: bool = False
