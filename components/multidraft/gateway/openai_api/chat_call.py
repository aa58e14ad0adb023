"""Reading a call to OpenAI's chat completions."""

from dataclasses import replace
from typing import Any

import msgspec

from multidraft.formats.validation import convert
from multidraft.gateway.openai_api.answer_form import form_for_format, form_for_tools
from multidraft.gateway.openai_api.call import (
    Call,
    ignored_in,
    refuse_unsupported_keys,
    require_model,
)
from multidraft.gateway.openai_api.messages import Message, read_messages
from multidraft.topology import Topology


class Body(msgspec.Struct):
    """The keys of a call that are used."""

    model: str
    messages: list[Message]
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | dict[str, Any] | None = None
    stop: str | list[str] | None = None


def read_chat_call(given: dict[str, Any], topology: Topology) -> Call:
    """Raises a Refusal that names the parameter, for whatever cannot be honoured."""
    refuse_unsupported_keys(given, Body.__struct_fields__)
    body = convert(given, Body, "the body")
    require_model(body.model, topology)
    form = form_for_tools(topology.task, body.tools or [], body.tool_choice)
    form = form or form_for_format(topology.task, body.response_format or {}, "response_format")
    stops = [body.stop] if isinstance(body.stop, str) else body.stop or []
    return Call(
        model=body.model,
        conversation=read_messages(body.messages, "messages", form.function is not None),
        form=replace(form, stops=tuple(stops)),
        ignored=ignored_in(given, form),
        wants_stream=bool(body.stream),
        wants_usage_chunk=bool((body.stream_options or {}).get("include_usage")),
    )
