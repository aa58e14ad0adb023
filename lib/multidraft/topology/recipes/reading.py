"""Reading a recipe file, and holding its shape to its paradigm's contract."""

import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.base.values import storable
from multidraft.formats.plan.shape import ID, Plan, Step
from multidraft.formats.validation import convert
from multidraft.topology.recipes.contracts import CONTRACTS, Directive
from multidraft.topology.recipes.findings import Findings, Location
from multidraft.topology.spec import Recipe

Table = dict[str, Any]

_HEAD_KEYS = set(Recipe.__struct_fields__) - {"file", "directives"}
_LISTS_OF_TEXTS = (
    "family",
    "keywords",
    "tools",
    "read",
    "when",
    "add",
    "remove",
    "subtasks",
    "order",
)
_RECIPE_TABLE = re.compile(r"(?m)^\s*(paradigm\s*=|\[\[?(source|method|plan|step|goal|critic)\])")
_RECIPE_KEY = re.compile(r"(?m)^\s*(paradi\w*|keywords|family|goal|plan)\s*=")


def is_recipe(path: Path) -> bool:
    """Whether a TOML file, even a broken one, is meant as a recipe and not as a topology."""
    text = read_text(path)
    above_the_tables = re.split(r"(?m)^\s*\[", text)[0]
    return bool(_RECIPE_TABLE.search(text) or _RECIPE_KEY.search(above_the_tables))


def read(findings: Findings) -> Recipe | None:
    """The recipe in the findings' text. None if its shape is wrong, and then they say how."""
    try:
        document = storable(tomllib.loads(findings.text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        findings.mistakes.append(f"{findings.path} is not valid TOML: {error}. Correct it there.")
        return None
    except InputError as error:
        findings.mistakes.append(f"{findings.path}: {error}")
        return None
    head = {key: value for key, value in document.items() if key in _HEAD_KEYS}
    rest = {key: value for key, value in document.items() if key not in _HEAD_KEYS}
    recipe = _read_head(head, findings)
    if recipe is None:
        return None
    directives = _read_directives(recipe.paradigm, rest, findings)
    if findings.mistakes:
        return None
    return msgspec.structs.replace(recipe, directives=directives)


def _read_head(head: Table, findings: Findings) -> Recipe | None:
    """A recipe with no directives yet. Each key is tried alone, so that its mistake has a line."""
    with findings.at(Location("paradigm")):
        _require_paradigm(head.get("paradigm"))
    path = findings.path
    required = {"name": path.stem, "paradigm": "any", "file": str(path)}
    for key, value in head.items():
        if key != "paradigm":
            with findings.at(Location(key)):
                _converted(required | {key: value}, Recipe)
    if findings.mistakes:
        return None
    recipe: Recipe = _converted(required | head, Recipe)
    if not ID.fullmatch(recipe.name):
        mistake = f'"{recipe.name}" cannot name a recipe. Use letters, digits, _ and -.'
        findings.mistakes.append(f"{path}: {mistake}")
        return None
    return recipe


def _require_paradigm(paradigm: object) -> None:
    if not paradigm:
        raise InputError(f"there is no paradigm. {choices('', CONTRACTS)}")
    if str(paradigm) not in CONTRACTS:
        raise InputError(f'unknown paradigm "{paradigm}". {choices(str(paradigm), CONTRACTS)}')


def _read_directives(paradigm: str, given: Table, findings: Findings) -> Table:
    contract = {directive.name: directive for directive in CONTRACTS[paradigm]}
    for name in given:
        if name not in contract:
            fix = choices(name, contract, _HEAD_KEYS)
            findings.add_mistake(Location(name), f"{paradigm} has no such directive. {fix}")
    _check_order(list(contract), given, findings)
    directives = {}
    for name, directive in contract.items():
        if given.get(name, []) != []:
            directives[name] = _read_directive(directive, given[name], findings)
        elif directive.required:
            fix = f"Add {directive.header}, with {', '.join(directive.required_keys)}."
            findings.add_mistake(Location("paradigm"), f"{paradigm} requires {name}. {fix}")
    return directives


def _check_order(order: list[str], given: Table, findings: Findings) -> None:
    # TOML puts plain keys ahead of all tables, so only the tables can be held to the order.
    tables = [name for name in given if name in order and not isinstance(given[name], str)]
    for name, due in zip(tables, sorted(tables, key=order.index), strict=True):
        if name != due:
            mistake = f"the order is {', '.join(order)}. Move it below {due}."
            findings.add_mistake(Location(name), mistake)
            return


def _read_directive(directive: Directive, given: Any, findings: Findings) -> Any:
    if directive.many:
        return _read_list(directive, given, findings)
    if isinstance(given, str):  # short for a table with only its required key
        given = {directive.required_keys[0]: given}
    with findings.at(Location(directive.name)):
        return _read_table(given, directive.shape)
    return None


def _read_list(directive: Directive, given: Any, findings: Findings) -> list[Table]:
    if not isinstance(given, list):
        mistake = f"it is a list of tables. Write it as {directive.header}."
        findings.add_mistake(Location(directive.name), mistake)
        return []
    tables = []
    for position, table in enumerate(given):
        name = table.get("name", table.get("id")) if isinstance(table, dict) else None
        with findings.at(Location(directive.name, position, name)):
            if directive.shape is Step and isinstance(table, dict):
                tables.append(_read_step({"id": position + 1} | table))
            else:
                tables.append(_read_table(table, directive.shape))
    return tables


def _read_step(table: Table) -> Table:
    step: Table = Plan.from_dict({"steps": [table]}).to_dict()["steps"][0]
    return step


def _read_table(table: Any, shape: type[msgspec.Struct]) -> Table:
    if not isinstance(table, dict):
        raise InputError("it is not a table. Write it as one.")
    # A key that is written below a table belongs to that table, which is easily overlooked.
    stray = [key for key in table if key not in shape.__struct_fields__ and _is_directive(key)]
    if stray:
        raise InputError(f'unknown key "{stray[0]}". Move it above the first table.')
    plain: Table = storable(msgspec.to_builtins(_converted(table, shape)))
    return plain


def _is_directive(name: str) -> bool:
    for contract in CONTRACTS.values():
        if any(directive.name == name for directive in contract):
            return True
    return False


def _converted(table: Table, shape: type[msgspec.Struct]) -> Any:
    """The table as a `shape`. One text may stand for a list of one."""
    with_lists = dict(table)
    for key in _LISTS_OF_TEXTS:
        if isinstance(table.get(key), str):
            with_lists[key] = [table[key]]
    return convert(with_lists, shape, "")
