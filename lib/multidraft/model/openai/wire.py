"""What such a server sends. Servers differ in what they leave out, so little is required."""

from typing import Any

import msgspec
from msgspec import Struct


class Model(Struct):
    id: str
    meta: dict[str, Any] | None = None  # llama.cpp's: the size and shape of the weights
    root: str | None = None  # vLLM's: where the weights came from
    aliases: list[str] | None = None


class Models(Struct):
    data: list[Model]


class Properties(Struct):
    """llama.cpp's own /props."""

    total_slots: int = 1


class Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Vector(Struct):
    embedding: list[float]


class Embeddings(Struct):
    data: list[Vector]
    usage: Usage | None = None


class Logprob(Struct):
    token: str
    logprob: float | None = None  # JSON has no minus infinity
    top_logprobs: list["Logprob"] | None = None


class Logprobs(Struct):
    content: list[Logprob] | None = None


class Delta(Struct):
    content: str | None = None
    reasoning_content: str | None = None  # llama.cpp's name
    reasoning: str | None = None  # vLLM's and Ollama's


class Choice(Struct):
    delta: Delta | None = None
    logprobs: Logprobs | None = None
    finish_reason: str | None = None


class Chunk(Struct):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Any = None


class Failure(Struct):
    """An error, whether it came as a response or in mid-stream."""

    message: str
    kinds: tuple[str, ...] = ()  # its type and its code

    @classmethod
    def of(cls, error: Any) -> "Failure":
        if not isinstance(error, dict):
            return cls(str(error))
        if error.get("error"):
            return cls.of(error["error"])
        message = error.get("message") or error.get("detail") or error
        return cls(str(message), (str(error.get("type")), str(error.get("code"))))

    @classmethod
    def in_body(cls, body: bytes) -> "Failure":
        try:
            return cls.of(msgspec.json.decode(body))
        except (msgspec.DecodeError, ValueError):
            return cls(body.decode(errors="replace"))

    @property
    def is_overflow(self) -> bool:
        """llama.cpp and OpenAI have a name for it. vLLM and LM Studio only say so."""
        if {"exceed_context_size_error", "context_length_exceeded"}.intersection(self.kinds):
            return True
        return "context length" in self.message or "too large to process" in self.message
