"""Reading a call to OpenAI's responses. The id of a response or an item is made of a request's."""

from collections.abc import Callable
from typing import Any

import msgspec

from multidraft.base.values import as_text
from multidraft.formats.validation import convert
from multidraft.gateway.openai_api.answer_form import form_for_format, form_for_tools
from multidraft.gateway.openai_api.call import (
    Call,
    ignored_in,
    refuse_unsupported_keys,
    require_model,
)
from multidraft.gateway.openai_api.messages import (
    Conversation,
    Message,
    read_messages,
    unsupported,
)
from multidraft.gateway.responses import Refusal
from multidraft.gateway.service import Attachment
from multidraft.story.story import Story
from multidraft.topology import Topology

FindStory = Callable[[str], Story]  # by a request's id


class Text(msgspec.Struct):
    format: dict[str, Any] | None = None


class Body(msgspec.Struct):
    """The keys of a call that are used."""

    model: str
    input: str | list[dict[str, Any]]
    instructions: str | None = None
    previous_response_id: str | None = None
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    text: Text | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | dict[str, Any] | None = None


def read_responses_call(given: dict[str, Any], topology: Topology, find: FindStory) -> Call:
    """Raises a Refusal that names the parameter, for whatever cannot be honoured."""
    refuse_unsupported_keys(given, Body.__struct_fields__)
    body = convert(given, Body, "the body")
    require_model(body.model, topology)
    wanted_format = (body.text or Text()).format or {}
    form = form_for_tools(topology.task, body.tools or [], body.tool_choice)
    form = form or form_for_format(topology.task, wanted_format, "text.format")
    conversation = read_messages(_messages(body.input, find), "input", form.function is not None)
    if body.instructions:
        conversation.instructions.insert(0, body.instructions)
    if body.previous_response_id:
        _continue(conversation, _answered(body.previous_response_id, "previous_response_id", find))
    return Call(body.model, conversation, form, ignored_in(given, form), bool(body.stream))


def _messages(items: str | list[dict[str, Any]], find: FindStory) -> list[Message]:
    if isinstance(items, str):
        return [Message("user", items)]
    return [_message(item, f"input[{position}]", find) for position, item in enumerate(items)]


def _message(item: dict[str, Any], param: str, find: FindStory) -> Message:
    match item.get("type", "message"):
        case "message":
            return convert(item, Message, param)
        case "function_call" | "reasoning":  # neither ends the user's turn
            return Message("assistant", tool_calls=[item])
        case "function_call_output":
            return Message("tool", as_text(item.get("output", "")))
        case "item_reference":
            return Message("assistant", _answer_of(_answered(str(item.get("id")), param, find)))
    raise unsupported(param, f'an item of the type "{item["type"]}"')


def _answered(name: str, param: str, find: FindStory) -> Story:
    story = find(name.rpartition("_")[2])
    if story.pruned or story.reply is None or story.reply.record.state != "done":
        message = f'"{name}" has no answer on record. Send the earlier turns as input.'
        raise Refusal(400, "invalid_request", message, param)
    return story


def _answer_of(story: Story) -> str:
    return as_text(story.reply.record.answer if story.reply else None)


def _continue(conversation: Conversation, earlier: Story) -> None:
    request = earlier.request
    conversation.history[:0] = [*earlier.submitted.history, (request.text, _answer_of(earlier))]
    if conversation.file is None and request.data is not None:
        conversation.file = Attachment(request.name or "file", request.data)
