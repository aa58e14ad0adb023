"""One streamed call to Ollama, which can be cancelled at any moment. Slow to import."""

import asyncio
import json
import threading
import time
from dataclasses import dataclass
from typing import Any

import httpx

from multidraft.base.errors import Halted, ModelError, describe
from multidraft.model import server

WATCH = 0.05


class Transient(ModelError):
    """A failure that another try may not meet."""


@dataclass
class Received:
    """What has come so far, so that a call that fails is on record as far as it got."""

    text: str = ""
    thinking: str = ""
    prompt_tokens: int = 0
    output_tokens: int = 0
    load_seconds: float = 0.0
    done_reason: str | None = None


class _NoTruncation(httpx.AsyncHTTPTransport):
    """Adds two fields that the client's `chat` cannot send.

    Without them Ollama silently cuts a prompt, or shifts it out, once the context is full.
    """

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        body = json.loads(request.content) | {"truncate": False, "shift": False}
        headers = {k: v for k, v in request.headers.items() if k != "content-length"}
        return await super().handle_async_request(
            httpx.Request(
                "POST", request.url, headers=headers, json=body, extensions=request.extensions
            )
        )


async def _receive(call: dict[str, Any], received: Received) -> None:
    host = server.address()
    transport = _NoTruncation(verify=server.tls(host))
    timeout = httpx.Timeout(None, connect=10)
    async with server.library().AsyncClient(host, transport=transport, timeout=timeout) as client:
        async for part in await client.chat(**call, stream=True):
            received.text += part.message.content or ""
            received.thinking += part.message.thinking or ""
            if part.done:
                received.done_reason = part.done_reason or "stop"
                received.prompt_tokens = part.prompt_eval_count or 0
                received.output_tokens = part.eval_count or received.output_tokens
                received.load_seconds = (part.load_duration or 0) / 1e9
            else:
                received.output_tokens += 1


async def _watched(
    call: dict[str, Any], received: Received, halt: threading.Event, timeout: float
) -> None:
    task = asyncio.create_task(_receive(call, received))
    give_up = time.monotonic() + timeout
    while not (await asyncio.wait([task], timeout=WATCH))[0]:
        if halt.is_set() or time.monotonic() > give_up:
            task.cancel()  # closes the connection, which is what stops the model
            await asyncio.gather(task, return_exceptions=True)
            if halt.is_set():
                raise Halted
            raise ModelError(
                f"the model did not finish within {timeout:g} s. "
                "Raise [limits] call_timeout, or use a smaller model."
            )
    task.result()


def chat(call: dict[str, Any], received: Received, halt: threading.Event, timeout: float) -> None:
    """Fill `received`. Raises unless the server ended the reply properly."""
    try:
        asyncio.run(_watched(call, received, halt, timeout))
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise server.unreachable(server.address()) from None
    except (httpx.HTTPError, ValueError) as error:
        raise Transient(f"the reply broke off: {describe(error)[:200]}") from None
    except server.library().ResponseError as error:
        raise _refusal(call, error.status_code, " ".join(str(error.error).split())[:300]) from None
    if received.done_reason is None:
        raise Transient("the reply ended before the model said that it was done")


def overflow(context: int) -> ModelError:
    return ModelError(
        f"the prompt overflows the model's context of {context} tokens. "
        'Raise [limits] context, or shorten the input with reader = "excerpt".'
    )


def _refusal(call: dict[str, Any], status: int, message: str) -> ModelError:
    if status == 404:
        return server.missing(call["model"])
    if "context length" in message or "context size" in message:
        return overflow(call["options"]["num_ctx"])
    if 400 <= status < 500 and status != 429:
        return ModelError(f"Ollama refused the call: {message}. Check the model and the schema.")
    return Transient(f"Ollama failed: {message}")
