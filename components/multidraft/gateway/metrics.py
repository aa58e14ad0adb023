"""The snapshots, for Prometheus."""

from litestar import Response, get
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from multidraft.app.questions import open_questions
from multidraft.gateway.parameters import TheService
from multidraft.gateway.responses import REFUSALS
from multidraft.gateway.service import Service
from multidraft.runtime.snapshot import IDLE, WORKING, Snapshot
from multidraft.runtime.status import collect

FALLING_COUNTERS = ("episodes", "flags")  # Prometheus wants gauges for these


@get(
    "/metrics",
    summary="The snapshots, in Prometheus' text format.",
    responses=REFUSALS,
    media_type="text/plain",
    sync_to_thread=True,
)
def metrics(service: TheService) -> Response[bytes]:
    return Response(generate_latest(_Metrics(service)), media_type=CONTENT_TYPE_LATEST)


class _Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> list[Metric]:
        snapshots = collect(self._service.home)
        return [
            *_health_metrics(snapshots),
            *_progress_metrics(snapshots),
            *_queue_metrics(self._service),
        ]


def _health_metrics(snapshots: list[Snapshot]) -> list[Metric]:
    up = _gauge("up", "1 if it answers")
    state = _gauge("state", "1 for its state", "state")
    uptime = _gauge("uptime_seconds", "Since it started")
    flags = _gauge("flags", "Flags in its snapshot")
    error = _gauge("error", "1 if its snapshot has an error")
    for snapshot in snapshots:
        labels = [snapshot.name, snapshot.kind]
        up.add_metric(labels, snapshot.state in (IDLE, WORKING))
        state.add_metric([*labels, snapshot.state], 1)
        flags.add_metric(labels, len(snapshot.flags))
        error.add_metric(labels, bool(snapshot.error))
        if snapshot.uptime_s is not None:
            uptime.add_metric(labels, snapshot.uptime_s)
    return [up, state, uptime, flags, error]


def _progress_metrics(snapshots: list[Snapshot]) -> list[Metric]:
    lag = _gauge("lag_rows", "Unread rows", "topic")
    levels = _gauge("level", "What it holds", "counter")
    events = CounterMetricFamily(
        "multidraft_events", "Since it started", labels=["name", "kind", "counter"]
    )
    for snapshot in snapshots:
        labels = [snapshot.name, snapshot.kind]
        for topic, cursor in snapshot.cursors.items():
            lag.add_metric([*labels, topic], cursor["lag"])
        for name, count in snapshot.counters.items():
            family = levels if name in FALLING_COUNTERS else events
            family.add_metric([*labels, name], count)
    return [lag, levels, events]


def _queue_metrics(service: Service) -> list[Metric]:
    requests = service.store.log.unfinished(service.topology.name)
    questions = len(open_questions(service.store.log))
    return [
        GaugeMetricFamily("multidraft_open_requests", "Unfinished, a batch's aside", requests),
        GaugeMetricFamily("multidraft_open_questions", "For the operator", questions),
    ]


def _gauge(name: str, meaning: str, *more_labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"multidraft_{name}", meaning, labels=["name", "kind", *more_labels])


ROUTES = (metrics,)
