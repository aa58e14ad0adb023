"""The tool calls that a recipe names, wherever they stand in it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from multidraft.formats.plan import references
from multidraft.topology.recipes import facts
from multidraft.topology.recipes.contracts import Call, Planning, directive, directives
from multidraft.topology.recipes.findings import Location
from multidraft.topology.spec import Recipe


class ToolUse(NamedTuple):
    place: Location
    tool: str
    args: dict[str, Any]  # a value that is not known yet is a reference, such as "${a}"
    must_only_read: bool


def tool_uses(recipe: Recipe) -> Iterator[ToolUse]:
    if planning := directive(recipe, "plan", Planning):
        for call in planning.look:
            yield ToolUse(Location("plan"), call.tool, call.args, must_only_read=True)
    for position, call in enumerate(directives(recipe, "observe", Call)):
        args = references.escaped(call.args)
        yield ToolUse(Location("observe", position), call.tool, args, must_only_read=True)
    for key in ("step", "source"):
        for position, table in enumerate(recipe.directives.get(key, ())):
            place = Location(key, position, table.get("name", table.get("id")))
            yield from _uses_in(table, place, recipe.paradigm)


def _uses_in(table: dict[str, Any], place: Location, paradigm: str) -> Iterator[ToolUse]:
    if "tool" in table:
        args = table.get("args", {})
        if paradigm == "htn":
            args = _with_references_for_variables(args)
        yield ToolUse(place, table["tool"], args, must_only_read=False)
    expect = table.get("expect") or {}
    if "tool" in expect:
        yield ToolUse(place, expect["tool"], expect.get("args", {}), must_only_read=True)


def _with_references_for_variables(args: dict[str, Any]) -> Any:
    """A variable, like a reference, may stand for anything."""
    unknown = dict.fromkeys(facts.variables(args), "${v}")
    return facts.fill(references.escaped(args), unknown)
