"""A request's result in the shape of OpenAI's chat completions, whole or as a stream's chunks."""

from typing import Any

from multidraft.gateway.openai_api.call import Call
from multidraft.gateway.responses import Refusal, error_body, server_sent_event
from multidraft.story.result import Result, result_of
from multidraft.story.story import Story


def whole(call: Call, story: Story) -> dict[str, Any]:
    result = result_of(story)
    message = {"role": "assistant", "content": None, "refusal": None} | _said(call, result)
    choice = {"index": 0, "message": message, "finish_reason": _ending(call), "logprobs": None}
    return {
        **_head(call, story, "chat.completion"),
        "choices": [choice],
        "usage": _usage(result),
        "multidraft": call.support_of(result),
    }


def opening_events(call: Call, story: Story) -> list[bytes]:
    chunk = _chunk(call, story, {"role": "assistant", "content": ""})
    return [server_sent_event(chunk | {"multidraft": {"request": story.id}})]


def closing_events(call: Call, story: Story) -> list[bytes]:
    result = result_of(story)
    try:
        said = _said(call, result)
    except Refusal as refusal:
        return [server_sent_event(error_body(refusal))]
    chunks = [
        _chunk(call, story, said),
        _chunk(call, story, {}, _ending(call)) | {"multidraft": call.support_of(result)},
    ]
    if call.wants_usage_chunk:
        head = _head(call, story, "chat.completion.chunk")
        chunks.append(head | {"choices": [], "usage": _usage(result)})
    return [*map(server_sent_event, chunks), b"data: [DONE]\n\n"]


def _said(call: Call, result: Result) -> dict[str, Any]:
    text = call.form.text_of(result)
    if call.form.function is None:
        return {"content": text}
    function = {"name": call.form.function, "arguments": text}
    made = {"index": 0, "id": f"call_{result.request}", "type": "function", "function": function}
    return {"tool_calls": [made]}


def _ending(call: Call) -> str:
    return "tool_calls" if call.form.function else "stop"


def _chunk(
    call: Call, story: Story, delta: dict[str, Any], finish_reason: str | None = None
) -> dict[str, Any]:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return _head(call, story, "chat.completion.chunk") | {"choices": [choice]}


def _head(call: Call, story: Story, kind: str) -> dict[str, Any]:
    return {
        "id": f"chatcmpl-{story.id}",
        "object": kind,
        "created": int(story.submission.at),
        "model": call.model,
    }


def _usage(result: Result) -> dict[str, int]:
    usage = result.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.prompt_tokens + usage.output_tokens,
    }
