"""The requests in brief, newest first, a page at a time."""

from typing import Any, NamedTuple

from multidraft.app.request_store import RequestStore
from multidraft.base.values import as_text, preview
from multidraft.formats import records as r
from multidraft.log import Log
from multidraft.log.base import PAGE
from multidraft.story.result import state_of
from multidraft.story.story import PROGRESS, Story, stories

Summary = dict[str, Any]


def summary_of(story: Story) -> Summary:
    return {
        "request": story.id,
        "id": story.submitted.row,
        "job": story.submitted.job,
        "at": story.submission.at,
        "state": state_of(story),
        "outcome": story.decision.outcome,
        "answer": story.reply.record.answer if story.reply else None,
        "confidence": story.decision.confidence,
        "text": preview(story.submitted.text or story.submitted.name or "(pruned)", 200),
    }


def _matches(story: Story, words: list[str], state: str | None) -> bool:
    given, answer = story.submitted, story.reply.record.answer if story.reply else ""
    text = f"{story.id} {given.row or ''} {given.name or ''} {given.text} {as_text(answer)}"
    in_state = state in (None, state_of(story), story.decision.outcome)
    return in_state and all(word in text.casefold() for word in words)


def summaries(
    log: Log,
    limit: int,
    before: int | None = None,
    search: str = "",
    state: str | None = None,
    most_read: float = float("inf"),
) -> tuple[list[Summary], int | None]:
    """Those that match, and the `before` of the next page if there may be one."""
    found: list[Summary] = []
    words = search.casefold().split()
    while most_read > 0:
        size = PAGE if words or state else min(PAGE, limit + 1 - len(found))
        if not (page := log.tail(r.INPUT, size, before, [r.Submitted])):
            return found, None
        told = stories(log, [row.request or "" for row in page], PROGRESS)
        for row in page:
            if _matches(story := told[row.request or ""], words, state):
                if len(found) == limit:
                    return found, before
                found.append(summary_of(story))
            before, most_read = row.offset, most_read - 1
    return found, before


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
    """The newest requests that have every word of `search`, and that state or outcome."""
    return RequestPage(*summaries(store.log, limit, before, search, state))
