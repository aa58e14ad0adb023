"""A declared command line as a tool. There is no shell, so an argument's value stays text."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from multidraft.base.errors import Error, InputError
from multidraft.base.values import as_text, bounded, storable
from multidraft.formats.schemas import Schema, check_schema
from multidraft.tools.invocation import Exit, Invocation, execute
from multidraft.topology import spec

KEY = "idempotency_key"
_HOLE = re.compile(r"\{\{|\}\}|\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SHELLS = re.compile(r"(ba|da|z|k|fi)?sh|python[0-9.]*|perl|ruby|node")


def holes(parts: Sequence[str]) -> list[str]:
    found = (hole[1] for part in parts for hole in _HOLE.finditer(part))
    return [name for name in dict.fromkeys(found) if name and name != KEY]


def program(command: Sequence[str], folder: str) -> str:
    """A name is found on PATH, and a path from the topology's folder."""
    name = command[0]
    if not (found := shutil.which(os.path.join(folder, name) if "/" in name else name)):
        raise InputError(f'there is no program "{name}". Install it, or give its path.')
    return os.path.abspath(found)


def code_in(command: Sequence[str]) -> list[str]:
    """The files that a command line runs: its program, and an interpreter's script."""
    script = command[1:2] if _SHELLS.fullmatch(Path(str(command[0])).name) else ()
    return [*(name for name in command[:1] if "/" in str(name)), *map(str, script)]


def check(command: Sequence[str], folder: str) -> None:
    if holes(command[:1]):
        raise InputError("its program is a placeholder. Name the program in the topology.")
    program(command, folder)
    for at, part in enumerate(command):
        flags = (
            enumerate(command[at + 1 : -1], at + 2) if _SHELLS.fullmatch(Path(part).name) else ()
        )
        for script, flag in flags:
            if not flag.startswith("-"):
                break
            if re.fullmatch(r"-[a-zA-Z]*[ce]", flag) and holes([command[script]]):
                raise InputError(
                    f"{{{holes([command[script]])[0]}}} is inside a script, where its value would "
                    "run as code. Pass it as an argument after the script, or write {{ for a brace."
                )


def schema_of(table: spec.Tool) -> Schema:
    assert table.command
    names = holes([*table.command, table.stdin or ""])
    for name in table.args.keys() - set(names):
        raise InputError(f'the argument "{name}" is not used. Put {{{name}}} in the command.')
    parts = {name: {"type": "string", **table.args.get(name, {})} for name in names}
    required = [name for name in names if "default" not in parts[name]]
    schema = {"type": "object", "properties": parts, "required": required}
    check_schema(schema, "its args")
    return schema | {"additionalProperties": False}


def objections(table: spec.Tool, args: dict[str, Any]) -> Iterator[str]:
    """A value that a program would take for an option, unless its schema says what it may be."""
    assert table.command
    exposed = table.command[: (*table.command, "--").index("--")]
    for name in holes(table.command):
        part, given = table.args.get(name, {}), args.get(name)
        narrowed = part.get("items", part).keys() & {"pattern", "enum", "const"}
        leads = not narrowed and any(each.startswith(f"{{{name}}}") for each in exposed)
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, str) and "\0" in value:
                yield f"$.{name} holds a NUL character, which no argument can"
            elif isinstance(value, str) and value.startswith("-") and leads:
                yield (
                    f'$.{name} starts with "-", so it could pass for an option '
                    f'(put "--" before {{{name}}} in the command, or give it a pattern)'
                )


def _filled(part: str, values: dict[str, Any]) -> str:
    return _HOLE.sub(lambda hole: as_text(values[hole[1]]) if hole[1] else hole[0][0], part)


def start(command: Sequence[str], table: spec.Tool, folder: str, call: Invocation) -> Exit:
    defaults = {name: part["default"] for name, part in table.args.items() if "default" in part}
    values = defaults | call.args | {KEY: call.key}
    words = [program(command, folder)]
    for part in command[1:]:
        alone = _HOLE.fullmatch(part)
        many = values.get(alone[1]) if alone else None
        words += map(as_text, many) if isinstance(many, list) else [_filled(part, values)]
    return execute(words, _filled(table.stdin or "", values).encode(), call, table.env, call.most)


def run(command: Sequence[str], table: spec.Tool, folder: str, call: Invocation) -> Any:
    ended = start(command, table, folder, call)
    if ended.code:
        raise Error(f"it exited with {ended.code}{ended.last_words}")
    text = bounded(ended.output.decode(errors="replace"), call.most, ended.cut).removesuffix("\n")
    try:
        return storable(json.loads(text)) if table.output == "json" else text
    except (ValueError, RecursionError, InputError) as error:
        raise Error(f"it exited with 0, but its output is not JSON: {error}") from None


def read_back(command: Sequence[str], table: spec.Tool, folder: str, call: Invocation) -> Any:
    """As grep and test have it: 0 is yes, 1 is no, and anything else is trouble."""
    ended = start(command, table, folder, call)
    if ended.code > 1:
        raise Error(f"it exited with {ended.code}{ended.last_words}")
    return {"happened": ended.code == 0}
