"""Reading a call to OpenAI's chat completions as a request's text and terms."""

from dataclasses import dataclass
from typing import Any

import msgspec

from multidraft.app.terms import Terms
from multidraft.base.errors import InputError
from multidraft.formats.schemas import Schema, check_schema
from multidraft.formats.validation import convert
from multidraft.gateway.responses import Refusal
from multidraft.topology import Topology

# Each voice has its own sampling and length, so these are accepted and named in `ignored`.
IGNORED_KEYS = (
    "temperature",
    "top_p",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "max_tokens",
    "max_completion_tokens",
    "user",
    "metadata",
    "store",
    "service_tier",
    "reasoning_effort",
)
# These are accepted only with the value that asks for nothing.
HARMLESS_VALUES: dict[str, Any] = {
    "n": 1,
    "logprobs": False,
    "tool_choice": "none",
    "modalities": ["text"],
}
INSTRUCTING_ROLES = ("system", "developer")
ROLES = (*INSTRUCTING_ROLES, "user", "assistant")


class Message(msgspec.Struct):
    role: str
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[Any] | None = None


class Body(msgspec.Struct):
    """The keys of a call that are used."""

    model: str
    messages: list[Message]
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None


@dataclass(frozen=True)
class Conversation:
    text: str  # what the user has said since the last answer
    history: tuple[tuple[str, str], ...]
    instruction: str | None


@dataclass(frozen=True)
class ChatCall:
    model: str
    text: str
    terms: Terms
    wants_json: bool
    wants_stream: bool
    wants_usage_chunk: bool
    ignored: list[str]


def read_chat_call(given: dict[str, Any], topology: Topology) -> ChatCall:
    """Raises a Refusal that names the parameter, for whatever cannot be honoured."""
    _refuse_unsupported_keys(given)
    body = convert(given, Body, "the body")
    require_model(body.model, topology)
    conversation = _read_messages(body.messages)
    response_format = body.response_format or {}
    stream_options = body.stream_options or {}
    return ChatCall(
        model=body.model,
        text=conversation.text,
        terms=Terms(
            instruction=conversation.instruction,
            history=conversation.history,
            schema=_added_schema(response_format, topology.task.schema),
        ),
        wants_json=response_format.get("type", "text") != "text",
        wants_stream=bool(body.stream),
        wants_usage_chunk=bool(stream_options.get("include_usage")),
        ignored=[key for key in IGNORED_KEYS if given.get(key) is not None],
    )


def require_model(name: str, topology: Topology) -> None:
    if name != topology.name:
        message = f'there is no model "{name}". Use "{topology.name}".'
        raise Refusal(404, "model_not_found", message, "model")


def _refuse_unsupported_keys(given: dict[str, Any]) -> None:
    for key, value in given.items():
        if key in Body.__struct_fields__ or key in IGNORED_KEYS or value in (None, [], {}):
            continue
        if key not in HARMLESS_VALUES:
            raise _unsupported(key, key)
        if value != HARMLESS_VALUES[key]:
            raise _unsupported(key, f"that value of {key}")


def _read_messages(messages: list[Message]) -> Conversation:
    instructions = []
    history = []
    unanswered: list[str] = []
    for position, message in enumerate(messages):
        text = _text_of(message, f"messages[{position}]")
        if message.role in INSTRUCTING_ROLES:
            instructions.append(text)
        elif message.role == "user":
            unanswered.append(text)
        else:
            history.append(("\n\n".join(unanswered), text))
            unanswered = []
    if not unanswered:
        raise Refusal(400, "invalid_request", "the last message must be the user's.", "messages")
    return Conversation("\n\n".join(unanswered), tuple(history), "\n".join(instructions) or None)


def _text_of(message: Message, param: str) -> str:
    if message.role not in ROLES or message.tool_calls:
        raise _unsupported(param, "a message of a tool, or with tool calls,")
    if not isinstance(message.content, list):
        return message.content or ""
    if not all(_is_text(part) for part in message.content):
        raise _unsupported(f"{param}.content", "content that is not text")
    return "\n".join(part["text"] for part in message.content)


def _is_text(part: dict[str, Any]) -> bool:
    return part.get("type") == "text" and isinstance(part.get("text"), str)


def _added_schema(response_format: dict[str, Any], task_schema: Schema | None) -> Schema | None:
    """A caller may give a task a schema, but not replace one: the checks rely on it."""
    kind = response_format.get("type", "text")
    if kind == "text":
        return None
    if kind == "json_object":
        return None if task_schema else {"type": "object"}
    schema = _given_schema(response_format)
    if task_schema and schema != task_schema:
        raise _unsupported("response_format", "another schema than the topology's own")
    try:
        check_schema(schema, "response_format")
    except InputError as error:
        raise Refusal(400, "invalid_request", str(error), "response_format") from None
    return None if task_schema else schema


def _given_schema(response_format: dict[str, Any]) -> Schema:
    match response_format:
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return schema
    raise _unsupported("response_format", "a format with no JSON Schema")


def _unsupported(param: str, what: str) -> Refusal:
    return Refusal(400, "unsupported_parameter", f"{what} is not supported.", param)
