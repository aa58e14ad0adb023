"""The process in which one call of a Python tool runs. It imports little, to start quickly."""

import inspect
import json
import logging
import os
import sys
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import Error, describe
from multidraft.base.modules import load_module
from multidraft.base.values import bounded, storable
from multidraft.formats.extension_api import Answer
from multidraft.formats.validation import convert
from multidraft.tools.workspace import Workspace

OFFERED = ("idempotency_key", "workspace")  # a function that has such a parameter is given it
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FunctionCall:
    """What the process is handed on standard input."""

    target: str  # module:function
    folder: str  # the topology's, where the module may be
    args: dict[str, Any]
    options: dict[str, Any]
    destinations: dict[str, str]  # where each path argument led when it was allowed
    key: str
    output_bytes: int
    writing: bool
    reading_back: bool


def call_function(function: Callable[..., Any], call: FunctionCall, workspace: Workspace) -> Any:
    """What the function returns, in a form that the log can hold."""
    value = function(**_arguments(function, call, workspace))
    if inspect.iscoroutine(value):
        import asyncio  # slow to import

        value = asyncio.run(value)
    if not call.reading_back:
        return _as_result(value, call, workspace)
    if isinstance(value, Answer):
        return {"happened": True, "result": _as_result(value.value, call, workspace)}
    if value is None or isinstance(value, bool):
        return {"happened": value}
    raise Error(f"it returned a {type(value).__name__}, not True, False, None or Answer")


def decode_path(kind: type, value: Any) -> Path:
    if kind is not Path or not isinstance(value, str):
        raise TypeError(f"Expected `{kind.__name__}`")
    return Path(value)


def _arguments(
    function: Callable[..., Any], call: FunctionCall, workspace: Workspace
) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    hints = _type_hints(function)
    default_paths = {
        name: str(parameter.default)
        for name, parameter in parameters.items()
        if isinstance(parameter.default, Path) and name not in (*OFFERED, *call.options)
    }
    confined = partial(_confined_path, call, workspace)
    arguments = {}
    for name, value in (default_paths | call.args).items():
        arguments[name] = convert(value, hints.get(name, Any), name, dec_hook=confined)
    for name, value in call.options.items():
        arguments[name] = convert(value, hints.get(name, Any), name, dec_hook=decode_path)
    if "idempotency_key" in parameters:
        arguments["idempotency_key"] = call.key
    if "workspace" in parameters:
        wants_the_object = hints.get("workspace") is Workspace
        arguments["workspace"] = workspace if wants_the_object else workspace.root

    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return arguments
    # A `read_back` or a `simulate` may take only some of its tool's arguments.
    return {name: value for name, value in arguments.items() if name in parameters}


def _type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function)
    except (NameError, TypeError):
        return {}


def _confined_path(call: FunctionCall, workspace: Workspace, kind: type, value: Any) -> Path:
    real = workspace.confine(decode_path(kind, value), call.writing)
    if value not in call.destinations:
        return real
    workspace.refuse_if_moved({value: call.destinations[value]})
    return Path(call.destinations[value])


def _as_result(value: Any, call: FunctionCall, workspace: Workspace) -> Any:
    def as_string(other: Any) -> str:
        if isinstance(other, Path) and other.is_relative_to(workspace.root):
            return workspace.name(other)
        return str(other)

    try:
        result = storable(msgspec.to_builtins(value, enc_hook=as_string, str_keys=True))
    except (Error, TypeError, ValueError, RecursionError):  # it did run, so this is no failure
        result = ascii(value)
    return bounded(result, call.output_bytes)


def _reply(call: FunctionCall, workspace: Workspace) -> dict[str, Any]:
    module, _, name = call.target.partition(":")
    try:
        function = getattr(load_module(module, Path(call.folder)), name)
        return {"result": call_function(function, call, workspace)}
    except (Exception, SystemExit) as error:
        if not isinstance(error, Error | OSError):
            logger.exception("%s raised", call.target)
        return {"error": describe(error).replace(f"{workspace.root}/", "")}


def main() -> None:
    call = FunctionCall(**json.load(sys.stdin))
    with os.fdopen(os.dup(1), "w") as channel:
        os.dup2(2, 1)  # what the function prints is not its result
        json.dump(_reply(call, Workspace.current()), channel)


if __name__ == "__main__":
    main()
