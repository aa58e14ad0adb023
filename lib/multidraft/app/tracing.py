"""A request's timeline as an OpenTelemetry trace.

OpenTelemetry is an optional extra, so it is imported inside the functions.
"""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from multidraft.app.timeline import Span, spans_of
from multidraft.base.errors import Error, InputError, install_extra
from multidraft.story.story import Story

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.trace import SpanContext

SEND_TIMEOUT = 5


def require_extra() -> None:
    try:
        import opentelemetry.exporter.otlp.proto.http.trace_exporter  # noqa: F401
    except ImportError:
        raise InputError(f"traces need more packages. {install_extra('otel')}") from None


def trace_of(story: Story, now: float) -> list["ReadableSpan"]:
    """Its ids come from the rows' own, so a trace that is sent twice is the same trace."""
    require_extra()
    from opentelemetry.sdk.resources import Resource

    resource = Resource.create({"service.name": "multidraft"})
    return [_readable(story.id, span, resource) for span in spans_of(story, now)]


def _readable(request: str, span: Span, resource: "Resource") -> "ReadableSpan":
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import Status, StatusCode

    return ReadableSpan(
        name=span.name,
        context=_context(request, span.id),
        parent=_context(request, span.parent) if span.parent else None,
        resource=resource,
        attributes={name: value for name, value in span.attributes.items() if value is not None},
        status=Status(StatusCode.ERROR if span.failed else StatusCode.UNSET),
        start_time=round(span.start * 1e9),
        end_time=round(max(span.start, span.end) * 1e9),
        instrumentation_scope=InstrumentationScope("multidraft"),
    )


def _context(request: str, row: str) -> "SpanContext":
    from opentelemetry.trace import SpanContext, TraceFlags

    return SpanContext(
        trace_id=_hashed(request, size=16),
        span_id=_hashed(f"{request} {row}", size=8),
        is_remote=False,
        trace_flags=TraceFlags(TraceFlags.SAMPLED),
    )


def _hashed(text: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size])


def send(trace: Sequence["ReadableSpan"], collector: str) -> None:
    """Send a trace to the URL of an OTLP/HTTP collector."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace.export import SpanExportResult

    if not collector.startswith(("http://", "https://")):
        raise InputError(f'"{collector}" is no URL. Write it like http://localhost:4318/v1/traces.')
    exporter = OTLPSpanExporter(collector, timeout=SEND_TIMEOUT)
    try:
        if exporter.export(trace) is not SpanExportResult.SUCCESS:
            raise Error("the collector did not take the trace. Check its URL, and that it runs.")
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]
