"""What the console's pages show, beyond the JSON API. These routes are private to it."""

import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

from starlette.requests import Request

from multidraft.app import operator as questions
from multidraft.app.evaluation.scoring import BINS, calibration_error
from multidraft.app.evaluation.stats import voice_stats
from multidraft.app.intake.answers import Answers, to_review
from multidraft.app.listing import summary_of
from multidraft.app.tracing import spans_of
from multidraft.base.errors import InputError
from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.gateway.service import Service
from multidraft.gateway.web import Route
from multidraft.runtime.status import collect
from multidraft.story.result import result_of
from multidraft.story.story import PROGRESS, every_story
from multidraft.topology import Drafter, Reader

SPOT_CHECKS = 0.1
SHOWN = 200


def session(service: Service, request: Request) -> dict[str, Any]:
    waiting = len(questions.open_questions(service.store.log))
    return {"name": service.topology.name, "role": request.state.role, "questions": waiting}


def topology(service: Service, _: Request) -> dict[str, Any]:
    known, roles, edges = service.topology, {}, []
    for each in known.instances:
        if isinstance(each, Reader):
            roles[each.name] = each.reader
        elif isinstance(each, Drafter):
            roles[each.name] = each.strategy
            sources = known.seat(each, tuple(reader.name for reader in known.perception)).sources
            edges += [(source, each.name) for source in sources]
            edges += [(each.name, action.name) for action in known.action]
    return {
        "model": known.model,
        "roles": roles,
        "edges": edges,
        "status": collect(service.services.home),
    }


def detail(service: Service, request: Request) -> dict[str, Any]:
    story, schema = service.story(request.path_params["id"]), None
    with suppress(InputError):  # it has not been opened yet
        schema = service.store.topology_of(story).task.schema
    judged = {
        draft: found for each in story.rounds.values() for draft, found in each.judged.items()
    }
    told = story.feedback.record if story.feedback else None
    return {
        "summary": summary_of(story)
        | {"name": story.submitted.name, "media": story.submitted.media},
        "source": story.source_text(),
        "schema": schema,
        "result": result_of(story),
        "keys": {
            draft: {"whole": each.key, "fields": each.fields} for draft, each in judged.items()
        },
        "decisions": {
            e.number: {"winner": e.decision.winner, "reason": e.decision.reason}
            for e in story.decided()
            if e.decision
        },
        "feedback": told and {"answer": told.answer, "wrong": told.key is None},
        "timeline": [
            {"name": span.name, "start": span.start, "end": span.end, "failed": span.failed}
            for span in sorted(spans_of(story, time.time()), key=lambda span: span.start)[:SHOWN]
        ],
    }


def review(service: Service, _: Request) -> dict[str, Any]:
    queue = list(
        to_review(Answers(service.store).current(service.topology.name, pruned=False), SPOT_CHECKS)
    )
    shown = [
        {
            "request": each.request,
            "id": None if each.id == each.request else each.id,
            "text": preview(each.text, 200),
            "answer": each.answer,
            "why": "spot check" if each.status == "accepted" else each.outcome or each.state,
        }
        for each in queue[:SHOWN]
    ]
    return {"count": len(queue), "queue": shown}


def voices(service: Service, _: Request) -> dict[str, Any]:
    job, bins = service.topology.name, defaultdict[int, list[tuple[float, bool]]](list)
    for story in every_story(service.store.log, job, [*(PROGRESS or ()), r.Feedback]):
        if story.feedback and (sure := story.decision.confidence) is not None:
            right = story.feedback.record.key == story.decision.winning_key
            bins[min(BINS - 1, int(sure * BINS))].append((sure, right))
    return {
        "voices": voice_stats(service.store, job),
        "error": calibration_error(mark for marks in bins.values() for mark in marks),
        "bins": [
            {
                "confidence": sum(sure for sure, _ in marks) / len(marks),
                "right": sum(right for _, right in marks) / len(marks),
                "count": len(marks),
            }
            for _, marks in sorted(bins.items())
        ],
    }


ROUTES = (
    Route("GET", "/pages/session", session),
    Route("GET", "/pages/topology", topology),
    Route("GET", "/pages/requests/{id}", detail),
    Route("GET", "/pages/review", review),
    Route("GET", "/pages/voices", voices),
)
