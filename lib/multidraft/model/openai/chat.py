"""One streamed chat call in the OpenAI wire format, and what its failures mean."""

import base64
import io
import threading
from collections.abc import Mapping
from typing import Any

import httpx
import httpx_sse
import msgspec

from multidraft.base.errors import ModelError, describe
from multidraft.model.cancellation import run_cancellable
from multidraft.model.endpoint import CONNECT_TIMEOUT, Endpoint
from multidraft.model.openai import failures, wire
from multidraft.model.protocol import (
    ALTERNATIVES,
    ChatCall,
    StreamedReply,
    Token,
    TransientFailure,
)

END_OF_STREAM = "[DONE]"
NEVER = -9999.0  # the log-probability that OpenAI gives a token that has none
# What a call can do without, by the word with which a server refuses it.
_DISPENSABLE = {
    "chat_template_kwargs": ("chat_template_kwargs",),
    "logprobs": ("logprobs", "top_logprobs"),
    "seed": ("seed",),
    "stream_options": ("stream_options",),
    "temperature": ("temperature",),
}
_NEWER_LIMIT = "max_completion_tokens"


class Chat:
    """One server's chat calls. It remembers which fields the server has refused."""

    def __init__(self) -> None:
        self._refused: set[str] = set()

    def stream_reply(
        self, endpoint: Endpoint, call: ChatCall, reply: StreamedReply, halt: threading.Event
    ) -> None:
        """Fill `reply`. Raises unless the server ended it properly."""
        try:
            run_cancellable(self._receive(endpoint, call, reply), halt, call.timeout)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise failures.unreachable(endpoint) from None
        except (httpx.HTTPError, msgspec.DecodeError, ValueError) as error:
            cause = endpoint.quoted(describe(error))
            raise TransientFailure(f"the reply broke off: {cause}") from None
        if reply.end_reason is None:
            raise TransientFailure("the reply ended before the model said that it was done")
        # A word is at least one token. Ollama's /v1 cuts a long prompt, and cannot be told not to.
        if 0 < reply.prompt_tokens < call.words:
            raise ModelError(
                f"the server read only {reply.prompt_tokens} tokens of a prompt of {call.words} "
                'words. Give it a larger context, or if it is Ollama, set api = "ollama".'
            )

    async def _receive(self, endpoint: Endpoint, call: ChatCall, reply: StreamedReply) -> None:
        client = httpx.AsyncClient(
            base_url=endpoint.url,
            headers=endpoint.headers,
            verify=endpoint.tls_context,
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
            trust_env=False,
        )
        async with client:
            while True:
                body = self._body(call)
                stream = httpx_sse.aconnect_sse(client, "POST", "chat/completions", json=body)
                async with stream as events:
                    response = events.response
                    if response.is_success:
                        return await _read(endpoint, events, reply)
                    failure = wire.Failure.in_body(await response.aread())
                if not self._can_do_without(body, failure, response.status_code):
                    raise failures.explained(endpoint, call.model, response.status_code, failure)

    def _body(self, call: ChatCall) -> dict[str, Any]:
        limit = _NEWER_LIMIT if _NEWER_LIMIT in self._refused else "max_tokens"
        body: dict[str, Any] = {
            "model": call.model,
            "messages": [_message(message) for message in call.messages],
            "stream": True,
            "stream_options": {"include_usage": True},
            limit: call.reply_tokens,
            "temperature": call.temperature,
            "seed": call.seed,
            "chat_template_kwargs": {"enable_thinking": bool(call.think)},
        }
        if call.schema is not None:
            json_schema = {"name": "reply", "schema": call.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        if call.logprobs:
            body |= {"logprobs": True, "top_logprobs": ALTERNATIVES}
        for word in self._refused.intersection(_DISPENSABLE):
            for key in _DISPENSABLE[word]:
                body.pop(key, None)
        return body

    def _can_do_without(self, body: dict[str, Any], failure: wire.Failure, status: int) -> bool:
        """Whether the server refused only a field that will now be left out or renamed."""
        if not httpx.codes.is_client_error(status) or failure.is_overflow:
            return False
        named = {word for word in _DISPENSABLE if word in body and word in failure.message}
        if _NEWER_LIMIT in failure.message and _NEWER_LIMIT not in body:
            named.add(_NEWER_LIMIT)
        self._refused = self._refused | named
        return bool(named)


def _message(message: Mapping[str, Any]) -> dict[str, Any]:
    content = message["content"]
    if message.get("images"):
        images = [_image_part(image) for image in message["images"]]
        content = [*images, {"type": "text", "text": content}]
    return {"role": message["role"], "content": content}


def _image_part(image: bytes) -> dict[str, Any]:
    from PIL import Image  # slow to import, and few calls have an image

    media_type = Image.open(io.BytesIO(image)).get_format_mimetype()
    url = f"data:{media_type};base64,{base64.b64encode(image).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


async def _read(endpoint: Endpoint, events: httpx_sse.EventSource, reply: StreamedReply) -> None:
    async for event in events.aiter_sse():
        if event.data == END_OF_STREAM:
            return
        if not event.data:
            continue
        chunk = msgspec.json.decode(event.data, type=wire.Chunk)
        if chunk.error:
            raise failures.in_mid_stream(endpoint, wire.Failure.of(chunk.error))
        for choice in chunk.choices or ():
            _add_choice(reply, choice)
        if chunk.usage:
            reply.prompt_tokens = chunk.usage.prompt_tokens or 0
            reply.output_tokens = chunk.usage.completion_tokens or reply.output_tokens


def _add_choice(reply: StreamedReply, choice: wire.Choice) -> None:
    delta = choice.delta or wire.Delta()
    thinking = delta.reasoning_content or delta.reasoning or ""
    reply.text += delta.content or ""
    reply.thinking += thinking
    if delta.content or thinking:
        reply.output_tokens += 1  # an estimate, which stands if no count comes
    if choice.logprobs and not thinking:
        reply.tokens += [_token(entry) for entry in choice.logprobs.content or ()]
    reply.end_reason = choice.finish_reason or reply.end_reason


def _token(entry: wire.Logprob) -> Token:
    alternatives = {other.token: _logprob(other) for other in reversed(entry.top_logprobs or ())}
    return Token(entry.token, _logprob(entry), alternatives)


def _logprob(entry: wire.Logprob) -> float:
    return NEVER if entry.logprob is None else entry.logprob
