"""The requests in brief, newest first, a page at a time."""

import json
from typing import Any, NamedTuple

from multidraft.app.request_store import RequestStore
from multidraft.app.rows.tables import preview_of
from multidraft.story.projection import as_json
from multidraft.story.result import state_of
from multidraft.story.story import Story

Summary = dict[str, Any]

_LARGEST_INTEGER = 2**63 - 1
_KEYS = ("request", "id", "job", "at", "state", "outcome", "answer", "confidence", "text")
_NEWEST_MATCHES = """
    SELECT position, id, row_name, job, at, state, outcome, answer, confidence, preview
    FROM requests
    WHERE position < ?1
        AND (?2 IS NULL OR ?2 IN (state, outcome))
        AND NOT EXISTS (
            SELECT 1 FROM json_each(?3) word
            WHERE NOT instr(casefold(other_words || ' ' || text), word.value)
        )
    ORDER BY position DESC LIMIT ?4
"""


class RequestPage(NamedTuple):
    requests: list[Summary]
    before: int | None  # gives the next page, if there is one


def list_requests(
    store: RequestStore,
    limit: int,
    *,
    before: int | None = None,
    search: str = "",
    state: str | None = None,
) -> RequestPage:
    """The newest requests that have every word of `search`, and that state or outcome.

    A search covers the ids, the file's name, the input as Perception read it, and the answer.
    """
    end = _LARGEST_INTEGER if before is None else min(before, _LARGEST_INTEGER)
    words = search.encode(errors="replace").decode().casefold().split()
    one_more = min(limit + 1, _LARGEST_INTEGER)
    found = store.rows().tables.select(_NEWEST_MATCHES, end, state, as_json(words), one_more)
    page = found[:limit]
    summaries = [_summary(columns) for _position, *columns in page]
    has_more = len(found) > limit
    return RequestPage(summaries, page[-1][0] if page and has_more else None)


def _summary(columns: list[Any]) -> Summary:
    summary = dict(zip(_KEYS, columns, strict=True))
    summary["answer"] = json.loads(summary["answer"])
    return summary


def summary_of(story: Story) -> Summary:
    """One request, as `list_requests` gives it."""
    return {
        "request": story.id,
        "id": story.submitted.row,
        "job": story.submitted.job,
        "at": story.submission.at,
        "state": state_of(story),
        "outcome": story.decision.outcome,
        "answer": story.reply.record.answer if story.reply else None,
        "confidence": story.decision.confidence,
        "text": preview_of(story.submitted),
    }
