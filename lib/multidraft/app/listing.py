"""The requests in brief, newest first, a page at a time."""

import json
from typing import Any, NamedTuple

from multidraft.app.request_store import RequestStore
from multidraft.app.rows.search import Search

Summary = dict[str, Any]

_LARGEST_INTEGER = 2**63 - 1
_KEYS = ("request", "id", "job", "at", "state", "outcome", "answer", "confidence", "text")
# A right answer holds for each request of its row that had the same content.
_CORRECTION = """(
    SELECT CASE WHEN key != requests.winning_key OR requests.winning_key IS NULL AND key IS NOT NULL
        THEN feedback.answer END
    FROM requests judged JOIN feedback ON feedback.request = judged.id
    WHERE judged.row = requests.row AND judged.content = requests.content
    ORDER BY feedback.position DESC LIMIT 1
)"""
_WITH_CORRECTION = f"words || words_in_json({_CORRECTION})"
_NEWEST_MATCHES = f"""
    SELECT position, id, row_name, job, at, state, outcome, answer, confidence, preview,
        {_CORRECTION}
    FROM requests
    WHERE position < ?1 AND (?2 IS NULL OR ?2 IN (state, outcome)) AND (
        {{in_its_words}}
        OR row IN (SELECT row FROM feedback JOIN requests ON id = request) AND {{with_correction}}
    )
    ORDER BY position DESC LIMIT ?3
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
    sought = Search.of(search, first=4)
    sql = _NEWEST_MATCHES.format(
        in_its_words=sought.found_in("words"), with_correction=sought.found_in(_WITH_CORRECTION)
    )
    one_more = min(limit + 1, _LARGEST_INTEGER)
    found = store.rows().tables.select(sql, end, state, one_more, *sought.words)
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
