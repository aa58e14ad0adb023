"""What the console's pages show, beyond the JSON API. These routes are private to it."""

import time
from typing import Any

from starlette.requests import Request

from multidraft.app.evaluation.stats import calibration, voice_stats
from multidraft.app.feedback import feedback_in_force
from multidraft.app.listing import summary_of
from multidraft.app.questions import open_questions
from multidraft.app.rows.review import ReviewItem, review_queue
from multidraft.app.timeline import spans_of
from multidraft.base.values import preview
from multidraft.formats.schemas import Schema
from multidraft.gateway.routing import Route
from multidraft.gateway.service import Service
from multidraft.runtime.status import collect
from multidraft.story.result import result_of
from multidraft.story.story import Story
from multidraft.topology import Topology

MOST_SHOWN = 200  # of a review queue's rows, or of a timeline's spans


def session_page(service: Service, request: Request) -> dict[str, Any]:
    return {
        "name": service.topology.name,
        "role": request.state.role,
        "questions": len(open_questions(service.store.log)),
    }


def topology_page(service: Service, _: Request) -> dict[str, Any]:
    topology = service.topology
    readers = {reader.name: reader.reader for reader in topology.perception}
    strategies = {drafter.name: drafter.strategy for drafter in topology.reason_plan}
    return {
        "model": topology.model,
        "roles": readers | strategies,
        "edges": _edges(topology),
        "status": collect(service.home),
    }


def _edges(topology: Topology) -> list[tuple[str, str]]:
    """From each drafter's sources to it, and from it to each Action."""
    readers = tuple(reader.name for reader in topology.perception)
    edges = []
    for drafter in topology.reason_plan:
        edges += [(source, drafter.name) for source in drafter.sources_among(readers)]
        edges += [(drafter.name, action.name) for action in topology.action]
    return edges


def request_page(service: Service, request: Request) -> dict[str, Any]:
    story = service.story(request.path_params["id"])
    file = {"name": story.submitted.name, "media": story.submitted.media}
    return {
        "summary": summary_of(story) | file,
        "source": story.source_text(),
        "schema": _task_schema(service, story),
        "result": result_of(story),
        "keys": _comparison_keys(story),
        "decisions": _decisions(story),
        "feedback": _feedback(service, story),
        "timeline": _timeline(story),
    }


def _task_schema(service: Service, story: Story) -> Schema | None:
    if story.round.opening is None:
        return None
    return service.store.topology_of(story).task.schema


def _comparison_keys(story: Story) -> dict[str, Any]:
    """By draft. The page marks what differs from the winner by these."""
    keys = {}
    for round_ in story.rounds.values():
        for draft, judged in round_.judged.items():
            keys[draft] = {"whole": judged.key, "fields": judged.fields}
    return keys


def _decisions(story: Story) -> dict[int, Any]:
    return {
        round_.number: {"winner": round_.decision.winner, "reason": round_.decision.reason}
        for round_ in story.decided()
        if round_.decision
    }


def _feedback(service: Service, story: Story) -> dict[str, Any] | None:
    feedback = feedback_in_force(service.store, story)
    if feedback is None:
        return None
    return {"answer": feedback.answer, "wrong": feedback.key is None}


def _timeline(story: Story) -> list[dict[str, Any]]:
    spans = sorted(spans_of(story, time.time()), key=lambda span: span.start)
    return [
        {"name": span.name, "start": span.start, "end": span.end, "failed": span.failed}
        for span in spans[:MOST_SHOWN]
    ]


def review_page(service: Service, _: Request) -> dict[str, Any]:
    queue = review_queue(service.store, service.topology.name, limit=MOST_SHOWN)
    return {"count": queue.count, "queue": [_review_line(item) for item in queue.items]}


def _review_line(item: ReviewItem) -> dict[str, Any]:
    return {
        "request": item.request,
        "id": None if item.row.id == item.request else item.row.id,
        "text": preview(item.row.text, 200),
        "answer": item.row.answer,
        "why": item.why,
    }


def voices_page(service: Service, _: Request) -> dict[str, Any]:
    job = service.topology.name
    measured = calibration(service.store, job)
    return {
        "voices": voice_stats(service.store, job),
        "error": measured.error,
        "bins": measured.bins,
    }


ROUTES = (
    Route("GET", "/pages/session", session_page),
    Route("GET", "/pages/topology", topology_page),
    Route("GET", "/pages/requests/{id}", request_page),
    Route("GET", "/pages/review", review_page),
    Route("GET", "/pages/voices", voices_page),
)
