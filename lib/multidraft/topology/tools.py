"""Checking the [[tool]] and [[specialist]] tables, as far as that imports and starts nothing."""

import re

from multidraft.base.errors import InputError
from multidraft.formats.plan import references
from multidraft.topology.spec import Tool, Topology

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")


def check_tools(topology: Topology) -> None:
    _check_names("tool", [tool.name for tool in topology.tool])
    _check_names("specialist", [specialist.name for specialist in topology.specialist])
    for tool in topology.tool:
        if mistake := _mistake_in_kind(tool) or _mistake_in_settings(tool):
            raise InputError(f'tool "{tool.name}" {mistake}')


def _check_names(table: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'there are two [[{table}]] tables named "{name}". Rename one.')
        if not _NAME.fullmatch(name):
            raise InputError(f'"{name}" cannot name a {table}. Use letters, digits and "_.-".')


def _mistake_in_kind(tool: Tool) -> str | None:
    """A tool is of one kind, and has only the keys of that kind."""
    code = {"use": tool.use, "command": tool.command, "mcp": tool.mcp}
    kinds = [kind for kind, given in code.items() if given]
    if len(kinds) > 1:
        return f"has both {kinds[0]} and {kinds[1]}. Keep one."
    if tool.mcp and "." in tool.name:
        return "is a server, whose name has no dot. Rename it."
    command_keys = {
        "args": bool(tool.args),
        "stdin": tool.stdin is not None,
        "output": tool.output != "text",
    }
    given_keys = [key for key, is_given in command_keys.items() if is_given]
    if given_keys and not tool.command:
        return f"has {given_keys[0]}, which goes only with command. Remove it."
    if tool.only is not None and not tool.mcp:
        return "has only, which goes only with mcp. Remove it."
    return None


def _mistake_in_settings(tool: Tool) -> str | None:
    subjects = references.names(list((tool.facts or {}).items()))
    unknown = [name for name in subjects if name not in ("args", "result")]
    if unknown:
        return f'has a fact about "{unknown[0]}". Use ${{args.NAME}} or ${{result}}.'
    if tool.read_back and tool.effect == "read":
        return "only reads, so there is nothing to read back. Remove read_back."
    return None
