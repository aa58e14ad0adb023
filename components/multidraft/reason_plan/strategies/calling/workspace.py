"""What a draft looks up in order to offer paths: the files, and the fields of settled answers."""

from functools import cached_property
from typing import Any

from multidraft import Context, ToolError
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.paths import Role, role_of
from multidraft.formats.schemas import fields_of
from multidraft.reason_plan.strategies.calling.material import Material
from multidraft.reason_plan.strategies.calling.places import Places, with_names_quoted
from multidraft.reason_plan.strategies.calling.replies import ToolCall

LIST_ALL_FILES = ToolCall("file_list", {"recursive": True})
PEEK_AT_ANSWERS = ToolCall("settled_answers", {"most": 20})


class WorkspaceView:
    """Each look is made once, and only if the topology lets a strategy make it."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def places(self, tool: ToolInfo, material: Material) -> Places:
        """A draft that has seen a listing counts as untrusted, so it looks only where it must."""
        roles = {role_of(parameter) for parameter in fields_of(tool.schema).values()}
        if not self._needs_a_listing(tool, roles, material):
            return Places(material, None)
        fields = self._fields if "destination" in roles else ()
        listing = self._listing
        files = listing.get("files")
        folders = listing.get("folders", ())
        return Places(
            with_names_quoted(material, [*(files or ()), *folders]), files, folders, fields
        )

    def _needs_a_listing(self, tool: ToolInfo, roles: set[Role | None], material: Material) -> bool:
        if roles <= {None, "new file"}:
            return False
        if tool.effect != "read" and "file" in roles:
            return True
        nothing_writes = all(other.effect == "read" for other in self._context.tools.values())
        is_exact = material.paths and all("/" in one and "*" not in one for one in material.paths)
        return nothing_writes or not is_exact

    @property
    def files(self) -> list[str]:
        return list(self._listing.get("files", ()))

    @cached_property
    def _listing(self) -> dict[str, Any]:
        listing = self._look(LIST_ALL_FILES)
        if isinstance(listing, str):  # it was cut
            listing = self._top_folders()
        return listing if isinstance(listing, dict) else {}

    def _top_folders(self) -> Any:
        return self._look(ToolCall(LIST_ALL_FILES.tool, {}))

    @cached_property
    def _fields(self) -> list[str]:
        rows = self._look(PEEK_AT_ANSWERS)
        if not isinstance(rows, list):
            return []
        return list(dict.fromkeys(field for row in rows for field in row["names"]))

    def _look(self, call: ToolCall) -> Any:
        tool = self._context.tools.get(call.tool)
        if tool is None or not tool.free:
            return None
        try:
            return self._context.call(*call)
        except ToolError:
            return None
