"""The snapshots, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from multidraft.app import operator as questions
from multidraft.gateway.service import Service
from multidraft.gateway.web import Route
from multidraft.runtime.status import collect

LEVELS = ("episodes", "flags")  # the counters of a snapshot that can also fall


class _Snapshots(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, says: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"multidraft_{name}", says, labels=["name", "kind", *labels])

        up, state = gauge("up", "1 if it answers"), gauge("state", "1 for its state", "state")
        uptime, lag = (
            gauge("uptime_seconds", "Since it started"),
            gauge("lag_rows", "Unread rows", "topic"),
        )
        flags, levels = (
            gauge("flags", "Flags in its snapshot"),
            gauge("level", "What it holds", "counter"),
        )
        errors = gauge("error", "1 if its snapshot has an error")
        events = CounterMetricFamily(
            "multidraft_events", "Since it started", labels=["name", "kind", "counter"]
        )
        for each in collect(self._service.services.home):
            own = [each.name, each.kind]
            up.add_metric(own, each.state in ("idle", "working"))
            state.add_metric([*own, each.state], 1)
            flags.add_metric(own, len(each.flags))
            errors.add_metric(own, bool(each.error))
            if each.uptime_s is not None:
                uptime.add_metric(own, each.uptime_s)
            for topic, cursor in each.cursors.items():
                lag.add_metric([*own, topic], cursor["lag"])
            for name, count in each.counters.items():
                (levels if name in LEVELS else events).add_metric([*own, name], count)
        yield from (up, state, uptime, lag, flags, errors, levels, events)
        log, job = self._service.store.log, self._service.topology.name
        yield GaugeMetricFamily(
            "multidraft_open_requests", "Unfinished, a batch's aside", log.unfinished(job)
        )
        yield GaugeMetricFamily(
            "multidraft_open_questions", "For the operator", len(questions.open_questions(log))
        )


def metrics(service: Service, _: Request) -> Response:
    """The snapshots, in Prometheus' text format."""
    return Response(generate_latest(_Snapshots(service)), media_type=CONTENT_TYPE_LATEST)


ROUTES = (Route("GET", "/metrics", metrics, media="text/plain"),)
