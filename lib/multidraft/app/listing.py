"""The requests in brief, newest first, a page at a time."""

import json
from typing import Any, NamedTuple

from multidraft.app.request_store import RequestStore
from multidraft.app.rows.row import search_words

Summary = dict[str, Any]

_LARGEST_INTEGER = 2**63 - 1
_KEYS = ("request", "id", "job", "at", "state", "outcome", "answer", "confidence", "text")
# A right answer holds for each request of its row that had the same content.
_NEWEST_MATCHES = """
    SELECT requests.position, requests.id, row_name, requests.job, at, state, outcome,
        requests.answer, confidence, preview, feedback.answer
    FROM requests
    LEFT JOIN feedback ON feedback.key IS NOT requests.winning_key AND feedback.key IS NOT NULL
        AND feedback.position = (
            SELECT max(given.position)
            FROM requests judged JOIN feedback given ON given.request = judged.id
            WHERE judged.row = requests.row AND judged.content = requests.content
        )
    WHERE requests.position < ?1
        AND (?2 IS NULL OR ?2 IN (state, outcome))
        AND NOT EXISTS (
            SELECT 1 FROM json_each(?3) word WHERE NOT (
                instr(words, word.value)
                OR feedback.answer IS NOT NULL AND instr(folded(feedback.answer), word.value)
            )
        )
    ORDER BY requests.position DESC LIMIT ?4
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

    A search covers the ids, the file's name, the input as Perception read it, the answer and
    its correction. A summary has the correction as its `answer`, if there is one.
    """
    end = _LARGEST_INTEGER if before is None else min(before, _LARGEST_INTEGER)
    words = search_words(search)
    one_more = min(limit + 1, _LARGEST_INTEGER)
    found = store.rows().tables.select(_NEWEST_MATCHES, end, state, words, one_more)
    page = found[:limit]
    summaries = [_summary(columns) for _position, *columns in page]
    has_more = len(found) > limit
    return RequestPage(summaries, page[-1][0] if page and has_more else None)


def _summary(columns: list[Any]) -> Summary:
    *own, correction = columns
    summary = dict(zip(_KEYS, own, strict=True))
    summary["answer"] = json.loads(correction or summary["answer"])
    summary["corrected"] = correction is not None
    return summary
