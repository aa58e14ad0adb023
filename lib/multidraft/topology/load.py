"""Reading a topology file, with a message that names the place and the fix for each mistake."""

import json
import re
import tomllib
import typing
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.base.values import storable
from multidraft.topology import spec
from multidraft.topology.spec import INSTANCE_KINDS, Topology
from multidraft.topology.tools import check_tools

DEFAULT = Path(__file__).with_name("default.toml")
ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
ADDRESS = re.compile(r"(https?://)?([A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?(/[\w./-]*)?")
_COMMANDS = ("command", "mcp", "notify")
_LISTS: dict[str, type[spec.Table]] = {
    **INSTANCE_KINDS,
    "check": spec.Check,
    "tool": spec.Tool,
    "specialist": spec.Specialist,
}
_TABLES: dict[str, type[spec.Table]] = {
    "task": spec.Task,
    "decide": spec.Decide,
    "operator": spec.Operator,
    "budget": spec.Budget,
    "limits": spec.Limits,
}


def load(path: Path) -> Topology:
    if path == Path("default") and not path.is_file():
        path = DEFAULT
    text = read_text(path)
    try:
        return _build(tomllib.loads(text), path.resolve())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it there.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_default() -> Topology:
    """./multidraft.toml if there is one, else the built-in topology."""
    local = Path("multidraft.toml")
    return load(local if local.exists() else DEFAULT)


def _build(document: dict[str, Any], path: Path) -> Topology:
    document = storable(document)
    _refuse_unknown(document, set(Topology.__struct_fields__) - {"folder", "loaded"}, "")
    for key, table in _TABLES.items():
        if isinstance(document.get(key), dict):
            _refuse_unknown(document[key], set(table.__struct_fields__), f" in [{key}]")
    for key, table in _LISTS.items():
        if isinstance(document.get(key), dict):
            raise InputError(f"[{key}] is a list of tables. Write it as [[{key}]].")
        if isinstance(document.get(key), list):
            document[key] = [_entry(item, table, key, n) for n, item in enumerate(document[key], 1)]
    if isinstance(task := document.get("task"), dict) and isinstance(task.get("schema"), str):
        task["schema"] = _schema_file(path.parent / task["schema"])
    if isinstance(document.get("recipes"), str):
        document["recipes"] = [document["recipes"]]
    name = path.parent.name if path.stem == "multidraft" else path.stem
    try:
        topology = msgspec.convert(
            {"name": name or "default", **document, "folder": str(path.parent)}, Topology
        )
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        place = place.rstrip("`")
        raise InputError(f"{_place(place)}: {problem}. {_fix(place, problem)}") from None
    _check_instances(topology)
    _check_task(topology.task)
    check_tools(topology)
    if topology.recipes or any(each.recipe for each in topology.reason_plan):
        from multidraft.topology.recipes.loading import with_recipes

        return with_recipes(topology)
    return topology


def _fix(place: str, problem: str) -> str:
    table, _, key = re.sub(r"\[\d+\]", "", place).partition(".")
    shape = (_LISTS | _TABLES).get(table)
    kind = typing.get_type_hints(shape).get(key) if shape else None
    allowed = [v for each in (kind, *typing.get_args(kind)) for v in typing.get_args(each)]
    if "enum" in problem:
        return choices("", [value for value in allowed if isinstance(value, str)])
    if "`array" in problem and problem.endswith("got `str`"):
        return (
            'Write it as a list, such as ["ls", "-l"].'
            if key in _COMMANDS
            else "Write it as a list."
        )
    return "Correct that value."


def _place(path: str) -> str:
    return re.sub(r"^(\w+)\[(\d+)\]\.?", lambda m: f"[[{m[1]}]] number {int(m[2]) + 1}, ", path)


def _refuse_unknown(table: dict[str, Any], known: set[str], where: str) -> None:
    for key in table:
        if key not in known:
            raise InputError(f'unknown key "{key}"{where}. {choices(key, known)}')


def _entry(item: Any, table: type[spec.Table], key: str, number: int) -> Any:
    """One [[table]]. Keys that are not its own are options for its reader, strategy or check."""
    if not isinstance(item, dict):
        return item
    own = set(table.__struct_fields__) - {"options"}
    if item.get("strategy") not in spec.PARADIGMS:
        own.discard("recipe")  # for any other strategy it is an option like the rest
    entry = {name: value for name, value in item.items() if name in own}
    if "options" not in table.__struct_fields__:
        _refuse_unknown(item, own, f" in [[{key}]]")
    elif options := {name: value for name, value in item.items() if name not in own}:
        entry["options"] = options
    if table is spec.Tool and isinstance(entry.get("use"), str):
        entry.setdefault("name", entry["use"].rpartition(":")[2])
    if "id" in own:
        entry["id"] = _id(entry.get("id", number))
    if isinstance(entry.get("sources"), list):
        entry["sources"] = [_id(source) for source in entry["sources"]]
    return entry


def _id(value: object) -> object:
    return str(value) if type(value) is int else value


def _schema_file(path: Path) -> Any:
    try:
        return storable(json.loads(read_text(path)))
    except ValueError as error:
        raise InputError(f"the schema {path} is not JSON: {error}. Correct it there.") from None


def check_id(instance_id: str) -> str:
    if not ID.fullmatch(instance_id):
        raise InputError(
            f'"{instance_id}" cannot be an id. Use up to 40 letters, digits, "_" and "-".'
        )
    return instance_id


def _check_instances(topology: Topology) -> None:
    for kind in ("perception", "reason_plan", "action"):
        only_runs_plans = kind == "reason_plan" and topology.tool
        if not getattr(topology, kind) and not only_runs_plans:
            raise InputError(f"there is no {kind} instance. Add the table [[{kind}]].")
    names: set[str] = set()
    for instance in topology.instances:
        check_id(instance.id)
        if instance.ollama_host and not ADDRESS.fullmatch(instance.ollama_host):
            raise InputError(
                f'the ollama_host of {instance.name} is no address. Write it like "gpu:11434". '
                "One with a password belongs in OLLAMA_HOST, since a topology goes on record."
            )
        if instance.name.lower() in names:
            raise InputError(f"there are two instances named {instance.name}. Change one's id.")
        names.add(instance.name.lower())
    readers = [reader.id for reader in topology.perception]
    for drafter in topology.reason_plan:
        if drafter.sources == ():
            raise InputError(f"{drafter.name} has no sources. Name one, or remove the key.")
        for source in drafter.sources or ():
            if source not in readers:
                raise InputError(
                    f'{drafter.name} has the unknown source "{source}". '
                    f"Use the id of a [[perception]]: {', '.join(readers)}."
                )


def _check_task(task: spec.Task) -> None:
    if task.schema is None:
        return
    from multidraft.formats.schemas import check_schema, violation

    check_schema(task.schema, "[task] schema")
    for number, example in enumerate(task.examples, 1):
        if problem := violation(example.answer, task.schema):
            raise InputError(
                f"[task] example {number} does not fit the schema: {problem}. Correct its answer."
            )
