"""A request's result in the shape of OpenAI's chat completions, whole or as a stream's chunks."""

import json
from typing import Any

from multidraft.base.values import as_text
from multidraft.gateway.chat_call import ChatCall
from multidraft.gateway.responses import Refusal, error_body, server_sent_event
from multidraft.story.result import Result, result_of
from multidraft.story.story import Story


def completion(call: ChatCall, story: Story) -> dict[str, Any]:
    """The reply to a call whose request has finished. Raises a Refusal if it has no answer."""
    result = result_of(story)
    if result.state != "done":
        raise _no_answer(result)
    message = {"role": "assistant", "content": _content(call, result), "refusal": None}
    return {
        **_head(call, story, "chat.completion"),
        "choices": [{"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}],
        "usage": _usage(result),
        "multidraft": _support(call, result),
    }


def opening_event(call: ChatCall, story: Story) -> bytes:
    chunk = _chunk(call, story, {"role": "assistant", "content": ""})
    return server_sent_event(chunk | {"multidraft": {"request": story.id}})


def closing_events(call: ChatCall, story: Story) -> list[bytes]:
    """The rest of a stream, once its request has finished."""
    result = result_of(story)
    if result.state != "done":
        return [server_sent_event(error_body(_no_answer(result)))]
    chunks = [
        _chunk(call, story, {"content": _content(call, result)}),
        _chunk(call, story, {}, finish_reason="stop") | {"multidraft": _support(call, result)},
    ]
    if call.wants_usage_chunk:
        head = _head(call, story, "chat.completion.chunk")
        chunks.append(head | {"choices": [], "usage": _usage(result)})
    return [*map(server_sent_event, chunks), b"data: [DONE]\n\n"]


def _chunk(
    call: ChatCall, story: Story, delta: dict[str, str], finish_reason: str | None = None
) -> dict[str, Any]:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return _head(call, story, "chat.completion.chunk") | {"choices": [choice]}


def _head(call: ChatCall, story: Story, kind: str) -> dict[str, Any]:
    return {
        "id": f"chatcmpl-{story.id}",
        "object": kind,
        "created": int(story.submission.at),
        "model": call.model,
    }


def _content(call: ChatCall, result: Result) -> str:
    if call.wants_json:
        return json.dumps(result.answer, ensure_ascii=False)
    return as_text(result.answer)


def _support(call: ChatCall, result: Result) -> dict[str, Any]:
    return {
        "request": result.request,
        "outcome": result.outcome,
        "accepted": result.accepted,
        "confidence": result.confidence,
        "reason": result.reason,
        "ignored": call.ignored,
    }


def _usage(result: Result) -> dict[str, int]:
    usage = result.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.prompt_tokens + usage.output_tokens,
    }


def _no_answer(result: Result) -> Refusal:
    if result.error:
        return Refusal(502, "no_answer", f"{result.error} (request {result.request})")
    return Refusal(502, "cancelled", f"it was cancelled (request {result.request})")
