"""Reading a topology file, with a message that names the place and the fix for each mistake."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.base.values import storable
from multidraft.formats.validation import convert
from multidraft.topology import spec
from multidraft.topology.consistency import check_topology
from multidraft.topology.given_schemas import names_a_class, read_schema, schema_in_file
from multidraft.topology.spec import INSTANCE_KINDS, Instance, Table, Topology

DEFAULT = Path(__file__).with_name("default.toml")

_TABLES: dict[str, type[Table]] = {
    "task": spec.Task,
    "decide": spec.Decide,
    "operator": spec.Operator,
    "deliver": spec.Deliver,
    "budget": spec.Budget,
    "limits": spec.Limits,
}
_LISTS_OF_TABLES: dict[str, type[Table]] = {
    **INSTANCE_KINDS,
    "server": spec.Server,
    "check": spec.Check,
    "tool": spec.Tool,
    "specialist": spec.Specialist,
}
_SET_BY_THE_LOADER = {"folder", "loaded", "schema_class"}


def load(path: Path) -> Topology:
    """The path `default` names the built-in topology, unless there is such a file."""
    if path == Path("default") and not path.is_file():
        path = DEFAULT
    text = read_text(path)
    try:
        topology = _convert_document(storable(tomllib.loads(text)), path.resolve())
        check_topology(topology)
        return _with_recipes(_with_delivery_plans(topology))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        fix = _fix_for_syntax(str(error), text)
        raise InputError(f"{path} is not valid TOML: {error}. {fix}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_default() -> Topology:
    """./multidraft.toml if there is one, else the built-in topology."""
    local = Path("multidraft.toml")
    return load(local if local.exists() else DEFAULT)


def _fix_for_syntax(error: str, text: str) -> str:
    """Pasted text brings characters that look right, such as a no-break space or a curly quote."""
    if place := re.search(r"at line (\d+), column (\d+)", error):
        line = text.split("\n")[int(place[1]) - 1]
        character = line[int(place[2]) - 1 :][:1]
        if not character.isascii() and not character.isalnum():
            name = unicodedata.name(character, "unusual character").lower()
            return f"There is a {name} there. Type it again as plain ASCII."
    return "Correct it there."


def _convert_document(document: dict[str, Any], path: Path) -> Topology:
    known = set(Topology.__struct_fields__) - _SET_BY_THE_LOADER
    unknown = [key for key in document if key not in known]
    if unknown:
        fix = choices(unknown[0], known)
        raise InputError(f'the topology has the unknown key "{unknown[0]}". {fix}')
    has_servers = "server" in document
    values = {
        key: _convert_value(key, value, path.parent, has_servers) for key, value in document.items()
    }
    values["folder"] = str(path.parent)
    if (named := _named_schema(document.get("task"))) and names_a_class(named, path.parent):
        values["schema_class"] = named
    return convert({"name": _default_name(path), **values}, Topology, "")


def _default_name(path: Path) -> str:
    name = path.parent.name if path.stem == "multidraft" else path.stem
    return name or "default"


def _convert_value(key: str, value: Any, folder: Path, has_servers: bool) -> Any:
    """Tables are converted one by one, so that a message names a table as the file does."""
    if key == "task":
        value = _with_schema_read(value, folder)
    if key in _TABLES:
        if isinstance(value, list):
            raise InputError(f"[[{key}]] is a single table. Write it as [{key}].")
        return convert(value, _TABLES[key], f"[{key}]")
    if key in _LISTS_OF_TABLES:
        if not isinstance(value, list):
            raise InputError(f"[{key}] is a list of tables. Write it as [[{key}]].")
        numbered = enumerate(value, 1)
        return [_convert_entry(key, number, entry, has_servers) for number, entry in numbered]
    if key == "recipes" and isinstance(value, str):
        return [value]
    return value


def _with_schema_read(task: Any, folder: Path) -> Any:
    named = _named_schema(task)
    if named is None:
        return task
    if names_a_class(named, folder):
        return task | {"schema": read_schema(named, folder)}
    return task | {"schema": schema_in_file(folder / named)}


def _named_schema(task: Any) -> str | None:
    """A schema that is given as text is the path of a JSON file, or module:Class."""
    schema = task.get("schema") if isinstance(task, dict) else None
    return schema if isinstance(schema, str) else None


def _convert_entry(key: str, number: int, entry: Any, has_servers: bool) -> Table:
    table = _LISTS_OF_TABLES[key]
    if isinstance(entry, dict):
        entry = _with_implied_keys(_with_options_apart(entry, table, has_servers), table, number)
    return convert(entry, table, f"[[{key}]] number {number}")


def _with_options_apart(
    entry: dict[str, Any], table: type[Table], has_servers: bool
) -> dict[str, Any]:
    """Keys that are not the table's own are options for its function, if it has one."""
    if "options" not in table.__struct_fields__:
        return entry
    own_keys = set(table.__struct_fields__) - {"options"}
    if "recipe" in entry and not _follows_recipes(entry.get("strategy")):
        own_keys.discard("recipe")
    if not has_servers and ":" in str(entry.get("strategy", entry.get("reader"))):
        own_keys.discard("server")  # a job's own function may have an option of that name
    own = {name: value for name, value in entry.items() if name in own_keys}
    options = {name: value for name, value in entry.items() if name not in own_keys}
    if options:
        own["options"] = options
    return own


def _with_implied_keys(entry: dict[str, Any], table: type[Table], number: int) -> dict[str, Any]:
    entry = dict(entry)
    if issubclass(table, Instance):
        entry["id"] = _id_as_text(entry.get("id", number))
    if table is spec.Reader and "shares_with" in entry:
        entry["shares_with"] = _id_as_text(entry["shares_with"])
    if table is spec.Drafter and isinstance(entry.get("sources"), list):
        entry["sources"] = [_id_as_text(source) for source in entry["sources"]]
    if table is spec.Tool and isinstance(entry.get("use"), str):
        entry.setdefault("name", entry["use"].rpartition(":")[2])
    return entry


def _id_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _follows_recipes(strategy: object) -> bool:
    # Imported here for start-up time: most topologies have no recipe.
    from multidraft.topology.recipes.contracts import CONTRACTS

    return isinstance(strategy, str) and strategy in CONTRACTS


def _with_delivery_plans(topology: Topology) -> Topology:
    if topology.deliver is None:
        return topology
    # Imported here for start-up time: most topologies deliver nothing.
    from multidraft.topology.delivery import with_plans_read

    return replace(topology, deliver=with_plans_read(topology.deliver, Path(topology.folder)))


def _with_recipes(topology: Topology) -> Topology:
    if not topology.recipes and not any(drafter.recipe for drafter in topology.reason_plan):
        return topology
    # Imported here for start-up time: most topologies have no recipe.
    from multidraft.topology.recipes.loading import with_recipes

    return with_recipes(topology)
