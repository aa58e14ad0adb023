"""Finding readers, strategies, checks, tools and kinds, by short name or as `module:function`."""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import InputError, choices, describe
from multidraft.base.modules import load_module
from multidraft.formats.traits import traits_of
from multidraft.topology import Check, Drafter, Reader

Function = Callable[..., Any]
_GROUPS = {
    "reader": "readers",
    "strategy": "strategies",
    "check": "checks",
    "tool": "tools",
    "kind": "kinds",
}
_OWN_KEYS = {
    role: set(table.__struct_fields__) - {"options"}
    for role, table in (("reader", Reader), ("strategy", Drafter), ("check", Check))
}
_ARGUMENTS = {
    "reader": ("request", "context"),
    "strategy": ("percept", "context"),
    "check": ("answer", "request"),
    "key": ("answer",),
}


_installed = functools.cache(entry_points)  # each call reads every package's metadata


@functools.cache
def registered(role: str) -> dict[str, EntryPoint]:
    points = _installed().select(group=f"multidraft.{_GROUPS[role]}") if role in _GROUPS else ()
    return {point.name: point for point in points}


def bind(
    role: str, use: str, folder: str, options: Mapping[str, Any], offered: Mapping[str, Any] = {}
) -> Function:
    """The function that `use` names, with its options checked against its signature and bound.

    Each of `offered` is passed only to a function that has a parameter of that name.
    """
    function = find(role, use, Path(folder))
    if inspect.iscoroutinefunction(function):
        raise InputError(f'{role} "{use}" is async. Make it a plain function.')
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    given = _ARGUMENTS[role]
    named = {
        p.name
        for n, p in enumerate(parameters)
        if p.kind is p.KEYWORD_ONLY or (p.kind is p.POSITIONAL_OR_KEYWORD and n >= len(given))
    }
    keywords = {name: value for name, value in offered.items() if name in named}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    for name, value in options.items():
        if name not in named - set(offered) and not takes_any:
            known = choices(name, named - set(offered), _OWN_KEYS.get(role, ()))
            raise InputError(f'{role} "{use}" has no option "{name}". {known}')
        try:
            keywords[name] = msgspec.convert(value, annotation(function, name))
        except (msgspec.ValidationError, TypeError) as error:
            words = [w for w in typing.get_args(annotation(function, name)) if isinstance(w, str)]
            fix = choices(str(value), words) if words else "Correct it."
            raise InputError(f'option "{name}" of {role} "{use}": {error}. {fix}') from None
    try:
        signature.bind(*given, **keywords)
    except TypeError as error:
        raise InputError(
            f'{role} "{use}" cannot be called: {error}. '
            f"It must take ({', '.join(given)}), and the topology must give any other argument."
        ) from None
    if validate := traits_of(function).validate:
        try:
            validate(**keywords)
        except InputError as error:
            raise InputError(f'{role} "{use}": {error}') from None
    return functools.partial(function, **keywords)


def annotation(function: Function, name: str) -> Any:
    try:
        return typing.get_type_hints(function, include_extras=True).get(name, Any)
    except (NameError, TypeError):
        return Any


def find(role: str, use: str, folder: Path) -> Function:
    module, colon, name = use.partition(":")
    if not colon and use not in registered(role):
        known = choices(use, [*registered(role), "module:function"])
        raise InputError(f'unknown {role} "{use}". {known}')
    try:
        found = (
            getattr(load_module(module, folder), name, None)
            if colon
            else registered(role)[use].load()
        )
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise InputError(
                f'{role} "{use}": there is no module "{module}". Put {module}.py in {folder}.'
            ) from None
        raise InputError(
            f'{role} "{use}" failed on import: {describe(error)}. Correct that module.'
        ) from None
    if not callable(found):
        raise InputError(f'{role} "{use}": {module} has no function "{name}". Check the name.')
    function: Function = found
    return function
