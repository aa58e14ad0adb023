"""Choosing a specialist for a goal, as a tool is chosen for a request."""

from collections.abc import Mapping

from multidraft import Context
from multidraft.formats.extension_api import ToolInfo
from multidraft.reason_plan.strategies import shapes
from multidraft.reason_plan.strategies.calling.caller import Caller
from multidraft.reason_plan.strategies.calling.manners import IN_TURNS
from multidraft.reason_plan.strategies.calling.situation import Brief


def as_tools(specialists: Mapping[str, str]) -> dict[str, ToolInfo]:
    goal = {"type": "string", "description": "The task, with all that it needs."}
    schema = shapes.record({"goal": goal})
    return {
        name: ToolInfo(name, about, schema, "read", True) for name, about in specialists.items()
    }


def route(goal: str, specialists: Mapping[str, str], context: Context) -> str:
    """The name of the one who is to do it."""
    return Caller(context, Brief(goal, goal), IN_TURNS, as_tools(specialists)).choose().name
