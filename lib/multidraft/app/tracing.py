"""A request as an OpenTelemetry trace. It holds times, names and counts, and nobody's text."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from multidraft.base.errors import Error, InputError
from multidraft.story.result import state_of
from multidraft.story.story import Story

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan


@dataclass(frozen=True)
class Span:
    id: str
    parent: str | None
    name: str
    start: float
    end: float
    attributes: dict[str, Any]
    failed: bool = False


def spans_of(story: Story, end: float) -> Iterator[Span]:
    """Each span's parent comes before it. `end` closes those that are still open."""
    root, began = story.submission.id, story.submission.at
    state, end = state_of(story), story.reply.at if story.reply else end
    own: dict[str, Any] = {"request": story.id, "job": story.submitted.job, "state": state}
    own |= {"outcome": story.decision.outcome, "confidence": story.decision.confidence}
    yield Span(root, None, "request", began, end, _prefixed(own), state == "failed")
    parents = {0: root}
    for number, round_ in sorted(story.rounds.items()):
        if (opening := round_.opening) is None:
            continue
        parents[number], closed = opening.id, round_.decided_at or end
        yield Span(opening.id, root, f"round {number}", opening.at, closed, {})
        for name, read in (*round_.percepts.items(), *round_.no_percepts.items()):
            yield Span(read.id, opening.id, f"read {name}", opening.at, read.at, {})
        for slot, row in (*round_.drafts.items(), *round_.no_drafts.items()):
            percept, seat = round_.percepts.get(slot.source), round_.seats.get(slot.by)
            won = bool(round_.decision and round_.decision.winner == row.id)
            about = _prefixed({"voice": seat.voice if seat else None, "won": won})
            failed = getattr(row.record, "state", None) == "failed"
            start = (percept or opening).at
            yield Span(row.id, opening.id, f"draft {slot.by}", start, row.at, about, failed)
    for call in story.calls.values():
        ended = story.call_endings.get(call.id)
        about = {"gen_ai.operation.name": "chat", "gen_ai.request.model": call.record.model}
        about["gen_ai.usage.input_tokens"] = ended.prompt_tokens if ended else None
        about["gen_ai.usage.output_tokens"] = ended.output_tokens if ended else None
        stop, failed = call.at + ended.seconds if ended else end, bool(ended and ended.error)
        name = f"chat {call.record.model}"
        yield Span(call.id, parents.get(call.round, root), name, call.at, stop, about, failed)
    for intent in story.step_history.calls.values():
        seen, tool = story.step_history.endings.get(intent.id), intent.record.tool
        about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
        about |= _prefixed({"effect": intent.record.effect})
        stop, failed = seen.at if seen else end, bool(seen and seen.record.error)
        yield Span(intent.id, root, f"execute_tool {tool}", intent.at, stop, about, failed)


def _prefixed(attributes: dict[str, Any]) -> dict[str, Any]:
    return {f"multidraft.{name}": value for name, value in attributes.items()}


def require() -> None:
    try:
        import opentelemetry.exporter.otlp.proto.http.trace_exporter  # noqa: F401
    except ImportError:
        raise InputError('traces need an extra. Install it: pip install ".[otel]"') from None


def recorded(story: Story, end: float) -> list["ReadableSpan"]:
    """Ids come from the rows' own, so a trace that is sent twice is the same trace."""
    require()
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

    def number(text: str, size: int) -> int:
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size])

    def context(row: str) -> SpanContext:
        ids = (number(story.id, 16), number(f"{story.id} {row}", 8))
        return SpanContext(*ids, is_remote=False, trace_flags=TraceFlags(TraceFlags.SAMPLED))

    resource = Resource.create({"service.name": "multidraft"})
    return [
        ReadableSpan(
            span.name,
            context(span.id),
            context(span.parent) if span.parent else None,
            resource,
            {name: value for name, value in span.attributes.items() if value is not None},
            status=Status(StatusCode.ERROR if span.failed else StatusCode.UNSET),
            start_time=round(span.start * 1e9),
            end_time=round(max(span.start, span.end) * 1e9),
            instrumentation_scope=InstrumentationScope("multidraft"),
        )
        for span in spans_of(story, end)
    ]


def send(spans: Sequence["ReadableSpan"], endpoint: str) -> None:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace.export import SpanExportResult

    if not endpoint.startswith(("http://", "https://")):
        raise InputError(f'"{endpoint}" is no URL. Write it like http://localhost:4318/v1/traces.')
    exporter = OTLPSpanExporter(endpoint, timeout=5)
    try:
        if exporter.export(spans) is not SpanExportResult.SUCCESS:
            raise Error("the collector did not take the trace. Check its URL, and that it runs.")
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]
