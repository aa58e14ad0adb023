"""What one span can hold: a single value, or a part of the items of a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from multidraft.formats.schemas import plain, types_of
from multidraft.learning.methods.filling import is_list
from multidraft.topology.fields import Field, item_fields
from multidraft.topology.settings import Task


@dataclass(frozen=True, eq=False)
class Slot:
    number: int
    field: Field  # of the answer
    leaf: Field  # what one span holds: the field itself, its item, or a field of its items
    repeats: bool = False
    is_part: bool = False  # of an item that is an object

    def values_in(self, answer: Any) -> list[Any]:
        """One for each item, or just the one. None stands for any empty value."""
        value = self.field.value_in(answer)
        values = (value or []) if self.repeats else [value]
        if self.is_part:
            values = [self.leaf.value_in(item) for item in values]
        return [None if value in ("", []) else value for value in values]


def slots_of(fields: Sequence[Field], task: Task) -> list[Slot]:
    slots: list[Slot] = []
    for field in fields:
        if not is_list(field):
            slots.append(Slot(len(slots), field, field))
        elif parts := item_fields(field, task):
            for part in parts:
                slots.append(Slot(len(slots), field, part, repeats=True, is_part=True))
        else:
            schema = plain(field.schema.get("items", {}), task.schema or {})
            item = Field(field.name, schema, required=True)
            slots.append(Slot(len(slots), field, item, repeats=True))
    return slots


def list_from(items: Sequence[dict[Slot, Any]], slots: Sequence[Slot]) -> tuple[list[Any], bool]:
    """One list's value, and whether no item had to be left out for lack of a part."""
    if not slots[0].is_part:
        values = [item[slots[0]] for item in items]
        if slots[0].field.schema.get("uniqueItems"):
            values = list(dict.fromkeys(values))
        return values, True
    whole = [_object(item, slots) for item in items if _is_whole(item, slots)]
    return whole, len(whole) == len(items)


def _is_whole(item: dict[Slot, Any], slots: Sequence[Slot]) -> bool:
    return all(slot in item for slot in slots if slot.leaf.required)


def _object(item: dict[Slot, Any], slots: Sequence[Slot]) -> dict[str, Any]:
    built: dict[str, Any] = {}
    for slot in slots:
        if slot in item or "null" in types_of(slot.leaf.schema):
            *outer, name = slot.leaf.name.split(".")
            inner = built
            for step in outer:
                inner = inner.setdefault(step, {})
            inner[name] = item.get(slot)
    return built
