"""The process in which one call of a Python tool runs. It imports little, to start quickly."""

import inspect
import json
import os
import sys
import traceback
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import Error, describe
from multidraft.base.modules import load_module
from multidraft.base.values import bounded, storable
from multidraft.formats.extension_api import Answer
from multidraft.tools.workspace import Workspace

OFFERED = ("idempotency_key", "workspace")


def decode(kind: type, value: Any) -> Any:
    if kind is not Path or not isinstance(value, str):
        raise TypeError(f"Expected `{kind.__name__}`")
    return Path(value)


def _arguments(function: Callable[..., Any], order: dict[str, Any]) -> dict[str, Any]:
    space, parameters = Workspace.current(), inspect.signature(function).parameters
    try:
        hints = typing.get_type_hints(function)
    except (NameError, TypeError):
        hints = {}

    def confined(kind: type, value: Any) -> Path:
        real = space.confine(decode(kind, value), order["effect"])
        if real != Path(order["destinations"].get(value, real)):
            raise Error(f'"{value}" no longer leads where it did when it was allowed')
        return real

    paths = {k: str(p.default) for k, p in parameters.items() if isinstance(p.default, Path)}
    paths = {k: v for k, v in paths.items() if k not in (*OFFERED, *order["options"])}
    given = {
        name: msgspec.convert(value, hints.get(name, Any), dec_hook=hook)
        for table, hook in ((paths | order["args"], confined), (order["options"], decode))
        for name, value in table.items()
    }
    offered = (
        os.environ["MULTIDRAFT_IDEMPOTENCY_KEY"],
        space if hints.get("workspace") is Workspace else space.root,
    )
    given |= {k: v for k, v in zip(OFFERED, offered, strict=True) if k in parameters}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return {name: value for name, value in given.items() if takes_any or name in parameters}


def _plain(value: Any) -> Any:
    def encode(other: Any) -> str:
        space = Workspace.current()
        inside = isinstance(other, Path) and other.is_relative_to(space.root)
        return space.name(other) if inside else str(other)

    try:
        plain = storable(msgspec.to_builtins(value, enc_hook=encode, str_keys=True))
    except (Error, TypeError, ValueError, RecursionError):  # it did run, so this is no failure
        plain = ascii(value)
    return bounded(plain, int(os.environ["MULTIDRAFT_OUTPUT_BYTES"]))


def _result(order: dict[str, Any]) -> Any:
    module, _, name = order["target"].partition(":")
    function = getattr(load_module(module, Path(order["folder"])), name)
    value = function(**_arguments(function, order))
    if inspect.iscoroutine(value):
        import asyncio

        value = asyncio.run(value)
    if not order["reading_back"]:
        return _plain(value)
    if isinstance(value, Answer):
        return {"happened": True, "result": _plain(value.value)}
    if value is None or isinstance(value, bool):
        return {"happened": value}
    raise Error(f"it returned a {type(value).__name__}, not True, False, None or Answer")


def main() -> None:
    order, channel = json.load(sys.stdin), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what the function prints is not its result
    try:
        told = {"result": _result(order)}
    except (Exception, SystemExit) as error:
        if not isinstance(error, Error | OSError):
            traceback.print_exception(error)
        told = {"error": describe(error).replace(f"{Workspace.current().root}/", "")}
    with channel:
        json.dump(told, channel)


if __name__ == "__main__":
    main()
