"""The topology's tools by name, ready to be described, checked and called."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from multidraft.base.errors import Error, InputError, choices
from multidraft.base.home import Home
from multidraft.base.values import as_text, digest
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema, check_schema, complaints, resolve, types_of
from multidraft.tools import calculator, commands
from multidraft.tools.functions import Function
from multidraft.tools.invocation import Run
from multidraft.tools.path_arguments import path_arguments
from multidraft.tools.settings import (
    CALCULATOR,
    IN_COPY,
    Settings,
    settings_of,
    tables,
    unknown_tool,
)
from multidraft.tools.workspace import Workspace
from multidraft.topology import Topology, spec

if TYPE_CHECKING:
    from multidraft.tools.servers import Server

Ready = Callable[[], tuple[Run, tuple[str, ...]]]  # how to run it, and its executor's own locks


@dataclass(frozen=True)
class Tool:
    settings: Settings
    description: str
    schema: Schema
    ready: Ready
    read_back: Run | None = None
    simulation: Run | None = None

    @property
    def name(self) -> str:
        return self.settings.name

    def binding(
        self, args: dict[str, Any], space: Workspace, destinations: dict[str, str] | None = None
    ) -> str:
        """Names this tool, as it is defined now, with these arguments, however they are spelled."""
        table = self.settings.table
        code = [table.use, table.command, table.mcp, table.stdin, table.env, table.options]
        return digest([self.name, code, str(space.root), self.plain(args, space, destinations)], 32)

    def _with_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        parts = self.schema.get("properties", {})
        defaults = {
            k: v["default"] for k, v in parts.items() if isinstance(v, dict) and "default" in v
        }
        return defaults | args

    def destinations(self, args: dict[str, Any], space: Workspace, writing: bool) -> dict[str, str]:
        """Where each path argument leads now. Raises InputError for one that is not confined."""
        found = path_arguments(self._with_defaults(args), self.schema)
        return {path: str(space.confine(path, writing)) for _, path in found}

    def plain(
        self, args: dict[str, Any], space: Workspace, destinations: dict[str, str] | None = None
    ) -> Any:
        """With the defaults put in, 1.0 as 1, and ./a as a."""
        whole = self._with_defaults(args)
        paths = {path for _, path in path_arguments(whole, self.schema)}

        def spelled(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: spelled(item) for name, item in value.items()}
            if isinstance(value, list):
                return [spelled(item) for item in value]
            if isinstance(value, str) and value in paths:
                return (destinations or {}).get(value) or os.path.normpath(space.root / value)
            return int(value) if isinstance(value, float) and value.is_integer() else value

        return spelled(whole)

    def resolved(self, args: dict[str, Any], values: Any) -> dict[str, Any]:
        """A step's arguments, filled in. A number goes as text where only text will do."""
        sums = self.settings.table.use == CALCULATOR
        spell = calculator.operand if sums else as_text
        found: dict[str, Any] = references.filled(args, values, lambda value, _: spell(value))
        for name, value in found.items():
            part = resolve(self.schema.get("properties", {}).get(name), self.schema)
            plain = isinstance(value, int | float) and references.is_alone(args[name])
            if plain and types_of(part) - {"null"} == {"string"}:
                found[name] = spell(value)
        return found

    def problem(self, args: Any, space: Workspace, unresolved: bool = False) -> str | None:
        """Why this is a bad call, if it is. `unresolved` lets references stand for anything."""

        def unsettled(value: Any) -> bool:
            return unresolved and bool(references.names(value))

        found = list(dict.fromkeys(complaints(args, self.schema, unsettled)))
        if not found and self.settings.table.command:
            found += commands.objections(self.settings.table, args)
        for place, path in () if found else path_arguments(self._with_defaults(args), self.schema):
            try:
                if not unsettled(path):
                    space.confine(path, self.settings.effect != "read")
            except InputError as error:
                found.append(f"{place}: {error}")
        return f"{self.name} is blocked: {'; '.join(found[:3])}" if found else None


def own_work(name: str, run: Run, timeout: float = 0.0) -> Tool:
    """Work of a strategy, as a tool that reads, so that it is gated and recorded like one."""
    settings = Settings(name, spec.Tool(name=name), "read", "allow", trusted=True, timeout=timeout)
    return Tool(settings, "", {}, lambda: (run, ()))


def workspace_of(topology: Topology, home: Home) -> Workspace:
    root = os.path.realpath(Path(topology.folder, os.path.expanduser(topology.workspace)))
    lines: list[Any] = [topology.operator.notify]
    lines += [line for t in topology.tool for line in (t.command, t.mcp, t.read_back, t.simulate)]
    lines += [check.options.get("command") for check in topology.check]
    folder = Path(topology.folder)
    own = [folder / each for each in (*topology.recipes, *(r.file for r in topology.loaded))]
    for line in (each for each in lines if each and isinstance(each, list | tuple)):
        own += [base / name for name in commands.code_in(line) for base in (folder, Path(root))]
    real = {Path(os.path.realpath(each)) for each in own} - {folder, Path(root)}
    return Workspace(Path(root), home.path, folder, tuple(sorted(real)))


class Toolbox:
    """Imports the tools' modules when it is made. A server starts when it is first needed."""

    def __init__(self, topology: Topology, home: Home, calling: bool = True) -> None:
        self.topology, self._home = topology, home if calling else None
        self.workspace = workspace_of(topology, home)
        if not self.workspace.root.is_dir():
            raise InputError(f"the workspace {self.workspace.root} is not a folder. Make it.")
        if topology.tool and self.workspace.root.is_relative_to(home.path):
            raise InputError("the workspace is inside the home. Keep them apart, with --home.")
        self._tables, self._own = tables(topology), dict[str, Tool]()
        self._servers: dict[str, Server] = {}
        self._starting = {name: threading.Lock() for name in self._tables}
        for name, table in self._tables.items():
            try:
                self._load(table)
            except InputError as error:
                told = str(error)
                raise InputError(told if 'tool "' in told else f'tool "{name}": {told}') from None

    def _load(self, table: spec.Tool) -> None:
        folder = self.topology.folder
        for option in () if table.use else table.options:
            known = set(spec.Tool.__struct_fields__) - {"options"}
            raise InputError(f'unknown key "{option}". {choices(option, known)}')
        if table.mcp:
            commands.program(table.mcp, folder)
        if not (table.use or table.command):
            return
        settings = self.settings(table.name)
        run: Run
        if table.use:
            function = Function(table.use, table, folder)
            schema, description = function.schema(), function.description
            run = partial(function.run, effect=settings.effect != "read")
            if table.use == CALCULATOR:  # pure and bounded, so it needs no process
                run = lambda call: function.function(**call.args)  # noqa: E731
        elif table.command:
            commands.check(table.command, folder)
            schema, description = commands.schema_of(table), f"Run {' '.join(table.command)}"
            run = partial(commands.run, table.command, table, folder)
        self._own[table.name] = Tool(
            settings,
            table.description or description,
            schema,
            lambda: (run, ()),
            self._stand_in(settings, schema, "read_back"),
            run if settings.simulate == IN_COPY else self._stand_in(settings, schema, "simulate"),
        )

    def _stand_in(self, settings: Settings, schema: Schema | None, key: str) -> Run | None:
        """The tool's `read_back` or `simulate`: a function or command with its arguments."""
        how, table, folder = getattr(settings, key), settings.table, self.topology.folder
        back = key == "read_back"
        if how in (None, IN_COPY):
            return None
        run: Run
        if isinstance(how, str):
            function = Function(how, table, folder)
            needs, run = function.needs(), partial(function.run, reading_back=back)
        else:
            commands.check(how, folder)
            needs = set(commands.holes(how))
            run = partial(commands.read_back if back else commands.run, how, table, folder)
        defaults = {name for name, part in table.args.items() if "default" in part}
        for name in needs - {*schema.get("required", ()), *defaults} if schema else ():
            raise InputError(f'{key} needs "{name}", which a call may not have. Remove it.')
        return run

    def simulation(self, name: str) -> Tool | None:
        """The tool as Imagination may run it. A server is never started for that."""
        if name in self._own:
            return self._own[name] if self._own[name].simulation else None
        settings = self.settings(name)
        run = self._stand_in(settings, None, "simulate")
        return Tool(settings, "", {}, lambda: (run, ()), None, run) if run else None

    def settings(self, name: str) -> Settings:
        return self._own[name].settings if name in self._own else settings_of(self.topology, name)

    def has(self, name: str) -> bool:
        """As far as the topology says. A server may yet turn out not to have it."""
        try:
            return bool(self.settings(name))
        except InputError:
            return False

    def writes(self, name: str | None) -> bool:
        return name is not None and self.has(name) and self.settings(name).effect != "read"

    def get(self, name: str) -> Tool:
        """Raises InputError if there is no such tool, and Error if its server does not start."""
        if name in self._own:
            return self._own[name]
        if name in self._tables and self._tables[name].mcp:
            served = [each.name for each in self.every() if each.name.startswith(f"{name}.")]
            raise InputError(f'"{name}" is a server. Use one of: {", ".join(served)}.')
        settings = self.settings(name)
        table, own_name = settings.table, name.partition(".")[2]
        listed = {each.name: each for each in self._server(table, anew=False).tools}
        if own_name not in listed:
            raise unknown_tool(name, [f"{table.name}.{each}" for each in listed])
        schema = listed[own_name].input_schema
        check_schema(schema, f'the schema of tool "{name}"')

        def ready() -> tuple[Run, tuple[str, ...]]:
            server = self._server(table, anew=True)
            return partial(server.call, own_name), server.locks

        said = self._tables.get(name, table).description or listed[own_name].description or ""
        return Tool(
            settings,
            " ".join(said.split()),
            schema,
            ready,
            self._stand_in(settings, schema, "read_back"),
        )

    def every(self) -> list[Tool]:
        """In the topology's order. This starts each server."""
        names: list[str] = []
        for name, table in self._tables.items():
            if table.mcp and table.only is None:
                names += [f"{name}.{each.name}" for each in self._server(table, anew=False).tools]
            else:
                names += [f"{name}.{each}" for each in table.only or ()] if table.mcp else [name]
        return [self.get(name) for name in dict.fromkeys(names)]

    def _server(self, table: spec.Tool, anew: bool) -> "Server":
        from multidraft.tools.servers import Server

        with self._starting[table.name]:
            server = self._servers.get(table.name)
            if server and anew and not server.alive:
                server.close()
                server = None
            try:
                self._servers[table.name] = server or Server(table, self.workspace, self._home)
            except OSError as error:
                raise Error(
                    f'the MCP server "{table.name}" did not start: {error.strerror}'
                ) from None
            return self._servers[table.name]

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()
