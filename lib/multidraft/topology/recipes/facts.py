"""The little language of HTN recipes: "on ?x ?y", "not clear ?x", "?size > 100"."""

import json
import operator
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.values import as_text

Fact = tuple[Any, ...]
Bindings = Mapping[str, Any]
_VARIABLE = re.compile(r"\?[A-Za-z_]\w*")
_JSON_WORD = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?|true|false|null")
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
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
    """The terms of a fact, a task or a condition: words, numbers and variables."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f'"{text}" cannot be read: {error}. Close its quotes.') from None
    if not words or words == ["not"]:
        raise InputError(f'"{text}" names nothing. Write it as "NAME ?x ?y".')
    return tuple(map(_term, words))


def _term(word: str) -> Any:
    if _VARIABLE.fullmatch(word):
        return Variable(word)
    if _JSON_WORD.fullmatch(word):
        return json.loads(word)
    return word


def variables(value: Any) -> set[str]:
    """The variables that are named anywhere in a value."""
    return set(_VARIABLE.findall(as_text(value)))


def is_negation(condition: Fact) -> bool:
    return bool(condition[0] == "not")


def is_test(condition: Fact) -> bool:
    """Whether it only tests what is bound, and binds nothing."""
    is_comparison = len(condition) == 3 and condition[1] in _COMPARISONS
    return is_comparison or is_negation(condition)


def ground(pattern: Fact, bound: Bindings) -> Fact:
    """The pattern with each variable's value in its place."""
    return tuple(bound[term] if isinstance(term, Variable) else term for term in pattern)


def fill(value: Any, bound: Bindings) -> Any:
    """The value with the variables in its texts filled in. A variable alone keeps its type."""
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
    """`bound`, with what else it takes for the pattern to be the fact. None if it cannot be."""
    if len(pattern) != len(fact):
        return None
    extended = dict(bound)
    for term, value in zip(pattern, fact, strict=True):
        if isinstance(term, Variable):
            term = extended.setdefault(term, value)
        if term != value:
            return None
    return extended


def satisfy(conditions: list[Fact], known: Sequence[Fact], bound: Bindings) -> Iterator[Bindings]:
    """Each way in which all the conditions hold, in the order of the known facts."""
    if not conditions:
        yield bound
        return
    first, *rest = conditions
    for way in _ways_to_hold(first, known, bound):
        yield from satisfy(rest, known, way)


def _ways_to_hold(condition: Fact, known: Sequence[Fact], bound: Bindings) -> Iterator[Bindings]:
    if is_negation(condition):
        counterexample = next(_ways_to_hold(condition[1:], known, bound), None)
        if counterexample is None:
            yield bound
    elif is_test(condition):
        if _compare(*ground(condition, bound)):
            yield bound
    else:
        for fact in known:
            way = unify(condition, fact, bound)
            if way is not None:
                yield way


def _compare(left: Any, sign: str, right: Any) -> bool:
    """A word is neither less nor more than a number, and null is neither than anything."""
    have_an_order = isinstance(left, str) == isinstance(right, str) and None not in (left, right)
    if not have_an_order and sign not in ("==", "!="):
        return False
    return bool(_COMPARISONS[sign](left, right))


def facts_in(value: Any, start: Fact = ()) -> Iterator[Fact]:
    """`{"goal": [["on", "a", "b"]], "files": ["x"]}` gives "goal on a b" and "files x"."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from facts_in(item, (*start, name))
    elif isinstance(value, list):
        for item in value:
            yield (*start, *_terms_of(item))
    else:
        yield (*start, value)


def _terms_of(item: Any) -> list[Any]:
    if isinstance(item, dict):
        item = list(item.values())
    if not isinstance(item, list):
        return [item]
    return [as_text(term) if isinstance(term, list | dict) else term for term in item]
