"""Finding readers, strategies, checks, tools and kinds, by short name or as `module:function`."""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from multidraft.base.errors import InputError, choices, describe
from multidraft.base.modules import load_module
from multidraft.formats.traits import Traits, traits_of
from multidraft.formats.validation import convert
from multidraft.topology.spec import Check, Drafter, Reader, Table

Function = Callable[..., Any]


@dataclass(frozen=True)
class _Role:
    group: str | None = None  # of the entry points that give its short names
    arguments: tuple[str, ...] = ()  # what its functions are called with, before their options
    table: type[Table] = Table  # where its options are written


_ROLES = {
    "reader": _Role("multidraft.readers", ("request", "context"), Reader),
    "strategy": _Role("multidraft.strategies", ("percept", "context"), Drafter),
    "check": _Role("multidraft.checks", ("answer", "request"), Check),
    "key": _Role(arguments=("answer",)),
    "tool": _Role("multidraft.tools"),
    "kind": _Role("multidraft.kinds"),
}

_installed = functools.cache(entry_points)  # each call reads every package's metadata


@functools.cache
def registered(role: str) -> dict[str, EntryPoint]:
    """The short names that installed packages, this one too, give for a role."""
    group = _ROLES[role].group
    if group is None:
        return {}
    return {point.name: point for point in _installed().select(group=group)}


def installed_traits(role: str, use: str) -> Traits:
    """What the function of that short name declares. It never imports a job's own module.

    For any other function, or one that cannot be imported, the traits leave everything open.
    """
    if use not in registered(role):
        return Traits()
    try:
        return traits_of(find(role, use, Path()))
    except InputError:  # the process that is to run it reports this
        return Traits()


def find(role: str, use: str, folder: Path) -> Function:
    """Imports the function that `use` names. A job's own modules are looked for in `folder`."""
    module, colon, name = use.partition(":")
    if not colon and use not in registered(role):
        known = choices(use, [*registered(role), "module:function"])
        raise InputError(f'unknown {role} "{use}". {known}')
    try:
        if colon:
            found = getattr(load_module(module, folder), name, None)
        else:
            found = registered(role)[use].load()
    except (Exception, SystemExit) as error:
        raise InputError(f'{role} "{use}"{_import_failure(error, module, folder)}') from None
    if not callable(found):
        raise InputError(f'{role} "{use}": {module} has no function "{name}". Check the name.')
    function: Function = found
    return function


def _import_failure(error: BaseException, module: str, folder: Path) -> str:
    # The module that is missing may also be one that this module imports.
    if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
        return f': there is no module "{module}". Put {module}.py in {folder}.'
    return f" failed on import: {describe(error)}. Correct that module."


def bind(
    role: str, use: str, folder: str, options: Mapping[str, Any], offered: Mapping[str, Any] = {}
) -> Function:
    """The function that `use` names, with its options checked against its signature and bound.

    Each of `offered` is passed only to a function that has a parameter of that name.
    """
    function = find(role, use, Path(folder))
    what = f'{role} "{use}"'
    if inspect.iscoroutinefunction(function):
        raise InputError(f"{what} is async. Make it a plain function.")
    signature = inspect.signature(function)
    named = _keyword_parameters(signature, _ROLES[role])
    if not _takes_any_keyword(signature):
        _refuse_unknown_options(options, named - set(offered), _ROLES[role], what)
    keywords = {name: value for name, value in offered.items() if name in named}
    for name, value in options.items():
        keywords[name] = typed_option(function, name, value, what)
    _require_callable_with(signature, keywords, _ROLES[role], what)
    _validate(function, keywords, what)
    return functools.partial(function, **keywords)


def typed_option(function: Function, name: str, value: Any, what: str) -> Any:
    """An option's value, as the type that the function's parameter is annotated with."""
    place = f'option "{name}" of {what}'
    try:
        return convert(value, annotation(function, name), place)
    except TypeError as error:
        raise InputError(f"{place} cannot be read: {error}. Change its annotation.") from None


def annotation(function: Function, name: str) -> Any:
    """The type of a parameter, or Any if it has none that can be resolved."""
    try:
        return typing.get_type_hints(function, include_extras=True).get(name, Any)
    except (NameError, TypeError):
        return Any


def _keyword_parameters(signature: inspect.Signature, role: _Role) -> set[str]:
    names = set()
    for position, parameter in enumerate(signature.parameters.values()):
        is_spare = position >= len(role.arguments)
        may_be_named = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if parameter.kind is parameter.KEYWORD_ONLY or (may_be_named and is_spare):
            names.add(parameter.name)
    return names


def _takes_any_keyword(signature: inspect.Signature) -> bool:
    parameters = signature.parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _refuse_unknown_options(
    options: Mapping[str, Any], known: set[str], role: _Role, what: str
) -> None:
    unknown = [name for name in options if name not in known]
    if unknown:
        own_keys = set(role.table.__struct_fields__) - {"options"}  # it may be one, misspelt
        fix = choices(unknown[0], known, own_keys)
        raise InputError(f'{what} has no option "{unknown[0]}". {fix}')


def _require_callable_with(
    signature: inspect.Signature, keywords: Mapping[str, Any], role: _Role, what: str
) -> None:
    try:
        signature.bind(*role.arguments, **keywords)
    except TypeError as error:
        raise InputError(
            f"{what} cannot be called: {error}. It must take ({', '.join(role.arguments)}), "
            "and the topology must give any other argument."
        ) from None


def _validate(function: Function, keywords: Mapping[str, Any], what: str) -> None:
    validate = traits_of(function).validate
    if validate is None:
        return
    try:
        validate(**keywords)
    except InputError as error:
        raise InputError(f"{what}: {error}") from None
