"""The calls of a draft so far, and the ways in which a later call may use their results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from multidraft.base.values import as_text
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.paths import role_of
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ITEM
from multidraft.formats.schemas import Schema, fields_of, plain, types_of

UNKNOWN = object()  # the result of a call that is only planned
MOST_OFFERS = 12  # from one result
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


@dataclass(frozen=True)
class Call:
    """One step's worth. In `args`, `${...}` is a reference, and a literal is escaped."""

    id: str
    tool: ToolInfo
    args: dict[str, Any]
    for_each: str | list[Any] | None = None
    result: Any = field(default=UNKNOWN, compare=False)
    failure: str | None = field(default=None, compare=False)
    lists_a_pattern: bool = False  # the model did not ask for it, but wrote such as `inbox/*.pdf`

    @property
    def has_ended(self) -> bool:
        return self.failure is not None or self.result is not UNKNOWN

    @property
    def sources(self) -> list[str]:
        return references.names([self.args, self.for_each])

    def tool_args(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """With these results written in. A number goes as text where only text will do."""
        parameters = fields_of(self.tool.schema)
        args: dict[str, Any] = references.filled(self.args, values)
        for name, written in self.args.items():
            if references.is_alone(written) and _kinds(parameters.get(name, {})) == {"string"}:
                args[name] = as_text(args[name])
        return args

    def is_same_as(self, other: "Call") -> bool:
        return (self.tool, self.args, self.for_each) == (other.tool, other.args, other.for_each)


@dataclass(frozen=True)
class Offer:
    """A part of a result. With `each_of`, it is a part of each item of that list."""

    reference: str  # as the model writes it
    schema: Schema  # empty where nothing is known of it
    each_of: str | None = None
    in_item: str | None = None  # the reference that takes its place in a step with `for_each`

    def suits(self, parameter: Schema) -> bool:
        """By its type alone. A number can be written as text."""
        has = _kinds(self.schema)
        wanted = _kinds(parameter)
        is_text = wanted == {"string"} and "enum" not in parameter
        return not has or not wanted or bool(has & wanted) or (is_text and "number" in has)


def offers_for(parameter: Schema, call: Call) -> list[Offer]:
    """The parts of the call's result that the parameter could take."""
    offers = [offer for offer in _offers_of(call) if offer.suits(parameter)]
    role = role_of(parameter)
    if role is None:
        return offers
    if paths := [offer for offer in offers if role_of(offer.schema)]:
        return [offer for offer in paths if role in ("any", role_of(offer.schema))]
    # A file's whole content is no path, but a name in a list or a field may be.
    named = [offer for offer in offers if offer.each_of or "." in offer.reference]
    texts = [offer for offer in named if _kinds(offer.schema) == {"string"}]
    return texts + [offer for offer in offers if not offer.schema]


def _offers_of(call: Call) -> list[Offer]:
    if call.failure:
        return []
    root = call.tool.returns or _shape_of(call.result)
    shape = plain(root, root)
    if call.for_each is not None:
        shape = {"type": "array", "items": shape}
    offers = list(_offers_in(call.id, shape, root))
    for name, part in fields_of(shape, root).items():
        offers += _offers_in(f"{call.id}.{name}", part, root)
    return offers[:MOST_OFFERS]


def _offers_in(name: str, shape: Schema, root: Schema) -> Iterator[Offer]:
    whole = references.to(name)
    yield Offer(whole, shape)
    if "array" not in types_of(shape):
        return
    item = plain(shape.get("items", {}), root)
    fields = fields_of(item, root)
    if not fields:
        yield Offer(whole, item, each_of=whole, in_item=references.to(ITEM))
    for key, part in fields.items():
        yield Offer(references.to(f"{name}.{key}"), part, whole, references.to(f"{ITEM}.{key}"))


def _shape_of(value: Any) -> Schema:
    if isinstance(value, list):
        return {"type": "array", "items": _shape_of(value[0]) if value else {}}
    if isinstance(value, dict):
        named = {key: _shape_of(part) for key, part in value.items() if key.isidentifier()}
        return {"type": "object", "properties": named}
    return {"type": _JSON_TYPES[type(value)]} if type(value) in _JSON_TYPES else {}


def _kinds(schema: Schema) -> set[str]:
    return {"number" if kind == "integer" else kind for kind in types_of(schema)} - {"null"}
