"""Reading a call's messages as one input, with the turns and the instructions before it."""

import base64
import binascii
from dataclasses import dataclass, field
from typing import Any

import msgspec

from multidraft.gateway.responses import Refusal
from multidraft.gateway.service import Attachment

INSTRUCTING_ROLES = ("system", "developer")
_TEXT_PARTS = ("text", "input_text", "output_text")


class Message(msgspec.Struct):
    role: str
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[Any] | None = None


@dataclass
class Conversation:
    said: list[str] = field(default_factory=list)  # by the user, since the last answer
    history: list[tuple[str, str]] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)
    file: Attachment | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(self.said)


def unsupported(param: str, what: str) -> Refusal:
    return Refusal(400, "unsupported_parameter", f"{what} is not supported.", param)


def read_messages(messages: list[Message], key: str, wants_a_call: bool) -> Conversation:
    """Where the answer is to be a call, a tool's message is the client's objection to the last."""
    conversation = Conversation()
    has_called = False
    for position, message in enumerate(messages):
        param = f"{key}[{position}]"
        text = _take_content(message, f"{param}.content", conversation)
        if message.role in INSTRUCTING_ROLES:
            conversation.instructions.append(text)
        elif message.role == "user":
            conversation.said.append(text)
        elif message.role == "assistant" and message.tool_calls:
            has_called = True
        elif message.role == "assistant":
            conversation.history.append((conversation.text, text))
            conversation.said = []
        elif message.role != "tool":
            raise unsupported(param, f'the role "{message.role}"')
        elif not has_called:
            raise unsupported(param, "a tool's message that follows no call")
        elif wants_a_call:
            conversation.instructions.append(f"An earlier answer got this reply: {text}")
        else:
            conversation.said.append(text)
    if not conversation.said:
        raise Refusal(400, "invalid_request", "the last message must be the user's.", key)
    return conversation


def _take_content(message: Message, param: str, conversation: Conversation) -> str:
    """Returns its text. A file goes to the conversation."""
    if not isinstance(message.content, list):
        return message.content or ""
    texts = []
    for part in message.content:
        if part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str):
            texts.append(part["text"])
        elif conversation.file:
            raise unsupported(param, "a second file in one conversation")
        else:
            conversation.file = _attachment(part, param)
    return "\n".join(texts)


def _attachment(part: dict[str, Any], param: str) -> Attachment:
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)}} | {"image_url": str(url)}:
            return Attachment("image", _bytes_in(url, param))
        case {"type": "file", "file": {"file_data": str(url), **rest}} | {
            "type": "input_file",
            "file_data": str(url),
            **rest,
        }:
            return Attachment(str(rest.get("filename") or "file"), _bytes_in(url, param))
    raise unsupported(param, "content that is neither text nor the data of a file")


def _bytes_in(url: str, param: str) -> bytes:
    head, _, data = url.partition(",")
    if not (head.startswith("data:") and head.endswith(";base64")):
        raise unsupported(param, "a file that is no base64 data URL")
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except (binascii.Error, ValueError):
        raise Refusal(400, "invalid_request", "the file is not base64.", param) from None
