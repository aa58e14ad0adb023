"""A request's result in the shape of OpenAI's responses, whole or as a stream's events."""

from typing import Any

from multidraft.gateway.openai_api.call import Call
from multidraft.gateway.responses import Refusal, error_body, server_sent_event
from multidraft.story.result import Usage, result_of
from multidraft.story.story import Story

Event = tuple[str, dict[str, Any]]
_OPENING = ("response.created", "response.in_progress")


def whole(call: Call, story: Story) -> dict[str, Any]:
    result = result_of(story)
    return _response(call, story, "completed") | {
        "output": [_item(call, story, call.form.text_of(result))],
        "usage": _usage(result.usage),
        "multidraft": call.support_of(result),
    }


def opening_events(call: Call, story: Story) -> list[bytes]:
    response = _response(call, story, "in_progress")
    return _numbered([(name, {"response": response}) for name in _OPENING], first=0)


def closing_events(call: Call, story: Story) -> list[bytes]:
    try:
        response = whole(call, story)
    except Refusal as refusal:
        return _numbered(_failure(call, story, refusal), len(_OPENING))
    (item,) = response["output"]
    is_a_call = call.form.function is not None
    nothing_yet: dict[str, Any] = {"arguments": ""} if is_a_call else {"content": []}
    blank = item | nothing_yet | {"status": "in_progress"}
    events: list[Event] = [
        ("response.output_item.added", {"output_index": 0, "item": blank}),
        *(_arguments_events(item) if is_a_call else _text_events(item)),
        ("response.output_item.done", {"output_index": 0, "item": item}),
        ("response.completed", {"response": response}),
    ]
    return _numbered(events, len(_OPENING))


def _failure(call: Call, story: Story, refusal: Refusal) -> list[Event]:
    """Some clients raise only on the key `error`, and others only on `response.failed`."""
    cause = {"code": refusal.code, "message": str(refusal)}
    return [
        ("error", cause | {"param": None, "error": error_body(refusal).error}),
        ("response.failed", {"response": _response(call, story, "failed") | {"error": cause}}),
    ]


def _text_events(item: dict[str, Any]) -> list[Event]:
    (part,) = item["content"]
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    return [
        ("response.content_part.added", place | {"part": part | {"text": ""}}),
        ("response.output_text.delta", place | {"delta": part["text"], "logprobs": []}),
        ("response.output_text.done", place | {"text": part["text"], "logprobs": []}),
        ("response.content_part.done", place | {"part": part}),
    ]


def _arguments_events(item: dict[str, Any]) -> list[Event]:
    place = {"item_id": item["id"], "output_index": 0}
    whole_call = {"name": item["name"], "arguments": item["arguments"]}
    return [
        ("response.function_call_arguments.delta", place | {"delta": item["arguments"]}),
        ("response.function_call_arguments.done", place | whole_call),
    ]


def _numbered(events: list[Event], first: int) -> list[bytes]:
    return [
        server_sent_event({"type": name, "sequence_number": number, **content}, name)
        for number, (name, content) in enumerate(events, first)
    ]


def _response(call: Call, story: Story, status: str) -> dict[str, Any]:
    return {
        "id": f"resp_{story.id}",
        "object": "response",
        "created_at": int(story.submission.at),
        "status": status,
        "model": call.model,
        "output": [],
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
    }


def _item(call: Call, story: Story, text: str) -> dict[str, Any]:
    if call.form.function:
        return {
            "id": f"fc_{story.id}",
            "type": "function_call",
            "status": "completed",
            "call_id": f"call_{story.id}",
            "name": call.form.function,
            "arguments": text,
        }
    return {
        "id": f"msg_{story.id}",
        "type": "message",
        "status": "completed",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    }


def _usage(usage: Usage) -> dict[str, Any]:
    return {
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.prompt_tokens + usage.output_tokens,
    }
