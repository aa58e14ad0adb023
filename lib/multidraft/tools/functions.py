"""A Python function as a tool: its schema comes from its signature, and each call is a process."""

import inspect
import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import Error, InputError, choices
from multidraft.base.values import storable
from multidraft.formats.schemas import Schema
from multidraft.tools.host import OFFERED, decode
from multidraft.tools.invocation import Invocation, Unknown, execute
from multidraft.topology import spec
from multidraft.topology.extensions import annotation, find, registered


def _path_schema(kind: type) -> Schema:
    if kind is not Path:
        raise NotImplementedError
    return {"type": "string", "format": "path"}


def _default(parameter: inspect.Parameter) -> Schema:
    value = str(parameter.default) if isinstance(parameter.default, Path) else parameter.default
    try:
        return {"default": storable(value)}
    except InputError:  # it has none, or none that JSON can hold
        return {}


class Function:
    def __init__(self, use: str, table: spec.Tool, folder: str) -> None:
        self._table, self._folder = table, folder
        self.function = find("tool", use, Path(folder))
        self._target = use if ":" in use else registered("tool")[use].value
        self._signature = inspect.signature(self.function).parameters
        self.description = " ".join((inspect.getdoc(self.function) or "").split("\n\n")[0].split())

    def schema(self) -> Schema:
        """The arguments that a call may give: all but those that the topology or we fill in."""
        options, every = self._table.options, self._signature.values()
        if any(p.kind is p.POSITIONAL_ONLY for p in every):
            raise InputError("it has a positional-only parameter. Let each be given by name.")
        named = {p.name: p for p in every if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
        takes_any = any(p.kind is p.VAR_KEYWORD for p in every)
        for name in options.keys() - named.keys():
            known = choices(name, named, spec.Tool.__struct_fields__)
            raise InputError(f'it has no option "{name}". {known}')
        try:
            for name, value in options.items():
                msgspec.convert(value, annotation(self.function, name), dec_hook=decode)
            free = [p for p in named.values() if p.name not in (*options, *OFFERED)]
            kinds = [annotation(self.function, p.name) for p in free]
            parts, shared = msgspec.json.schema_components(
                kinds, schema_hook=_path_schema, ref_template="#/$defs/{name}"
            )
        except msgspec.ValidationError as error:
            raise InputError(f'option "{name}": {error}. Correct it.') from None
        except TypeError as error:
            raise InputError(f"{str(error).split('. ')[0]}. Use JSON's types, or Path.") from None
        return {
            "type": "object",
            "properties": {p.name: part | _default(p) for p, part in zip(free, parts, strict=True)},
            "required": [p.name for p in free if p.default is p.empty],
            "additionalProperties": takes_any,
            **({"$defs": shared} if shared else {}),
        }

    def needs(self) -> set[str]:
        every = self._signature.values()
        plain = (p for p in every if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        return {p.name for p in plain if p.default is p.empty} - {*OFFERED, *self._table.options}

    def run(self, call: Invocation, effect: bool = False, reading_back: bool = False) -> Any:
        order: dict[str, Any] = {"target": self._target, "folder": self._folder, "args": call.args}
        order |= {"options": self._table.options, "effect": effect, "reading_back": reading_back}
        order["destinations"] = call.destinations
        command = [sys.executable, "-P", "-m", "multidraft.tools.host"]
        # Room for JSON's escapes: the host has bounded the result itself.
        ended = execute(
            command, json.dumps(order).encode(), call, self._table.env, 8 * call.most + 10**4
        )
        sys.stderr.write(ended.errors)  # into the instance's output file, for the tool's author
        try:
            told = json.loads(ended.output)
        except ValueError:
            raise Unknown(f"its process exited with {ended.code}{ended.last_words}") from None
        if "error" in told:
            raise Error(told["error"])
        return told["result"]
