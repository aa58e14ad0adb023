"""What a path in a tool's schema is for, so that a model is offered only paths of that kind."""

from fnmatch import fnmatch
from typing import Literal

from msgspec import Meta

from multidraft.formats.schemas import Schema

KEYWORD = "x-path"
Role = Literal["file", "folder", "new file", "destination", "any"]


def path_for(role: Role, description: str | None = None) -> Meta:
    """For a parameter's annotation. A "destination" is a folder or a new file."""
    return Meta(description=description, extra_json_schema={"format": "path", KEYWORD: role})


NAMES = Meta(extra_json_schema={KEYWORD: "names"})  # a pattern for files' names, such as *.pdf


def fits(name: str, pattern: str, any_case: bool) -> bool:
    return fnmatch(name.lower(), pattern.lower()) if any_case else fnmatch(name, pattern)


def is_for_names(schema: Schema) -> bool:
    return schema.get(KEYWORD) == "names"


def role_of(schema: Schema) -> Role | None:
    """None if the schema is not that of a path."""
    if schema.get("format") != "path":
        return None
    role: Role = schema.get(KEYWORD, "any")
    return role
