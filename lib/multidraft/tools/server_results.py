"""What an MCP server's tool returned, as a step's result."""

import json
from typing import Any

from mcp import types

from multidraft.base.errors import Error, InputError
from multidraft.base.values import bounded, preview, storable
from multidraft.formats.schemas import Schema, definitions

BOX = "result"  # servers box a plain value under this key


def result_of(reply: types.CallToolResult, output_bytes: int) -> Any:
    text = "\n".join(map(_text_of, reply.content)).encode(errors="replace").decode()
    if reply.is_error:
        raise Error(preview(text, 1000) or "the server reported an error")
    try:
        return bounded(storable(_value_of(reply.structured_content, text)), output_bytes)
    except (ValueError, RecursionError, InputError):
        return bounded(text, output_bytes)


def result_schema(tool: types.Tool) -> Schema:
    schema = tool.output_schema or {}
    fields = schema.get("properties")
    if isinstance(fields, dict) and list(fields) == [BOX] and isinstance(fields[BOX], dict):
        boxed: Schema = fields[BOX]
        return boxed | definitions(schema)
    return schema


def _text_of(block: types.ContentBlock) -> str:
    """Text as it is. Anything else is JSON, with its bytes in base64, as the server sent them."""
    if isinstance(block, types.TextContent):
        return block.text
    content = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(content, types.TextResourceContents):
        return content.text
    return content.model_dump_json(by_alias=True, exclude_none=True)


def _value_of(structured: Any, text: str) -> Any:
    if isinstance(structured, dict) and list(structured) == [BOX]:
        return structured[BOX]
    if structured is not None:
        return structured
    if text.lstrip().startswith(("{", "[")):
        return json.loads(text)
    return text
