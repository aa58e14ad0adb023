"""A schema as a form for a person to fill in, and the value that a filled form stands for."""

import re
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from multidraft.app.inputs import read_answer
from multidraft.base.errors import InputError, choices
from multidraft.base.values import as_text, preview
from multidraft.formats.answers import kind_of
from multidraft.formats.schemas import Schema, plain, types_of, violation
from multidraft.formats.values import Conventions, as_json_number, read_date, read_number
from multidraft.formats.values.words import with_plain_figures

Kind = Literal[
    "text",
    "name",
    "identifier",
    "date",
    "money",
    "number",
    "integer",
    "boolean",
    "choice",
    "object",
    "list",
    "json",
]
DEEPEST = 5  # what is nested further, as in a schema that refers to itself, is typed as JSON
_BOOLEANS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_ONE_MARK = re.compile(r"\D*(?P<whole>[1-9]\d{0,2})(?P<mark>[.,])(?P<rest>\d{3})\D*")
_LOCATED = re.compile(r"\$(?P<path>[^:]+): (?P<problem>.*)", re.DOTALL)


class Field(Struct, frozen=True):
    """One input, or a group of them. The whole answer is a field with no name."""

    name: str
    kind: Kind
    required: bool = True  # its object must have its key
    nullable: bool = False
    is_text: bool = False  # its value is text, even if it is an amount
    description: str | None = None
    options: tuple[Any, ...] = ()  # of a choice
    fields: tuple["Field", ...] = ()  # of an object
    item: "Field | None" = None  # of a list

    @property
    def may_be_blank(self) -> bool:
        return self.nullable or not self.required


class BadField(InputError):
    """`path` is such as "lines.0.amount", and empty for a whole answer."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path_in_words(path)} {problem}")
        self.path = path


def form_of(schema: Schema | None, like: Any = None) -> Field:
    """Where the schema says nothing, the form takes the shape of the value `like`."""
    return _field("", schema or {}, schema or {}, like, required=True, depth=0)


def _field(name: str, schema: Any, root: Schema, like: Any, required: bool, depth: int) -> Field:
    schema = plain(schema, root)
    kind = _kind(schema, like) if depth < DEEPEST else "json"
    options = schema.get("enum", [schema["const"]] if "const" in schema else [])
    fields: list[Field] = []
    item = None
    if kind == "object":
        given = like if isinstance(like, dict) else {}
        named = schema.get("properties") or {key: {} for key in given}
        for key, part in named.items():
            is_required = key in schema.get("required", ())
            fields.append(_field(key, part, root, given.get(key), is_required, depth + 1))
    if kind == "list":
        first = like[0] if isinstance(like, list) and like else None
        item = _field("", schema.get("items", {}), root, first, True, depth + 1)
    return Field(
        name,
        kind,
        required,
        nullable="null" in types_of(schema) or None in options,
        is_text="string" in types_of(schema),
        description=schema.get("description"),
        options=tuple(option for option in options if option is not None),
        fields=tuple(fields),
        item=item,
    )


def _kind(schema: Schema, like: Any) -> Kind:
    if "enum" in schema or "const" in schema:
        return "choice"
    types = types_of(schema) - {"null"}
    if types == {"integer"}:
        return "integer"
    if kind_of(schema) != "text":
        return kind_of(schema)
    if not types and isinstance(like, str):
        return "text"
    if types == {"string"}:
        return "text"
    if types == {"boolean"}:
        return "boolean"
    if types == {"array"} and "prefixItems" not in schema:
        return "list"
    is_like_an_object = not types and isinstance(like, dict) and like
    if is_like_an_object or (types == {"object"} and schema.get("properties")):
        return "object"
    return "json"


def read_form(filled: Any, form: Field, conventions: Conventions, path: str = "") -> Any:
    """`filled` is the answer, with text wherever a person has typed. Raises BadField."""
    if is_blank(filled) and (form.kind != "object" or form.may_be_blank):
        return _for_blank(form, path)
    if form.kind == "object":
        return _read_object(filled or {}, form, conventions, path)
    if form.kind == "list" and form.item:
        if not isinstance(filled, list):
            raise BadField(path, "must be a list. Correct it.")
        return [
            read_form(item, form.item, conventions, joined(path, str(index)))
            for index, item in enumerate(filled)
            if not is_blank(item)
        ]
    if form.kind == "choice":
        return _read_choice(filled, form, path)
    if not isinstance(filled, str):
        return filled
    return _read_text(filled.strip(), form, conventions, path)


def _read_object(filled: Any, form: Field, conventions: Conventions, path: str) -> dict[str, Any]:
    if not isinstance(filled, dict):
        raise BadField(path, "must be keys with values. Correct it.")
    answer = {}
    for field in form.fields:
        value = filled.get(field.name)
        is_left_out = is_blank(value) and not field.required and value != []
        if not is_left_out:
            answer[field.name] = read_form(value, field, conventions, joined(path, field.name))
    named = {field.name for field in form.fields}
    return answer | {name: value for name, value in filled.items() if name not in named}


def _for_blank(form: Field, path: str) -> Any:
    if form.kind == "list":
        return []
    if form.may_be_blank:
        return None
    if form.kind == "text" and path:  # the schema may allow it. `blank_fields` tells of it
        return ""
    raise BadField(path, "is empty. Fill it in.")


def _read_text(text: str, form: Field, conventions: Conventions, path: str) -> Any:
    shown = f'"{preview(text)}"'
    if form.kind == "date" and not read_date(text, conventions):
        raise BadField(path, f"{shown} is not a date. Write it like 2025-03-31.")
    if form.kind in ("money", "number", "integer"):
        return _read_number(text, form, conventions, path)
    if form.kind == "boolean":
        if text.lower() not in _BOOLEANS:
            raise BadField(path, f"cannot be {shown}. Give yes or no.")
        return _BOOLEANS[text.lower()]
    return read_answer(text, None) if form.kind == "json" else text


def _read_choice(filled: Any, form: Field, path: str) -> Any:
    options = {as_text(option): option for option in form.options}
    typed = as_text(filled)
    for spelling in (typed, typed.strip()):
        if spelling in options:
            return options[spelling]
    raise BadField(path, f'cannot be "{preview(typed)}". {choices(typed, options)}')


def _read_number(text: str, form: Field, conventions: Conventions, path: str) -> Any:
    shown = f'"{preview(text)}"'
    number = read_number(text, conventions, money=form.kind == "money")
    if number is None:
        raise BadField(path, f"{shown} is not a number. Write it like 1234.50.")
    if form.is_text:
        return text
    if found := two_readings(text, conventions, is_money=form.kind == "money"):
        whole, rest = found
        sign = "-" if number < 0 else ""
        fraction = "" if form.kind == "integer" else f" or {sign}{whole}.{rest}0"
        fix = f"Write {sign}{whole}{rest}{fraction}."
        raise BadField(path, f"{shown} can be read in two ways. {fix}")
    if form.kind == "integer" and number != number.to_integral_value():
        raise BadField(path, f"{shown} is not a whole number. Correct it.")
    stored = as_json_number(number)
    if Decimal(repr(stored)) != number:
        raise BadField(path, f"{shown} has more digits than can be stored. Round it.")
    return stored


def two_readings(text: str, conventions: Conventions, is_money: bool) -> tuple[str, str] | None:
    """The digits on each side of a mark that may group thousands or begin decimals.

    A form shows numbers with a decimal point, so a point is never taken to group thousands.
    """
    found = _ONE_MARK.fullmatch(with_plain_figures(text))
    if found is None:
        return None
    whole, mark, rest = found.groups()
    decimal_mark = conventions.decimal_mark or (None if is_money or mark == "," else ".")
    if mark == decimal_mark:  # a currency's sign can say otherwise, as in "1,789 €"
        number = read_number(text, conventions, money=is_money)
        is_settled = number is None or abs(number) != int(whole + rest)
    else:
        is_settled = decimal_mark == "."
    return None if is_settled else (whole, rest)


def require_fit(value: Any, schema: Schema | None, filled: Any) -> None:
    """Raises BadField if a part of what was read from `filled` breaks the schema, as in a range."""
    if found := _LOCATED.fullmatch(violation(value, schema or {}) or ""):
        path = _path_in_form(re.findall(r"[^.\[\]']+", found["path"]), filled)
        raise BadField(path, f"does not fit: {found['problem']}. Correct it.")


def _path_in_form(steps: list[str], filled: Any) -> str:
    """A form may have blank lines, which its answer has not."""
    path = ""
    for step in steps:
        if isinstance(filled, list):
            lines = [index for index, line in enumerate(filled) if not is_blank(line)]
            index = dict(enumerate(lines)).get(int(step))
            filled = None if index is None else filled[index]
            path = joined(path, step if index is None else str(index))
        else:
            filled = filled.get(step) if isinstance(filled, dict) else None
            path = joined(path, step)
    return path


def blank_fields(answer: Any, form: Field) -> list[str]:
    """The required fields that an answer has only as empty text."""
    if not isinstance(answer, dict):
        return []
    required = [field.name for field in form.fields if not field.may_be_blank]
    return [name for name in required if answer.get(name) == ""]


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    if isinstance(value, list):
        return all(map(is_blank, value))
    return value is None


def joined(path: str, step: str) -> str:
    return f"{path}.{step}" if path else step


def path_in_words(path: str) -> str:
    """Such as "lines 1 amount": people count from 1."""
    steps = [str(int(step) + 1) if step.isdecimal() else step for step in path.split(".")]
    return " ".join(steps) or "the answer"
