"""Follows confirmed past requests, with no model: their answer, their plan, or their layout."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Answer, Context, Percept, Plan
from multidraft.base.errors import Abstain
from multidraft.base.values import as_text
from multidraft.formats import spans
from multidraft.formats.schemas import types_of
from multidraft.formats.traits import declare
from multidraft.formats.typed_values import coerce, letters_and_digits, normalise, plain_text
from multidraft.memory.episode import Episode
from multidraft.reason_plan.strategies import fields
from multidraft.topology import Task

Setting = frozenset[str]  # the words around a value, each marked with its side
CLOSE = 0.6  # how alike two settings must be, for one value to stand for the other
MARGIN = 1.5  # by which a value must lead the next, or there is no telling


@declare(uses_model=False)
def precedent(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    similarity: Annotated[float, Meta(ge=0, le=1)] = 0.2,
    most: Annotated[int, Meta(ge=1, le=20)] = 5,
) -> Answer | Plan:
    past = [each for each in context.recall(most=most) if each.similarity >= similarity]
    if not past or context.progress or context.rejected or context.conversation:
        raise Abstain("it has no precedent")
    for each in past:
        if plain_text(each.text) == plain_text(percept.text):
            if each.plan:
                return Plan.from_dict(each.plan)
            if not each.acted:
                return Answer(each.answer, f"as confirmed in request {each.request}")
    if not (past := [each for each in past if not each.acted]) or not task.schema:
        raise Abstain("it has no precedent")
    values = {}
    for field in fields.fields(task):
        if (found := _transferred(field, percept.text, past, task)) is not None:
            values[field.name] = found
        elif field.required:
            raise Abstain(f"its precedents do not show where the {field.name} is")
    answer = coerce(fields.assembled(values, task), task.schema)
    return Answer(answer, f"laid out like request {past[0].request}")


def _transferred(field: fields.Field, text: str, past: list[Episode], task: Task) -> Any:
    """The value that stands in this text where the confirmed ones stood in theirs, if one does."""
    votes: dict[str, float] = defaultdict(float)
    given: dict[str, Any] = {}
    known = [(each, _value_of(field, each)) for each in past]
    known = [(each, was) for each, was in known if isinstance(was, str | int | float)]
    for value, strength in _counterparts(field, known, text, task):
        votes[key := _key(value, field, task)] += strength
        given.setdefault(key, value)
    best, *rivals = sorted(votes, key=votes.__getitem__, reverse=True) or [""]
    return None if rivals and votes[best] < MARGIN * votes[rivals[0]] else given.get(best)


def _value_of(field: fields.Field, episode: Episode) -> Any:
    return episode.answer.get(field.name) if isinstance(episode.answer, dict) else episode.answer


def _key(value: Any, field: fields.Field, task: Task) -> str:
    return as_text(normalise(value, field.schema, task.day_first))


def _counterparts(
    field: fields.Field, known: list[tuple[Episode, Any]], text: str, task: Task
) -> Iterator[tuple[str, float]]:
    """A setting counts for as much as it has held the right value, and not a wrong one."""
    find = _finder(field)
    if find is None:
        for each, was in known:
            yield from (
                (value, each.similarity**4) for value in _same_words(str(was), each.text, text)
            )
        return
    seen = [
        (setting, each.similarity**2, _key(value, field, task) == _key(was, field, task))
        for each, was in known
        for value, setting in find(each.text)
    ]
    now = list(find(text))
    for value, setting in now:
        near = [
            (weight * _alike(setting, s) ** 2, right)
            for s, weight, right in seen
            if _alike(setting, s) >= CLOSE
        ]
        alike = len({_key(other, field, task) for other, s in now if _alike(setting, s) >= CLOSE})
        if support := sum(weight for weight, right in near if right):
            yield value, support * (support / sum(weight for weight, _ in near)) ** 2 / alike**2


def _same_words(was: str, old: str, new: str) -> list[str]:
    """What follows the same label; else the same text, such as a name, if it comes again."""
    bare = letters_and_digits(was)
    at = re.search(rf"(?im)^(.*\w.*?){re.escape(was)}[ \t]*$", old)
    if at and (label := at[1].strip()).endswith(":"):
        return [m[1].strip() for m in re.finditer(rf"(?im)^[ \t]*{re.escape(label)}(.+)", new)]
    return [was] if bare and bare in letters_and_digits(new) else []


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
