"""Finding a request by whatever names it."""

from collections.abc import Callable

from multidraft.base.errors import InputError
from multidraft.log import Log
from multidraft.story.story import Story, stories

SHORTEST_PREFIX = 4
LONGEST_OFFSET = 17  # digits; a longer number may not fit the store's integers

RequestOfRow = Callable[[str], str | None]


def find(log: Log, reference: str, request_of_row: RequestOfRow | None = None) -> Story:
    """The story named by a log row's id, a request's id, a batch row's id or the start of an id.

    Batch rows are known only to the row index, which `request_of_row` asks.
    """
    reference = reference.encode(errors="replace").decode()
    request = _by_log_row(log, reference) or _by_whole_id(log, reference)
    if request is None and request_of_row:
        request = request_of_row(reference)
    if request is None:
        request = _by_prefix(log, reference)
    if request is None:
        raise InputError(f'there is no request "{reference}". `multidraft list` shows the ids.')
    return stories(log, [request])[request]


def _by_log_row(log: Log, reference: str) -> str | None:
    topic, _, offset = reference.rpartition(":")
    if not (offset.isascii() and offset.isdigit()) or len(offset) > LONGEST_OFFSET:
        return None
    rows = log.read(topic, int(offset) - 1, 1)
    if rows and rows[0].id == reference:
        return rows[0].request
    return None


def _by_whole_id(log: Log, reference: str) -> str | None:
    return reference if log.requests(reference, 1) == [reference] else None


def _by_prefix(log: Log, reference: str) -> str | None:
    if len(reference) < SHORTEST_PREFIX:
        return None
    matches = log.requests(reference, 2)
    if len(matches) > 1:
        raise InputError(f'"{reference}" is the start of several request ids. Give more of it.')
    return matches[0] if matches else None
