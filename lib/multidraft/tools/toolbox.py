"""The topology's tools by name, and the servers that some of them need."""

import os
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from multidraft.base.environment import keep_secret
from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.formats.schemas import check_schema
from multidraft.tools import commands, loading
from multidraft.tools.settings import Settings, settings_of, tool_tables, unknown_tool
from multidraft.tools.tool import Prepared, Tool
from multidraft.tools.workspace import Workspace
from multidraft.topology import Topology, spec
from multidraft.topology.delivery import files_of

if TYPE_CHECKING:
    from multidraft.tools.servers import Server


class Toolbox:
    """Imports the tools' modules when it is made. A server starts when it is first needed.

    With `calling` false, nothing is written to the home, which then need not exist.
    """

    def __init__(self, topology: Topology, home: Home, calling: bool = True) -> None:
        keep_secret(topology.key_variables)
        self.topology = topology
        self.workspace = workspace_of(topology, home)
        if not self.workspace.root.is_dir():
            raise InputError(f"the workspace {self.workspace.root} is not a folder. Make it.")
        if topology.tool and self.workspace.root.is_relative_to(home.path):
            raise InputError("the workspace is inside the home. Keep them apart, with --home.")
        self._home = home if calling else None
        self._tables = tool_tables(topology)
        self._local_tools = self._load_local_tools()
        self._servers: dict[str, Server] = {}
        self._server_mutexes = {name: threading.Lock() for name in self._tables}

    def settings(self, name: str) -> Settings:
        """Raises InputError if the topology has no such tool. No server is started."""
        if name in self._local_tools:
            return self._local_tools[name].settings
        return settings_of(self.topology, name)

    def has(self, name: str) -> bool:
        """As far as the topology says. A server may yet turn out not to have it."""
        try:
            self.settings(name)
        except InputError:
            return False
        return True

    def writes(self, name: str | None) -> bool:
        return name is not None and self.has(name) and self.settings(name).writes

    def get(self, name: str) -> Tool:
        """Raises InputError if there is no such tool, and Error if its server does not start."""
        if name in self._local_tools:
            return self._local_tools[name]
        if name in self._tables and self._tables[name].mcp:
            served = ", ".join(self._names_of(self._tables[name]))
            raise InputError(f'"{name}" is a server. Use one of: {served}.')
        return self._served_tool(name)

    def every(self) -> list[Tool]:
        """In the topology's order. This starts each server."""
        names: list[str] = []
        for table in self._tables.values():
            names += self._names_of(table)
        return [self.get(name) for name in dict.fromkeys(names)]

    def close(self) -> None:
        while self._servers:
            _, server = self._servers.popitem()
            server.close()

    def _load_local_tools(self) -> dict[str, Tool]:
        """The functions and the commands."""
        folder = self.topology.folder
        tools = {}
        for name, table in self._tables.items():
            loading.check_table(table, folder)
            if table.use:
                settings = settings_of(self.topology, name)
                tools[name] = loading.function_tool(settings, table.use, folder)
            elif table.command:
                settings = settings_of(self.topology, name)
                tools[name] = loading.command_tool(settings, table.command, folder)
        return tools

    def _names_of(self, table: spec.Tool) -> list[str]:
        if not table.mcp:
            return [table.name]
        served = self._server(table).tools if table.only is None else table.only
        return [f"{table.name}.{name}" for name in served]

    def _served_tool(self, name: str) -> Tool:
        from multidraft.tools.server_results import result_schema  # slow to import

        settings = self.settings(name)
        server_table = settings.table
        short_name = name.partition(".")[2]
        served = self._server(server_table).tools
        if short_name not in served:
            raise unknown_tool(name, [f"{server_table.name}.{other}" for other in served])
        schema = served[short_name].input_schema
        check_schema(schema, f'the schema of tool "{name}"')

        def prepare() -> Prepared:
            server = self._server(server_table, restart_if_dead=True)
            return Prepared(partial(server.call, short_name), server.locks)

        table = self._tables.get(name, server_table)
        description = table.description or served[short_name].description or ""
        read_back = loading.read_back_of(settings, schema, self.topology.folder)
        description = " ".join(description.split())
        returns = result_schema(served[short_name])
        return Tool(settings, description, schema, prepare, read_back, returns=returns)

    def _server(self, table: spec.Tool, restart_if_dead: bool = False) -> "Server":
        from multidraft.tools.servers import Server  # slow to import, and few topologies have one

        with self._server_mutexes[table.name]:
            server = self._servers.get(table.name)
            if server and (server.alive or not restart_if_dead):
                return server
            if server:
                server.close()
            try:
                self._servers[table.name] = Server(table, self.workspace, self._home)
            except OSError as error:
                cause = error.strerror
                raise Error(f'the MCP server "{table.name}" did not start: {cause}') from None
            return self._servers[table.name]


def workspace_of(topology: Topology, home: Home) -> Workspace:
    """The topology's workspace, in which no tool may write a recipe or a program that it names."""
    folder = Path(topology.folder)
    root = _real(folder / os.path.expanduser(topology.workspace))
    protected = {_real(folder / name) for name in topology.recipes}
    protected |= {_real(folder / recipe.file) for recipe in topology.loaded}
    if topology.deliver:
        protected |= {_real(folder / file) for file in files_of(topology.deliver).values()}
    for command in _command_lines(topology):
        for name in commands.files_run_by(command):
            protected |= {_real(folder / name), _real(root / name)}
    return Workspace(root, home.path, folder, tuple(sorted(protected - {folder, root})))


def _command_lines(topology: Topology) -> list[list[str]]:
    values: list[object] = [topology.operator.notify]
    for table in topology.tool:
        values += [table.command, table.mcp, table.read_back, table.simulate]
    values += [check.options.get("command") for check in topology.check]
    return [list(map(str, value)) for value in values if value and isinstance(value, list | tuple)]


def _real(path: Path) -> Path:
    """For the topology's own paths. A call's go through `Workspace.confine`."""
    return Path(os.path.realpath(path))
