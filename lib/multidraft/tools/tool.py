"""One tool of any kind: filling in, checking and naming the arguments of a call to it."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from multidraft.base.errors import InputError
from multidraft.base.values import as_text, digest
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema, complaints, resolve, types_of
from multidraft.tools.invocation import Run
from multidraft.tools.path_arguments import path_arguments
from multidraft.tools.settings import Settings
from multidraft.tools.workspace import Workspace
from multidraft.topology import spec

MOST_PROBLEMS = 3


class Prepared(NamedTuple):
    """How to run a tool now."""

    run: Run
    locks: tuple[str, ...] = ()  # those that its server holds for as long as it lives


def _no_objections(args: dict[str, Any]) -> Iterable[str]:
    return ()


@dataclass(frozen=True)
class Tool:
    settings: Settings
    description: str
    schema: Schema
    prepare: Callable[[], Prepared]  # starts its server anew if that has died
    read_back: Run | None = None
    simulation: Run | None = None  # what Imagination runs for it
    spell: Callable[[Any], str] = as_text  # how a result is written into a text argument
    objections: Callable[[dict[str, Any]], Iterable[str]] = _no_objections  # beyond the schema's
    returns: Schema = field(default_factory=dict)  # of its result, as far as that is declared

    @property
    def name(self) -> str:
        return self.settings.name

    def resolved(self, args: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
        """A step's arguments, filled in. A number goes as text where only text will do."""
        filled: dict[str, Any] = references.filled(args, values, lambda value, _: self.spell(value))
        for name, value in filled.items():
            is_referred_number = isinstance(value, int | float) and references.is_alone(args[name])
            if is_referred_number and self._takes_only_text(name):
                filled[name] = self.spell(value)
        return filled

    def problem(self, args: Any, workspace: Workspace, unresolved: bool = False) -> str | None:
        """Why this is a bad call, if it is. `unresolved` lets references stand for anything."""

        def is_unsettled(value: Any) -> bool:
            return unresolved and bool(references.names(value))

        problems = list(dict.fromkeys(complaints(args, self.schema, is_unsettled)))
        if not problems:
            problems = list(self.objections(args))
        if not problems:
            problems = self._path_problems(args, workspace, is_unsettled)
        if not problems:
            return None
        return f"{self.name} is blocked: {'; '.join(problems[:MOST_PROBLEMS])}"

    def destinations(
        self, args: dict[str, Any], workspace: Workspace, writing: bool
    ) -> dict[str, str]:
        """Where each path argument leads now. Raises InputError for one that is not confined."""
        found = path_arguments(self._with_defaults(args), self.schema)
        return {path: str(workspace.confine(path, writing)) for _, path in found}

    def binding(
        self, args: dict[str, Any], workspace: Workspace, destinations: Mapping[str, str] = {}
    ) -> str:
        """Names this tool, as it is defined now, with these arguments, however they are spelled.

        With `destinations` it names where the paths lead. That differs only if one passes a link.
        """
        table = self.settings.table
        definition = [table.use, table.command, table.mcp, table.stdin, table.env, table.options]
        normalised = self.normalised(args, workspace, destinations)
        return digest([self.name, definition, str(workspace.root), normalised], 32)

    def normalised(
        self, args: dict[str, Any], workspace: Workspace, destinations: Mapping[str, str] = {}
    ) -> Any:
        """The arguments with the defaults put in, 1.0 as 1, and each path made absolute."""
        args = self._with_defaults(args)
        paths = {
            path: destinations.get(path, os.path.normpath(workspace.root / path))
            for _, path in path_arguments(args, self.schema)
        }
        return _normalised(args, paths)

    def _takes_only_text(self, name: str) -> bool:
        parameter = resolve(self.schema.get("properties", {}).get(name), self.schema)
        return types_of(parameter) - {"null"} == {"string"}

    def _with_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        defaults = {
            name: parameter["default"]
            for name, parameter in self.schema.get("properties", {}).items()
            if isinstance(parameter, dict) and "default" in parameter
        }
        return defaults | args

    def _path_problems(
        self, args: dict[str, Any], workspace: Workspace, is_unsettled: Callable[[Any], bool]
    ) -> list[str]:
        problems = []
        for place, path in path_arguments(self._with_defaults(args), self.schema):
            try:
                if not is_unsettled(path):
                    workspace.confine(path, self.settings.writes)
            except InputError as error:
                problems.append(f"{place}: {error}")
        return problems


def own_work(name: str, run: Run, timeout: float = 0.0) -> Tool:
    """Work of a strategy, as a tool that reads, so that it is gated and recorded like one."""
    settings = Settings(name, spec.Tool(name=name), "read", "allow", trusted=True, timeout=timeout)
    return Tool(settings, description="", schema={}, prepare=lambda: Prepared(run))


def _normalised(value: Any, paths: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _normalised(item, paths) for name, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item, paths) for item in value]
    if isinstance(value, str):
        return paths.get(value, value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
