"""A Python function as a tool. Its schema comes from its signature."""

import inspect
import json
import logging
import sys
from collections.abc import Mapping
from dataclasses import asdict
from inspect import Parameter
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import Error, InputError, choices
from multidraft.base.values import storable
from multidraft.formats.schemas import Schema
from multidraft.formats.traits import traits_of
from multidraft.formats.validation import convert
from multidraft.tools import host
from multidraft.tools.invocation import Invocation, Unknown, execute
from multidraft.topology import spec
from multidraft.topology.extensions import annotation, find, registered

logger = logging.getLogger(__name__)


class Function:
    def __init__(self, use: str, table: spec.Tool, folder: str) -> None:
        self._function = find("tool", use, Path(folder))
        self._table = table
        self._folder = folder
        installed = registered("tool").get(use)
        self._target = installed.value if installed else use
        self._parameters = inspect.signature(self._function).parameters.values()
        self.traits = traits_of(self._function)

    @property
    def description(self) -> str:
        """The first paragraph of its docstring."""
        first_paragraph, _, _ = (inspect.getdoc(self._function) or "").partition("\n\n")
        return " ".join(first_paragraph.split())

    def schema(self) -> Schema:
        """The arguments that a call may give: all but those that the topology or we fill in."""
        kinds = {parameter.kind for parameter in self._parameters}
        if Parameter.POSITIONAL_ONLY in kinds:
            raise InputError("it has a positional-only parameter. Let each be given by name.")
        open_parameters = self._open_parameters()
        try:
            self._check_options()
            parts, definitions = msgspec.json.schema_components(
                [annotation(self._function, name) for name in open_parameters],
                schema_hook=_path_schema,
                ref_template="#/$defs/{name}",
            )
        except TypeError as error:
            cause, _, _ = str(error).partition(". ")
            raise InputError(f"{cause}. Use JSON's types, or Path.") from None
        properties = {
            parameter.name: part | _default_of(parameter)
            for parameter, part in zip(open_parameters.values(), parts, strict=True)
        }
        schema = {
            "type": "object",
            "properties": properties,
            "required": _without_default(open_parameters),
            "additionalProperties": Parameter.VAR_KEYWORD in kinds,
        }
        if definitions:
            schema["$defs"] = definitions
        return schema

    def returns(self) -> Schema:
        """The schema of its result, as far as its annotation tells."""
        try:
            shape = annotation(self._function, "return")
            return msgspec.json.schema(shape, schema_hook=_path_schema)
        except TypeError:
            return {}

    def needs(self) -> set[str]:
        """The arguments that every call must give."""
        return set(_without_default(self._open_parameters()))

    def run(self, call: Invocation, writing: bool = False) -> Any:
        return self._call(call, writing, reading_back=False)

    def read_back(self, call: Invocation) -> Any:
        return self._call(call, writing=False, reading_back=True)

    def _named_parameters(self) -> dict[str, Parameter]:
        variadic = (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)
        return {
            parameter.name: parameter
            for parameter in self._parameters
            if parameter.kind not in variadic
        }

    def _open_parameters(self) -> dict[str, Parameter]:
        filled_in = {*self._table.options, *host.OFFERED}
        named = self._named_parameters()
        return {name: parameter for name, parameter in named.items() if name not in filled_in}

    def _check_options(self) -> None:
        named = self._named_parameters()
        for name, value in self._table.options.items():
            if name not in named:
                fix = choices(name, named, also=spec.Tool.__struct_fields__)
                raise InputError(f'it has no option "{name}". {fix}')
            shape = annotation(self._function, name)
            convert(value, shape, f'option "{name}"', dec_hook=host.decode_path)

    def _call(self, call: Invocation, writing: bool, reading_back: bool) -> Any:
        function_call = host.FunctionCall(
            target=self._target,
            folder=self._folder,
            args=call.args,
            options=self._table.options,
            destinations=dict(call.destinations),
            key=call.key,
            output_bytes=call.output_bytes,
            writing=writing,
            reading_back=reading_back,
        )
        if self.traits.pure:
            return host.call_function(self._function, function_call, call.workspace)
        return self._call_in_a_process(function_call, call)

    def _call_in_a_process(self, function_call: host.FunctionCall, call: Invocation) -> Any:
        command = [sys.executable, "-P", "-m", host.__name__]
        stdin = json.dumps(asdict(function_call)).encode()
        room = 8 * call.output_bytes + 10_000  # for JSON's escapes: the host bounds the result
        ended = execute(command, stdin, call, self._table.env, room)
        if ended.errors:
            logger.warning("%s printed:\n%s", self._table.name, ended.errors.rstrip())
        try:
            reply = json.loads(ended.output)
        except ValueError:
            raise Unknown(f"its process exited with {ended.code}{ended.last_words}") from None
        if "error" in reply:
            raise Error(reply["error"])
        return reply["result"]


def _without_default(parameters: Mapping[str, Parameter]) -> list[str]:
    return [name for name, parameter in parameters.items() if parameter.default is Parameter.empty]


def _path_schema(kind: type) -> Schema:
    if kind is not Path:
        raise NotImplementedError
    return {"type": "string", "format": "path"}


def _default_of(parameter: Parameter) -> Schema:
    default = parameter.default
    try:
        return {"default": storable(str(default) if isinstance(default, Path) else default)}
    except InputError:  # it has none, or none that JSON can hold
        return {}
