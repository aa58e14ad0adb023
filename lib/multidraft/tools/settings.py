"""What the topology says of one tool, with every default filled in. Nothing is started for it."""

from dataclasses import dataclass
from typing import Any

import msgspec

from multidraft.base.errors import InputError, choices
from multidraft.formats import records as r
from multidraft.topology import Topology, spec
from multidraft.topology.extensions import registered

CALCULATOR = "calculator"
IN_COPY = "copy"  # as `simulate`: the tool itself touches nothing but the workspace
_BUILT_IN: dict[str, dict[str, Any]] = {
    CALCULATOR: {"effect": "read", "trusted": True},
    **dict.fromkeys(("file_read", "file_list", "file_search"), {"effect": "read"}),  # noqa: RUF024
    "file_write": {"effect": "write", "idempotent": True},
}


@dataclass(frozen=True)
class Settings:
    name: str
    table: spec.Tool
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
    def is_free(self) -> bool:
        """Whether it may be called with no decision and no approval."""
        guarded = self.min_outcome or self.min_confidence
        return (self.effect, self.policy) == ("read", "allow") and not guarded


def tables(topology: Topology) -> dict[str, spec.Tool]:
    """The tools and servers by name. A table with a name alone stands for that built-in."""
    found = {CALCULATOR: spec.Tool(name=CALCULATOR)} | {tool.name: tool for tool in topology.tool}
    return {
        name: msgspec.structs.replace(tool, use=name)
        if not (tool.use or tool.command or tool.mcp or server_of(topology, name))
        else tool
        for name, tool in found.items()
    }


def server_of(topology: Topology, name: str) -> spec.Tool | None:
    server, dot, _ = name.partition(".")
    return next((t for t in topology.tool if dot and t.mcp and t.name == server), None)


def unknown_tool(name: str, known: list[str]) -> InputError:
    if name in registered("tool") and name not in known:
        return InputError(f'unknown tool "{name}". Add [[tool]] use = "{name}" to the topology.')
    return InputError(f'unknown tool "{name}". {choices(name, known)}')


def settings_of(topology: Topology, name: str) -> Settings:
    """A server's tool takes its server's settings, and then those of a table of its own."""
    known = tables(topology)
    own, server = known.get(name), server_of(topology, name)
    if own and (own.use or own.command):
        server = None
    if server and server.only is not None and name.partition(".")[2] not in server.only:
        raise unknown_tool(name, [f"{server.name}.{each}" for each in server.only])
    table = server or own
    if own and own.mcp:
        raise InputError(f'"{name}" is a server. Name one of its tools, as "{name}.TOOL".')
    if table is None:
        raise unknown_tool(name, [f"{k}.TOOL" if t.mcp else k for k, t in known.items()])
    built_in = _BUILT_IN.get(table.use or "", {})
    values: dict[str, Any] = {
        "effect": "write",
        **built_in,
        "simulate": IN_COPY if built_in else None,
    }
    for each in filter(None, (server, own)):
        given = ((key, getattr(each, key, None)) for key in Settings.__dataclass_fields__)
        values |= {key: value for key, value in given if value is not None}
    if values["effect"] == "read" and built_in.get("effect") == "write":
        raise InputError(f'tool "{name}" writes. Remove effect = "read".')
    values.setdefault("policy", "allow" if values["effect"] == "read" else "ask")
    values.update(name=name, table=table)
    return Settings(**values)
