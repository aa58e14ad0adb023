"""Narrowing the tools to what the model could rightly say, which helps a small one most."""

from dataclasses import replace

from multidraft import Context
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.spans import numbers_in
from multidraft.reason_plan.strategies import shapes
from multidraft.reason_plan.strategies.calls import ToolCall

LIST_ALL_FILES = ToolCall("file_list", {"recursive": True})
MOST_FILES = 100


def tools_to_offer(context: Context, *texts: str) -> dict[str, ToolInfo]:
    """The calculator goes if nothing in the texts or the task hints at numbers.

    Where nothing can write, `file_read` takes only the files that there are.
    """
    tools = context.tools
    hints_at_numbers = context.task.schema or any(map(numbers_in, texts))
    if len(tools) > 1 and not hints_at_numbers:
        tools.pop("calculator", None)
    nothing_writes = all(tool.effect == "read" for tool in tools.values())
    if nothing_writes and "file_read" in tools:
        files = workspace_files(context)
        if 0 < len(files) <= MOST_FILES:
            schema = shapes.record({"path": {"enum": files}})
            tools["file_read"] = replace(tools["file_read"], schema=schema)
    return tools


def workspace_files(context: Context) -> list[str]:
    """Empty if a strategy may not list them."""
    lister = context.tools.get(LIST_ALL_FILES.tool)
    if lister is None or not lister.free:
        return []
    listing = context.call(*LIST_ALL_FILES)
    return list(listing.get("files", ())) if isinstance(listing, dict) else []
