"""A request as spans of time. They hold times, names and counts, and nobody's text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.result import state_of
from multidraft.story.round import Round
from multidraft.story.story import Story


@dataclass(frozen=True, kw_only=True)
class Span:
    id: str  # of the log row that it stands for
    parent: str | None
    name: str
    start: float
    end: float
    attributes: dict[str, Any] = field(default_factory=dict)  # named as OpenTelemetry does
    failed: bool = False


def spans_of(story: Story, now: float) -> Iterator[Span]:
    """Each span's parent comes before it. Those still open end with the request, or else `now`."""
    end = story.reply.at if story.reply else now
    yield _request_span(story, end)
    for number in sorted(story.rounds):
        yield from _round_spans(story, story.rounds[number], end)
    yield from _model_call_spans(story, end)
    yield from _tool_call_spans(story, end)


def _request_span(story: Story, end: float) -> Span:
    state = state_of(story)
    return Span(
        id=story.submission.id,
        parent=None,
        name="request",
        start=story.submission.at,
        end=end,
        attributes={
            "multidraft.request": story.id,
            "multidraft.job": story.submitted.job,
            "multidraft.state": state,
            "multidraft.outcome": story.decision.outcome,
            "multidraft.confidence": story.decision.confidence,
        },
        failed=state == "failed",
    )


def _round_spans(story: Story, round_: Round, end: float) -> Iterator[Span]:
    opening = round_.opening
    if opening is None:
        return
    yield Span(
        id=opening.id,
        parent=story.submission.id,
        name=f"round {round_.number}",
        start=opening.at,
        end=round_.decided_at or end,
    )
    for reader, row in (*round_.percepts.items(), *round_.no_percepts.items()):
        yield Span(
            id=row.id, parent=opening.id, name=f"read {reader}", start=opening.at, end=row.at
        )
    for slot, ending in (*round_.drafts.items(), *round_.no_drafts.items()):
        yield _draft_span(round_, opening, slot, ending)


def _draft_span(round_: Round, opening: Row[Any], slot: r.Slot, ending: Row[Any]) -> Span:
    percept = round_.percepts.get(slot.source)
    seat = round_.seats.get(slot.by)
    winner = round_.decision.winner if round_.decision else None
    return Span(
        id=ending.id,
        parent=opening.id,
        name=f"draft {slot.by}",
        start=percept.at if percept else opening.at,
        end=ending.at,
        attributes={
            "multidraft.voice": seat.voice if seat else None,
            "multidraft.won": ending.id == winner,
        },
        failed=isinstance(ending.record, r.NoDraft) and ending.record.state == "failed",
    )


def _model_call_spans(story: Story, end: float) -> Iterator[Span]:
    openings = {
        number: round_.opening.id for number, round_ in story.rounds.items() if round_.opening
    }
    for call in story.calls.values():
        ending = story.call_endings.get(call.id)
        yield Span(
            id=call.id,
            parent=openings.get(call.round, story.submission.id),
            name=f"chat {call.record.model}",
            start=call.at,
            end=call.at + ending.seconds if ending else end,
            attributes={
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": call.record.model,
                "gen_ai.usage.input_tokens": ending.prompt_tokens if ending else None,
                "gen_ai.usage.output_tokens": ending.output_tokens if ending else None,
            },
            failed=bool(ending and ending.error),
        )


def _tool_call_spans(story: Story, end: float) -> Iterator[Span]:
    for call in story.step_history.calls.values():
        ending = story.step_history.endings.get(call.id)
        yield Span(
            id=call.id,
            parent=story.submission.id,
            name=f"execute_tool {call.record.tool}",
            start=call.at,
            end=ending.at if ending else end,
            attributes={
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": call.record.tool,
                "multidraft.effect": call.record.effect,
                "multidraft.purpose": call.record.purpose,
            },
            failed=bool(ending and ending.record.error),
        )
