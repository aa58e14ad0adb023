"""How a job stands, for whoever owns it.

`standing_of` is quick at any size. The others open the home themselves, to run in another process.
"""

from typing import Any

import msgspec
from msgspec import Struct

from multidraft.app.bounding.pile import Pile
from multidraft.app.bounding.settling import settle
from multidraft.app.evaluation.stats import Calibration, calibration, voice_stats
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.row import Status
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.learning.versions import TOPIC_PREFIX
from multidraft.log import Log
from multidraft.topology import Topology
from multidraft.topology.voices import strategy_in

CURVE_POINTS = 60
ENOUGH_LABELS = 10  # to compare how often two voices are right
ENOUGH_REQUESTS = 30  # before a voice that has changed nothing is said not to earn its cost


class CurvePoint(Struct):
    """One version of what was learned, and how its methods did on examples held out."""

    examples: int
    methods: tuple[r.TrainedMethod, ...]


class Standing(Struct):
    rows: dict[Status, int]
    max_error: float | None
    assurance: float
    accepted_on: dict[str, int]  # "audit", "carried" or "no bound"
    learns: bool
    curve: list[CurvePoint]


class Voices(Struct):
    voices: list[dict[str, Any]]  # as `stats --json` has them, with `name` and `worth`
    calibration: Calibration


def standing_of(store: RequestStore, topology: Topology) -> Standing:
    pile = Pile(store.rows(), topology.name)
    grounds = pile.count_accepted_by_grounds()
    return Standing(
        pile.index.counts(topology.name),
        topology.accept.max_error,
        topology.accept.assurance,
        {name or "no bound": count for name, count in grounds.items()},
        bool(topology.learner),
        _learning_curve(store.log, topology.name),
    )


def _learning_curve(log: Log, job: str) -> list[CurvePoint]:
    """Some versions, evenly spread over all that there have been, and the newest."""
    versions: dict[int, r.Learned] = {}
    for topic, head in log.heads().items():
        if not topic.startswith(TOPIC_PREFIX):
            continue
        offsets = {1 + (head - 1) * step // CURVE_POINTS for step in range(CURVE_POINTS + 1)}
        for offset in sorted(offsets):
            for row in log.read(topic, offset - 1, 1, [r.Learned]):
                if row.record.job == job:
                    versions[row.record.examples] = row.record
    return [CurvePoint(count, versions[count].methods) for count in sorted(versions)]


def report_of(home: Home, topology: Topology) -> dict[str, Any]:
    """As `report --json` has it."""
    from multidraft.app.reviewing.report import report_on  # with all that the learned voices need

    with RequestStore(home) as store:
        settle(store, topology.name, topology.accept)
        return dict(msgspec.to_builtins(report_on(store, topology)))


def voices_of(home: Home, topology: Topology) -> Voices:
    with RequestStore(home) as store:
        stats = voice_stats(store, topology.name)
        best = max(map(_known_hit_rate, stats), default=0.0)
        voices = [
            voice | {"name": strategy_in(voice["voice"]), "worth": _worth(voice, best)}
            for voice in stats
        ]
        return Voices(voices, calibration(store, topology.name))


def _known_hit_rate(voice: dict[str, Any]) -> float:
    return float(voice["hit_rate"]) if voice["labelled"] >= ENOUGH_LABELS else 0.0


def _worth(voice: dict[str, Any], best_hit_rate: float) -> str:
    """A voice that is seldom right changes outcomes too, by disputing right answers."""
    if voice["labelled"] >= ENOUGH_LABELS and voice["hit_rate"] < best_hit_rate / 2:
        return "mostly wrong"
    if voice["changed_answer"] or voice["changed_outcome"]:
        return "earns it"
    if voice["requests"] < ENOUGH_REQUESTS:
        return "too early"
    return "costs, and changes nothing" if voice["model_calls"] else "changes nothing"
