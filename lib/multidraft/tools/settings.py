"""What the topology says of one tool, with every default filled in. Nothing is started for it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from multidraft.base.errors import InputError, choices
from multidraft.formats import records as r
from multidraft.formats.traits import Traits, traits_of
from multidraft.topology import Topology, spec
from multidraft.topology.extensions import find, registered

ALWAYS_THERE = "calculator"
IN_COPY = "copy"  # as `simulate`: the tool itself touches nothing but the workspace


@dataclass(frozen=True)
class Settings:
    name: str
    table: spec.Tool  # for a server's tool, the server's
    effect: r.Effect
    policy: r.Policy
    min_outcome: r.Outcome | None = None
    min_confidence: float | None = None
    when_disputed: r.Policy = "ask"
    when_untrusted: r.Policy = "ask"
    when_repeated: r.Policy = "ask"
    trusted: bool = False
    idempotent: bool = False
    read_back: str | tuple[str, ...] | None = None
    simulate: str | tuple[str, ...] | None = None
    facts: dict[str, Any] | None = None
    timeout: float = 60.0

    @property
    def writes(self) -> bool:
        return self.effect != "read"

    @property
    def needs_a_decision(self) -> bool:
        """Whether its policy depends on the support that a plan has."""
        return bool(self.min_outcome or self.min_confidence)

    @property
    def is_free(self) -> bool:
        """Whether it may be called with no decision and no approval."""
        return self.policy == "allow" and not self.writes and not self.needs_a_decision


def tool_tables(topology: Topology) -> dict[str, spec.Tool]:
    """The tools and servers by name. A table with a name alone stands for that installed tool."""
    tables = {}
    for table in (spec.Tool(name=ALWAYS_THERE), *topology.tool):
        has_code = table.use or table.command or table.mcp or _server_of(topology, table.name)
        tables[table.name] = table if has_code else replace(table, use=table.name)
    return tables


def settings_of(topology: Topology, name: str) -> Settings:
    """A table outranks what a function declares, and a tool's own table outranks its server's."""
    tables = _tables_for(topology, name)
    use = tables[0].use
    traits = traits_of(find("tool", use, Path(topology.folder))) if use else Traits()
    values: dict[str, Any] = {
        "effect": traits.effect or "write",
        "trusted": traits.trusted,
        "idempotent": traits.idempotent,
        "read_back": traits.read_back,
        "simulate": IN_COPY if traits.stays_in_workspace else None,
    }
    for table in tables:
        values |= _settings_in(table)
    if values["effect"] == "read" and traits.effect not in (None, "read"):
        raise InputError(f'tool "{name}" writes. Remove effect = "read".')
    values.setdefault("policy", "allow" if values["effect"] == "read" else "ask")
    return Settings(name, tables[0], **values)


def unknown_tool(name: str, known: list[str]) -> InputError:
    if name in registered("tool") and name not in known:
        return InputError(f'unknown tool "{name}". Add [[tool]] use = "{name}" to the topology.')
    return InputError(f'unknown tool "{name}". {choices(name, known)}')


def _tables_for(topology: Topology, name: str) -> list[spec.Tool]:
    """The table that says what runs the tool, and then any that only adjusts its settings."""
    tables = tool_tables(topology)
    own = tables.get(name)
    if own and own.mcp:
        raise InputError(f'"{name}" is a server. Name one of its tools, as "{name}.TOOL".')
    if own and (own.use or own.command):
        return [own]
    server = _server_of(topology, name)
    if server is None:
        known = [f"{table.name}.TOOL" if table.mcp else table.name for table in tables.values()]
        raise unknown_tool(name, known)
    if server.only is not None:
        listed = [f"{server.name}.{tool}" for tool in server.only]
        if name not in listed:
            raise unknown_tool(name, listed)
    return [server, own] if own else [server]


def _server_of(topology: Topology, name: str) -> spec.Tool | None:
    """The server that a name such as `time.convert_time` belongs to."""
    prefix, dot, _ = name.partition(".")
    if not dot:
        return None
    return next((table for table in topology.tool if table.mcp and table.name == prefix), None)


def _settings_in(table: spec.Tool) -> dict[str, Any]:
    keys = {field.name for field in fields(Settings)} - {"name"}
    return {key: value for key, value in asdict(table).items() if key in keys and value is not None}
