"""Who did what, and when: every act of a person that the log holds (rule 24)."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from multidraft.app.forms import joined
from multidraft.app.request_store import RequestStore
from multidraft.app.rows import act_tables
from multidraft.base.values import digest, preview
from multidraft.deciding.compare import Comparer
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.log.base import PAGE

TAUGHT = "teach"  # the `via` of a row that was given with its answer
_NEWEST = 2**62
_ACTS = """
    SELECT acts.position, otherwise, rows.id, rows.name, requests.row_name, requests.answer,
        winning_key, declared, acts.position IN (SELECT position FROM feedback)
    FROM acts
    LEFT JOIN requests ON requests.id = acts.request
    LEFT JOIN rows ON rows.id = coalesce(acts.row, requests.row)
    WHERE {scope} AND acts.at >= ?2 AND (?3 IS NULL OR acts.user = ?3 COLLATE NOCASE)
        AND acts.position > ?4 AND acts.position < ?5
    ORDER BY acts.position {order} LIMIT ?6
"""
_OF_ONE_ROW = f"acts.position IN ({act_tables.ON_THE_ROW})"
_OF_ALL_ROWS = "?1 IS NULL AND kind != 'batched'"  # each row of a batch would be a line


class Change(Struct, frozen=True):
    field: str  # such as "lines.0.amount". It is empty for a whole answer
    before: Any
    after: Any


class Act(Struct, frozen=True, kw_only=True):
    id: str  # of its row of the log
    at: float
    user: str | None
    act: str
    via: str | None = None
    row: str | None = None
    row_number: int | None = None  # as the console has it
    request: str | None = None
    about: str | None = None  # a call that was approved, a question, a fact or a user
    changes: list[Change] = []
    undone: bool = False


@dataclass(frozen=True)
class Scope:
    row_id: int | None = None
    since: float = 0.0
    user: str | None = None


@dataclass(frozen=True)
class _Context:
    """What the row index knows beside an act."""

    position: int
    otherwise: int | None
    row_id: int | None
    name: str | None
    batch_name: str | None
    answer_json: str | None
    winning_key: str | None
    declared: str | None
    stands: bool


def row_named(store: RequestStore, reference: str) -> int:
    """The row of whatever `RequestStore.find` takes, or a row that could not be read."""
    index = store.rows()
    unread = index.unread_rows(reference)
    if len(unread) == 1 and index.request_of_row(reference) is None:
        return unread[0]
    return index.row_of_request(store.find(reference, unique=True).id)


def every_act(store: RequestStore, scope: Scope) -> Iterator[Act]:
    """Oldest first."""
    after = 0
    while page := _select(store, scope, after, _NEWEST, PAGE, "ASC"):
        yield from (_act(store, context) for context in page)
        after = page[-1].position


def newest_acts(
    store: RequestStore, scope: Scope, limit: int, before: int | None = None
) -> tuple[list[Act], int | None]:
    """Newest first, with the `before` that gives the next page, if there is one."""
    found = _select(store, scope, 0, before or _NEWEST, limit + 1, "DESC")
    page = found[:limit]
    return [_act(store, one) for one in page], page[-1].position if found[limit:] else None


def _select(
    store: RequestStore, scope: Scope, after: int, before: int, limit: int, order: str
) -> list[_Context]:
    sql = _ACTS.format(scope=_OF_ONE_ROW if scope.row_id else _OF_ALL_ROWS, order=order)
    parameters = (scope.row_id, scope.since, scope.user, after, before, limit)
    return [_Context(*columns) for columns in store.rows().tables.select(sql, *parameters)]


def _act(store: RequestStore, context: _Context) -> Act:
    row = _row_at(store, context.position)
    record = row.record.feedback if isinstance(row.record, r.Entered) else row.record
    act = Act(
        id=row.id,
        at=row.at,
        user=getattr(record, "user", None),  # it may have been pruned just now
        act=record.kind,
        row=context.name if context.batch_name or not row.request else None,
        row_number=context.row_id,
        request=row.request,
    )
    match record:
        case r.Feedback():
            return _ruling(store, act, record, context)
        case r.Retracted():
            return _retraction(store, replace(act, via=record.via), row, context)
        case r.Responded():
            return _reply(store, act, row)
        case r.Submitted():
            return replace(
                act, act=_submission_in_words(record), about=preview(record.text) or None
            )
        case r.Told(name=name, value=value):
            return replace(act, about=name, changes=[Change("", None, value)])
        case r.Forgotten(fact=fact):
            return replace(act, act="forgot", about=fact)
        case r.UserAdded(name, role):
            return replace(act, act="added user", about=f"{name}, as {role}")
        case r.UserRemoved(name):
            return replace(act, act="removed user", about=name)
    return act


def _submission_in_words(given: r.Submitted) -> str:
    if given.batch:
        return "added"
    if given.retry_of:
        return "retried"
    return "ran a plan" if given.plan else "asked"


def _ruling(store: RequestStore, act: Act, given: r.Feedback, context: _Context) -> Act:
    act = replace(act, via=given.via, undone=not context.stands)
    if given.key is None:
        return replace(act, act="dismissed" if given.dismissed else "marked wrong")
    before, key_before = _otherwise(store, context)
    if given.key == key_before:
        return replace(act, act="confirmed")
    changes = _changes(store, context, before, given.answer)
    if given.via == TAUGHT:
        return replace(act, act="taught", changes=changes)
    return replace(act, act="typed in" if before is None else "corrected", changes=changes)


def _retraction(store: RequestStore, act: Act, row: Row[Any], context: _Context) -> Act:
    taken_back = _feedback_at(store, int((row.cause or "").rpartition(":")[2]))
    after, key_after = _otherwise(store, context)
    is_a_change = taken_back.key not in (None, key_after)
    changes = _changes(store, context, taken_back.answer, after) if is_a_change else []
    return replace(act, act="undid", changes=changes)


def _otherwise(store: RequestStore, context: _Context) -> tuple[Any, str | None]:
    """The row's answer and its key, but for this act."""
    earlier = _feedback_at(store, context.otherwise) if context.otherwise else None
    if earlier and earlier.key:
        return earlier.answer, earlier.key
    return json.loads(context.answer_json or "null"), context.winning_key


def _changes(store: RequestStore, context: _Context, before: Any, after: Any) -> list[Change]:
    """A field that is only spelled in another way has not changed."""
    if context.declared and isinstance(before, dict) and isinstance(after, dict):
        compare = Comparer(store.declared(context.declared).task)
        keys_before = compare.fields(before)
        same = {name for name, key in compare.fields(after).items() if keys_before.get(name) == key}
        before = {name: value for name, value in before.items() if name not in same}
        after = {name: value for name, value in after.items() if name not in same}
    return list(_differences("", before, after))


def _differences(path: str, before: Any, after: Any) -> Iterator[Change]:
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        old, new = before or {}, after or {}
        for name in new | old:
            yield from _differences(joined(path, name), old.get(name), new.get(name))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _list_differences(path, before, after)
    elif before != after:
        yield Change(path, before, after)


def _list_differences(path: str, before: list[Any], after: list[Any]) -> Iterator[Change]:
    """An item that was removed has the place that it had. Any other has the one that it has."""
    texts = [[digest(item) for item in items] for items in (before, after)]
    matcher = SequenceMatcher(None, texts[0], texts[1], autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for old, new in zip_longest(range(old_start, old_end), range(new_start, new_end)):
            if new is None:
                yield Change(joined(path, str(old)), before[old], None)
            elif old is None:
                yield Change(joined(path, str(new)), None, after[new])
            else:
                yield from _differences(joined(path, str(new)), before[old], after[new])


def _reply(store: RequestStore, act: Act, row: Row[r.Responded]) -> Act:
    act = replace(act, via=row.record.via)
    asked = [one for one in store.log.about([row.request or ""], [r.Asked]) if one.id == row.cause]
    if not asked:
        return act
    question: r.Asked = asked[0].record
    if question.about != "approval":
        changes = [Change("", None, row.record.value)]
        return replace(act, act="replied", about=question.message, changes=changes)
    call = f"{question.tool} {json.dumps(question.calls or question.args, ensure_ascii=False)}"
    return replace(act, act="approved" if row.record.value == "yes" else "refused", about=call)


def _row_at(store: RequestStore, position: int) -> Row[Any]:
    (row,) = store.log.read(r.INPUT, position - 1, 1)
    return row


def _feedback_at(store: RequestStore, position: int) -> r.Feedback:
    record: r.Feedback | r.Entered = _row_at(store, position).record
    return record.feedback if isinstance(record, r.Entered) else record
