"""Reading a recipe file against its paradigm's contract. A finding names its place and fix."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.base.values import storable
from multidraft.formats.plan.shape import ID, Plan
from multidraft.topology.recipes.contracts import CONTRACTS, Directive
from multidraft.topology.spec import Recipe

_HEAD = set(Recipe.__struct_fields__) - {"file", "directives"}
_LISTS = ("family", "keywords", "tools", "read", "when", "add", "remove", "subtasks", "order")


@dataclass
class Findings:
    """What is wrong with one file. A directive's place is its line, its table and its name."""

    path: Path
    text: str = ""
    mistakes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def place(self, directive: str, number: int | None = None, name: object = None) -> str:
        key = re.escape(directive)
        found = list(re.finditer(rf"(?m)^[ \t]*\[\[?\s*{key}\s*\]", self.text))
        found = found or list(re.finditer(rf"(?m)^[ \t]*{key}\s*=", self.text))
        at = found[min(number or 0, len(found) - 1)].start() if found else None
        line = "" if at is None else f":{self.text.count(chr(10), 0, at) + 1}"
        if number is None:
            return f"{self.path}{line}: {directive}"
        return f"{self.path}{line}: [[{directive}]] " + (f'"{name}"' if name else f"{number + 1}")

    @contextmanager
    def at(self, directive: str, number: int | None = None, name: object = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.mistakes.append(f"{self.place(directive, number, name)}: {error}")


def is_recipe(path: Path) -> bool:
    text = read_text(path)
    head = re.split(r"(?m)^\s*\[", text)[0]
    tables = re.search(r"(?m)^\s*(paradigm\s*=|\[\[?(source|method|plan|step|goal|critic)\])", text)
    return bool(tables or re.search(r"(?m)^\s*(paradi\w*|keywords|family|goal|plan)\s*=", head))


def read(path: Path) -> tuple[Recipe | None, Findings]:
    """The recipe, unless its shape is wrong."""
    found = Findings(path, read_text(path))
    try:
        document = storable(tomllib.loads(found.text))
        head = _listed({key: value for key, value in document.items() if key in _HEAD})
        with found.at("paradigm"):
            if (paradigm := head.get("paradigm")) not in list(CONTRACTS):
                said = f'unknown paradigm "{paradigm}"' if paradigm else "there is no paradigm"
                raise InputError(f"{said}. {choices(str(paradigm or ''), CONTRACTS)}")
        for key in (key for key in head if key != "paradigm"):
            with found.at(key):
                _shaped({"name": "a", "paradigm": "a", "file": "", key: head[key]}, Recipe)
        if found.mistakes:
            return None, found
        recipe: Recipe = _shaped({"name": path.stem, **head, "file": str(path)}, Recipe)
        if not ID.fullmatch(recipe.name):
            raise InputError(f'"{recipe.name}" cannot name a recipe. Use letters, digits, _ and -.')
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        found.mistakes.append(f"{path} is not valid TOML: {error}. Correct it there.")
    except InputError as error:
        found.mistakes.append(f"{path}: {error}")
    if found.mistakes:
        return None, found
    given = {key: value for key, value in document.items() if key not in _HEAD}
    directives = _directives(recipe.paradigm, given, found)
    return None if found.mistakes else msgspec.structs.replace(recipe, directives=directives), found


def _directives(paradigm: str, given: dict[str, Any], found: Findings) -> dict[str, Any]:
    contract = {each.name: each for each in CONTRACTS[paradigm]}
    for name in (name for name in given if name not in contract):
        with found.at(name):
            raise InputError(f"{paradigm} has no such directive. {choices(name, contract, _HEAD)}")
    # TOML puts plain keys ahead of all tables, so only the tables can be held to the order.
    tables = [name for name in given if name in contract and not isinstance(given[name], str)]
    for name, due in zip(tables, sorted(tables, key=list(contract).index), strict=True):
        if name != due:
            with found.at(name):
                raise InputError(f"the order is {', '.join(contract)}. Move it below {due}.")
            break
    directives: dict[str, Any] = {}
    for name, directive in contract.items():
        if given.get(name, []) != []:
            directives[name] = _directive(directive, given[name], found)
        elif directive.required:
            table = f"[[{name}]]" if directive.many else f"[{name}]"
            keys = ", ".join(_required(directive.shape))
            found.mistakes.append(
                f"{found.place('paradigm')}: {paradigm} requires {name}. Add {table}, with {keys}."
            )
    return directives


def _directive(directive: Directive, given: Any, found: Findings) -> Any:
    name, shape = directive.name, directive.shape
    if not directive.many:
        with found.at(name):
            return _plain({_required(shape)[0]: given} if isinstance(given, str) else given, shape)
        return None
    if not isinstance(given, list):
        with found.at(name):
            raise InputError(f"it is a list of tables. Write it as [[{name}]].")
        return []
    entries = []
    for number, each in enumerate(given):
        label = each.get("name", each.get("id")) if isinstance(each, dict) else None
        with found.at(name, number, label):
            if shape is dict and isinstance(each, dict):
                entries += Plan.from_dict({"steps": [{"id": number + 1, **each}]}).to_dict()[
                    "steps"
                ]
            else:
                entries.append(_plain(each, shape))
    return entries


def _required(shape: Any) -> list[str]:
    return [each.name for each in msgspec.structs.fields(shape) if each.required]


def _listed(table: dict[str, Any]) -> dict[str, Any]:
    return {k: [v] if k in _LISTS and isinstance(v, str) else v for k, v in table.items()}


def _plain(table: Any, shape: Any) -> Any:
    if not isinstance(table, dict):
        raise InputError("it is not a table. Write it as one.")
    for key in (key for key in table if key not in shape.__struct_fields__):
        is_directive = any(key == each.name for own in CONTRACTS.values() for each in own)
        fix = "Move it above the first table." * is_directive
        raise InputError(f'unknown key "{key}". {fix or choices(key, shape.__struct_fields__)}')
    for key in (key for key in _required(shape) if key not in table):
        raise InputError(f"it has no {key}. Add {key} = ... to it.")
    return storable(msgspec.to_builtins(_shaped(_listed(table), shape)))


def _shaped(table: dict[str, Any], shape: Any) -> Any:
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).replace("`", "").partition(" - at $.")
        if problem.startswith("Expected str of length"):
            raise InputError(f"{key} is empty. Fill it in, or remove it.") from None
        raise InputError(f"{f'{key}: ' * bool(key)}{problem}. Correct that value.") from None
