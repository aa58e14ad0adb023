"""The little language of HTN recipes: "on ?x ?y", "not clear ?x", "?size > 100"."""

import json
import operator
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.values import as_text

Fact = tuple[Any, ...]
Bindings = Mapping[str, Any]
_VARIABLE = re.compile(r"\?[A-Za-z_]\w*")
_ORDER: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Variable(str):
    """Only a recipe makes one, so a value that starts with "?" stays a value."""


def parse(text: str) -> Fact:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f'"{text}" cannot be read: {error}. Close its quotes.') from None
    if not words or words == ["not"]:
        raise InputError(f'"{text}" names nothing. Write it as "NAME ?x ?y".')
    return tuple(Variable(word) if _VARIABLE.fullmatch(word) else _value(word) for word in words)


def _value(word: str) -> Any:
    is_json = re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?|true|false|null", word)
    return json.loads(word) if is_json else word


def variables(value: Any) -> set[str]:
    return set(_VARIABLE.findall(as_text(value)))


def is_test(condition: Fact) -> bool:
    """Whether it only tests what is bound, and binds nothing."""
    return bool(condition[0] == "not" or (len(condition) == 3 and condition[1] in _ORDER))


def ground(pattern: Fact, bound: Bindings) -> Fact:
    return tuple(bound[term] if isinstance(term, Variable) else term for term in pattern)


def fill(value: Any, bound: Bindings) -> Any:
    """A variable alone keeps its value's type."""
    if isinstance(value, dict):
        return {name: fill(item, bound) for name, item in value.items()}
    if isinstance(value, list):
        return [fill(item, bound) for item in value]
    if not isinstance(value, str):
        return value
    if value in bound:
        return bound[value]
    return _VARIABLE.sub(lambda found: as_text(bound.get(found[0], found[0])), value)


def unify(pattern: Fact, fact: Fact, bound: Bindings) -> Bindings | None:
    if len(pattern) != len(fact):
        return None
    found = dict(bound)
    for term, value in zip(pattern, fact, strict=True):
        if (found.setdefault(term, value) if isinstance(term, Variable) else term) != value:
            return None
    return found


def satisfy(conditions: list[Fact], facts: list[Fact], bound: Bindings) -> Iterator[Bindings]:
    """Each way in which all the conditions hold, in the order of the facts."""
    if not conditions:
        yield bound
        return
    first, *rest = conditions
    ways: Iterable[Bindings | None]
    if first[0] == "not":
        ways = [] if next(satisfy([first[1:]], facts, bound), None) is not None else [bound]
    elif is_test(first):
        left, sign, right = ground(first, bound)
        alike = isinstance(left, str) == isinstance(right, str) and None not in (left, right)
        ways = [bound] if (alike or sign in ("==", "!=")) and _ORDER[sign](left, right) else []
    else:
        ways = (unify(first, fact, bound) for fact in facts)
    for way in ways:
        if way is not None:
            yield from satisfy(rest, facts, way)


def facts_in(value: Any, start: Fact = ()) -> Iterator[Fact]:
    """`{"goal": [["on", "a", "b"]], "files": ["x"]}` gives "goal on a b" and "files x"."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from facts_in(item, (*start, name))
    elif not isinstance(value, list):
        yield (*start, value)
    else:
        for item in value:
            terms = list(item.values()) if isinstance(item, dict) else item
            terms = terms if isinstance(terms, list) else [terms]
            yield (*start, *(as_text(t) if isinstance(t, list | dict) else t for t in terms))
