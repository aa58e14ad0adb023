"""Follows confirmed past requests, with no model: their answer, their plan, or their layout."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Answer, Context, Percept, Plan, spans
from multidraft.deciding.compare import coerce, letters_and_digits, normalise, plain_text
from multidraft.errors import Passed
from multidraft.memory.episode import Episode
from multidraft.reason_plan.strategies import fields
from multidraft.schemas import types_of
from multidraft.topology import Task
from multidraft.values import as_text

Setting = frozenset[str]  # the words around a value, each marked with its side
CLOSE = 0.6  # how alike two settings must be, for one value to stand for the other


def precedent(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    similarity: Annotated[float, Meta(ge=0, le=1)] = 0.35,
    most: Annotated[int, Meta(ge=1, le=20)] = 3,
) -> Answer | Plan:
    past = [each for each in context.recall(most=most) if each.similarity >= similarity]
    if not past or context.progress or context.rejected or context.conversation:
        raise Passed("it has no precedent")
    for each in past:
        if plain_text(each.text) == plain_text(percept.text):
            if each.plan:
                return Plan.from_dict(each.plan)
            if not each.acted:
                return Answer(each.answer, f"as confirmed in request {each.request}")
    if not (past := [each for each in past if not each.acted]) or not task.schema:
        raise Passed("it has no precedent")
    values = {}
    for field in fields.fields(task):
        if (found := _transferred(field, percept.text, past, task)) is not None:
            values[field.name] = found
        elif field.required:
            raise Passed(f"its precedents do not show where the {field.name} is")
    answer = coerce(fields.assembled(values, task), task.schema)
    return Answer(answer, f"laid out like request {past[0].request}")


def _transferred(field: fields.Field, text: str, past: list[Episode], task: Task) -> Any:
    """The value that stands in this text where the confirmed ones stood in theirs."""
    votes: dict[str, float] = defaultdict(float)
    given: dict[str, Any] = {}
    for each in past:
        was = each.answer.get(field.name) if isinstance(each.answer, dict) else each.answer
        if was is None or isinstance(was, bool | list | dict):
            continue
        for value, strength in _counterparts(field, was, each.text, text, task).items():
            key = _key(value, field, task)
            votes[key] += strength * each.similarity**2
            given.setdefault(key, value)
    return given[max(votes, key=votes.__getitem__)] if votes else None


def _key(value: Any, field: fields.Field, task: Task) -> str:
    return as_text(normalise(value, field.schema, task.day_first))


def _counterparts(
    field: fields.Field, was: Any, old: str, new: str, task: Task
) -> dict[str, float]:
    find = _finder(field)
    if find is None:
        return _same_words(as_text(was), old, new)
    wanted, before, now = _key(was, field, task), list(find(old)), list(find(new))
    right = [s for value, s in before if _key(value, field, task) == wanted]
    wrong = [s for value, s in before if _key(value, field, task) != wanted]
    found: dict[str, float] = defaultdict(float)
    for value, setting in now:
        near, far = (
            max((_alike(setting, s) for s in side), default=0.0) for side in (right, wrong)
        )
        if near >= CLOSE and near >= far:
            found[value] += near if near > far else near / 2
    return found


def _same_words(was: str, old: str, new: str) -> dict[str, float]:
    """A text that comes again, such as a name; else what follows the same label."""
    bare = letters_and_digits(was)
    at = re.search(rf"(?im)^(.*\w.*?){re.escape(was)}[ \t]*$", old)
    if at and (label := at[1].strip()).endswith(":"):
        return {m[1].strip(): 1.0 for m in re.finditer(rf"(?im)^[ \t]*{re.escape(label)}(.+)", new)}
    return {was: 1.0} if bare and bare in letters_and_digits(new) else {}


def _finder(field: fields.Field) -> Any:
    form, kinds = field.schema.get("format"), types_of(field.schema)
    if form not in ("date", "money") and not (kinds and "string" not in kinds):
        return None
    matches = spans.dates if form == "date" else spans.amounts if form == "money" else spans.numbers

    def find(text: str) -> Iterator[tuple[str, Setting]]:
        return ((spans.signed(found), _setting(found)) for found in matches(text))

    return find


def _setting(found: re.Match[str]) -> Setting:
    """The words before and after it on its line, and if none is before, those of the line above."""
    *above, before = found.string[: found.start()].split("\n")
    after = found.string[found.end() :].partition("\n")[0]

    def words(part: str) -> list[str]:
        return re.findall(r"[^\W\d_]+|#", re.sub(r"[0-9][0-9.,:/-]*", "#", part.casefold()))

    marked = [f"<{word}" for word in words(before)[-6:]] + [f">{word}" for word in words(after)[:2]]
    if not re.search(r"[^\W\d_]", before):
        marked += [f"^{word}" for word in words(above[-1] if above else "")[:4]]
    return frozenset([*marked, f"place {words(before).count('#')}"])


def _alike(one: Setting, other: Setting) -> float:
    return len(one & other) / len(one | other)
