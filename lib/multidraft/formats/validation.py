"""Checking a value against a type, with one wording for whatever does not fit.

A message names the place, the cause and the fix:

    [decide]: deadline must be more than 0. Correct that value.
    the body has the unknown key "txt". Did you mean "text"?
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar, overload

import msgspec
from msgspec import inspect as types

from multidraft.base.errors import InputError, choices

T = TypeVar("T")
DecodeHook = Callable[[type, Any], Any]

# msgspec gives the details of an error only as text. These are the forms that the text takes.
_LOCATED = re.compile(r"(?P<problem>.*) - at (`key` in )?`\$\.?(?P<path>[^`]*)`", re.DOTALL)
_PATH_STEP = re.compile(r"\[[^\]]*\]|[^.\[]+")
_WRONG_TYPE = re.compile(r"Expected `(?P<wanted>[^`]+)`(, got `(?P<got>[^`]+)`)?")
_OUT_OF_RANGE = re.compile(r"Expected `\w+` (?P<sign>[<>]=?) (?P<limit>\S+)")
_WRONG_LENGTH = re.compile(r"Expected `(?P<kind>\w+)` of length (?P<sign>[<>]=) (?P<limit>\d+)")
_NOT_A_CHOICE = re.compile(r"Invalid enum value ['\"]?(?P<value>.*?)['\"]?", re.DOTALL)
_MISSING_KEY = re.compile(r"Object missing required field `(?P<key>.*)`")
_UNKNOWN_KEY = re.compile(r"Object contains unknown field `(?P<key>.*)`", re.DOTALL)

_TYPE_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "keys with values",
}
_SIGN_WORDS = {">": "more than", ">=": "at least", "<": "less than", "<=": "at most"}
_CORRECT_IT = "Correct that value."


@overload
def convert(
    value: object,
    shape: type[T],
    what: str,
    *,
    strict: bool = True,
    dec_hook: DecodeHook | None = None,
) -> T: ...


@overload
def convert(
    value: object, shape: Any, what: str, *, strict: bool = True, dec_hook: DecodeHook | None = None
) -> Any: ...


def convert(
    value: object, shape: Any, what: str, *, strict: bool = True, dec_hook: DecodeHook | None = None
) -> Any:
    """Returns `value` as a `shape`, or raises InputError.

    `what` names the value to the user, such as "the body" or 'step "a"'. It may be empty where
    the caller puts the place before the message. `strict` and `dec_hook` are msgspec's.
    """
    try:
        return msgspec.convert(value, shape, strict=strict, dec_hook=dec_hook)
    except msgspec.ValidationError as error:
        raise InputError(explain(error, what, shape)) from None


def explain(error: msgspec.ValidationError, what: str, shape: Any) -> str:
    """Says in one line where `what` is not a `shape`, why, and how to mend it."""
    problem = str(error)
    path = ""
    if located := _LOCATED.fullmatch(problem):
        problem = located["problem"]
        path = located["path"]
    place = ": ".join(part for part in (what, path) if part) or "it"
    message = f"{place} {_cause_and_fix(problem, _types_at(path, shape))}"
    return " ".join(message.splitlines())


def _cause_and_fix(problem: str, expected: list[types.Type]) -> str:
    if found := _WRONG_TYPE.fullmatch(problem):
        return _wrong_type(found["wanted"].split(" | "), found["got"])
    if found := _OUT_OF_RANGE.fullmatch(problem):
        limit = found["limit"].removesuffix(".0")
        return f"must be {_SIGN_WORDS[found['sign']]} {limit}. {_CORRECT_IT}"
    if found := _WRONG_LENGTH.fullmatch(problem):
        return _wrong_length(found["kind"], found["sign"], int(found["limit"]))
    if found := _NOT_A_CHOICE.fullmatch(problem):
        return _not_a_choice(found["value"], _allowed_values(expected))
    if found := _MISSING_KEY.fullmatch(problem):
        return f'has no "{found["key"]}". Add it.'
    if found := _UNKNOWN_KEY.fullmatch(problem):
        known = [field.encode_name for field in _fields(expected)]
        return f'has the unknown key "{found["key"]}". {choices(found["key"], known)}'
    return f"is not valid: {problem.replace('`', '').rstrip('.')}. {_CORRECT_IT}"


def _wrong_type(wanted: list[str], got: str | None) -> str:
    words = [_TYPE_WORDS.get(kind, kind) for kind in wanted if kind != "null"]
    cause = f"must be {' or '.join(words) or 'null'}"
    if got == "float" and "int" in wanted:
        return f"{cause}. Write it with no decimal point."
    if got is not None:
        cause += f", not {_TYPE_WORDS.get(got, got)}"
    if got == "str" and "array" in wanted:
        return f'{cause}. Write it as a list, such as ["a", "b"].'
    return f"{cause}. {_CORRECT_IT}"


def _wrong_length(kind: str, sign: str, limit: int) -> str:
    if sign == ">=" and limit == 1:
        return "is empty. Fill it in, or remove it."
    unit = "characters" if kind == "str" else "items"
    return f"must have {_SIGN_WORDS[sign]} {limit} {unit}. {_CORRECT_IT}"


def _not_a_choice(value: str, allowed: list[str]) -> str:
    fix = choices(value, allowed) if allowed else _CORRECT_IT
    return f'cannot be "{value}". {fix}'


def _allowed_values(expected: list[types.Type]) -> list[str]:
    values: list[object] = []
    for option in expected:
        if isinstance(option, types.LiteralType):
            values += option.values
        elif isinstance(option, types.EnumType):
            values += [member.value for member in option.cls]
    return [str(value) for value in values]


def _types_at(path: str, shape: Any) -> list[types.Type]:
    """The types that `shape` allows at a path such as `steps[0].id`."""
    expected = _alternatives(types.type_info(shape))
    for step in _PATH_STEP.findall(path):
        if step.startswith("["):
            inner = _item_types(expected)
        else:
            inner = [field.type for field in _fields(expected) if field.encode_name == step]
        expected = [option for kind in inner for option in _alternatives(kind)]
    return expected


def _alternatives(kind: types.Type) -> list[types.Type]:
    if isinstance(kind, types.Metadata):
        return _alternatives(kind.type)
    if isinstance(kind, types.UnionType):
        return [option for member in kind.types for option in _alternatives(member)]
    return [kind]


def _item_types(expected: list[types.Type]) -> list[types.Type]:
    items: list[types.Type] = []
    for option in expected:
        if isinstance(option, types.CollectionType):
            items.append(option.item_type)
        elif isinstance(option, types.TupleType):
            items += option.item_types
        elif isinstance(option, types.DictType):
            items.append(option.value_type)
    return items


def _fields(expected: list[types.Type]) -> list[types.Field]:
    fields: list[types.Field] = []
    for option in expected:
        if isinstance(option, types.StructType | types.DataclassType | types.TypedDictType):
            fields += option.fields
    return fields
