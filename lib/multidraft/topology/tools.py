"""Checking the [[tool]] and [[specialist]] tables, as far as that imports and starts nothing."""

import re
from collections import Counter

from multidraft.base.errors import InputError
from multidraft.formats.plan import references
from multidraft.topology.spec import Tool, Topology

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
_ONLY_WITH = {"args": "command", "stdin": "command", "output": "command", "only": "mcp"}


def check_tools(topology: Topology) -> None:
    for table in ("tool", "specialist"):
        for name, count in Counter(each.name for each in getattr(topology, table)).items():
            if count > 1:
                raise InputError(f'there are two [[{table}]] tables named "{name}". Rename one.')
            if not _NAME.fullmatch(name):
                raise InputError(f'"{name}" cannot name a {table}. Use letters, digits and "_.-".')
    for tool in topology.tool:
        _check(tool)


def _check(tool: Tool) -> None:
    place = f'tool "{tool.name}"'
    if len(kinds := [key for key in ("use", "command", "mcp") if getattr(tool, key)]) > 1:
        raise InputError(f"{place} has both {kinds[0]} and {kinds[1]}. Keep one.")
    if tool.mcp and "." in tool.name:
        raise InputError(f"{place} is a server, whose name has no dot. Rename it.")
    for key, kind in _ONLY_WITH.items():
        if getattr(tool, key) != getattr(Tool(name=""), key) and kind not in kinds:
            raise InputError(f"{place} has {key}, which goes only with {kind}. Remove it.")
    for name in set(references.names([*(tool.facts or {}).items()])) - {"args", "result"}:
        raise InputError(f'{place} has a fact about "{name}". Use ${{args.NAME}} or ${{result}}.')
    if tool.read_back and tool.effect == "read":
        raise InputError(f"{place} only reads, so there is nothing to read back. Remove read_back.")
