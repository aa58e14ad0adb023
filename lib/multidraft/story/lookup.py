"""Finding a request by whatever names it."""

from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.log import Log
from multidraft.log.base import PAGE
from multidraft.story.story import Story, stories


def find(log: Log, reference: str, unique: bool = False) -> Story:
    """The story named by a request id, the start of one, a log row's id or a batch row's id.

    Of batch rows with that id it is the newest, but if `unique`, only one input may have one.
    """
    reference = reference.encode(errors="replace").decode()
    matches = _by_log_row(log, reference) or [
        m for m in log.requests(reference, 1) if m == reference
    ]
    matches = matches or _by_batch_row(log, reference, unique)
    if not matches and len(reference) >= 4:
        matches = log.requests(reference, 2)
    if len(matches) > 1:
        raise InputError(f'"{reference}" is the start of several request ids. Give more of it.')
    if not matches:
        raise InputError(f'there is no request "{reference}". `multidraft list` shows the ids.')
    return stories(log, matches)[matches[0]]


def _by_log_row(log: Log, reference: str) -> list[str]:
    topic, _, offset = reference.rpartition(":")
    if not (offset.isascii() and offset.isdigit() and len(offset) < 18):
        return []
    return [
        row.request
        for row in log.read(topic, int(offset) - 1, 1)
        if row.id == reference and row.request
    ]


def _by_batch_row(log: Log, reference: str, unique: bool) -> list[str]:
    newest: dict[tuple[str, str | None], str] = {}
    before = None
    while (unique or not newest) and (page := log.tail(r.INPUT, PAGE, before, [r.Submitted])):
        for row in page:
            if row.record.row == reference:
                newest.setdefault((row.record.job, row.record.origin), row.request or "")
        before = page[-1].offset
    if unique and len(newest) > 1:
        options = " or ".join(f"{request} ({origin})" for (_, origin), request in newest.items())
        raise InputError(f'"{reference}" is a row of several inputs. Name its request: {options}.')
    return list(newest.values())[:1]
