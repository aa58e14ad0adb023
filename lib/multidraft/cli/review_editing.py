"""Typing an answer at the terminal: a field at a time, and a list an item at a time."""

import sys
from collections.abc import Collection
from typing import Any

import click

from multidraft.app.forms import Field, joined, path_in_words, read_form
from multidraft.base.errors import InputError, choices
from multidraft.base.values import as_text, preview
from multidraft.cli import show
from multidraft.formats.values import Conventions

CLEAR = "-"
LIST_MENU = "a number to edit that item, a to add one, d N to delete one, Enter when done"


class Editor:
    """Enter keeps what is there, and a dash empties it. Each method returns a changed copy."""

    def __init__(self, conventions: Conventions) -> None:
        self._conventions = conventions

    def edit(self, value: Any, form: Field, path: str = "") -> Any:
        if form.kind == "object":
            return self.edit_fields(value, form, [field.name for field in form.fields], path)
        if form.item:
            return self._edit_list(value, form.item, path)
        return self._edit_single(value, form, path)

    def edit_fields(
        self, value: Any, form: Field, names: Collection[str], path: str = ""
    ) -> dict[str, Any]:
        given = value if isinstance(value, dict) else {}
        edited = {field.name: given[field.name] for field in form.fields if field.name in given}
        for field in form.fields:
            if field.name in names:
                place = joined(path, field.name)
                edited[field.name] = self.edit(given.get(field.name), field, place)
        return edited

    def _edit_single(self, value: Any, form: Field, path: str) -> Any:
        label = path_in_words(path) if path else "answer"
        while text := prompt(label, "" if value is None else as_text(value)):
            try:
                typed = "" if text == CLEAR else text
                read_form(typed, form, self._conventions, path)
            except InputError as error:
                show.say(str(error), "warning")
            else:
                return typed
        return value

    def _edit_list(self, value: Any, item_form: Field, path: str) -> list[Any]:
        items = list(value) if isinstance(value, list) else []
        while True:
            for number, item in enumerate(items, 1):
                show.say(f"  {number}. {preview(item, 200)}")
            choice = prompt(f"{path_in_words(path)}: {LIST_MENU}").lower()
            if not choice:
                return items
            indexes = {str(number): number - 1 for number in range(1, len(items) + 1)}
            to_delete = choice.removeprefix("d").strip()
            if choice == "a":
                items.append(self.edit(None, item_form, joined(path, str(len(items)))))
            elif choice in indexes:
                index = indexes[choice]
                items[index] = self.edit(items[index], item_form, joined(path, str(index)))
            elif to_delete in indexes:
                del items[indexes[to_delete]]
            else:
                show.say(f'"{choice}" is not one of the choices.', "warning")


def fields_named(typed: str, form: Field) -> list[str]:
    """The fields in a list such as "total, date"."""
    known = {field.name.casefold(): field.name for field in form.fields}
    if not known:
        raise InputError("this answer has no fields. Type e to correct it.")
    if typed.casefold() in known:
        return [known[typed.casefold()]]
    names = [name.strip() for name in typed.split("," if "," in typed else None) if name.strip()]
    for name in names or [""]:
        if name.casefold() not in known:
            raise InputError(f'the answer has no field "{name}". {choices(name, known.values())}')
    return [known[name.casefold()] for name in names]


def prompt(words: str, default: str = "") -> str:
    """Raises click.Abort when the reviewer leaves."""
    shown = f"{words} [{default}]" if default else words
    show.prompt(f"{shown}: ")
    try:
        line = sys.stdin.readline()
    except KeyboardInterrupt:
        raise click.Abort from None
    if not line:
        raise click.Abort
    return line.strip()
