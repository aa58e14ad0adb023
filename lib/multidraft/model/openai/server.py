"""A server with the OpenAI API as a ModelServer."""

import logging
import threading
from http import HTTPStatus
from typing import TypeVar

import httpx
import msgspec

from multidraft.base.errors import ModelError, ModelUnavailable
from multidraft.base.values import digest
from multidraft.formats.schemas import Schema
from multidraft.model import grammar
from multidraft.model.endpoint import Endpoint
from multidraft.model.openai import failures, wire
from multidraft.model.openai.chat import Chat
from multidraft.model.protocol import (
    ChatCall,
    Embedding,
    InstalledModel,
    ModelMissing,
    StreamedReply,
    TooLongToEmbed,
)
from multidraft.topology.spec import Server

logger = logging.getLogger(__name__)

T = TypeVar("T")
TIMEOUT = 20.0


class OpenAIServer:
    """ModelServer says what each method promises."""

    name = "the server"

    def __init__(self, table: Server) -> None:
        self._table = table
        self._chat = Chat()

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint.of(self._table, (self._table.url or "").rstrip("/"))

    def find_model(self, name: str | None) -> InstalledModel:
        response = self._send("GET", f"{self.endpoint.url}/models")
        if name and response.status_code == HTTPStatus.NOT_FOUND:  # some proxies keep no list
            return InstalledModel(name, "")
        try:
            served = self._read(response, wire.Models, model="").data
        except ModelUnavailable:
            raise
        except ModelError as error:  # no row is to blame for this
            raise ModelUnavailable(f"{self.endpoint.url} lists no models: {error}") from None
        model = self._named(name, served) if name else self._only_chat_model(served)
        weights = model.meta or model.root
        return InstalledModel(name or model.id, digest(weights) if weights else "")

    def slots(self) -> int:
        """Only llama.cpp tells."""
        url = f"{self.endpoint.url.removesuffix('/v1')}/props"
        try:
            return self._read(self._send("GET", url), wire.Properties, model="").total_slots
        except ModelError as error:
            logger.debug("the server did not tell its slots: %s", error)
            return 1

    def fit_schema(self, schema: Schema) -> Schema:
        return grammar.fit_schema(schema)

    def chat(self, call: ChatCall, reply: StreamedReply, halt: threading.Event) -> None:
        self._chat.stream_reply(self.endpoint, call, reply, halt)

    def embed(self, model: str, text: str) -> Embedding:
        body = {"model": model, "input": [text], "encoding_format": "float"}
        response = self._send("POST", f"{self.endpoint.url}/embeddings", body)
        if response.is_error and wire.Failure.in_body(response.content).is_overflow:
            raise TooLongToEmbed(f"the text overflows the context of {model}.")
        if response.status_code == HTTPStatus.NOT_IMPLEMENTED:
            raise _gives_no_embeddings(model)
        embeddings = self._read(response, wire.Embeddings, model)
        if not embeddings.data:
            raise _gives_no_embeddings(model)
        tokens = embeddings.usage.prompt_tokens if embeddings.usage else None
        return Embedding(embeddings.data[0].embedding, tokens or 0)

    def _named(self, name: str, served: list[wire.Model]) -> wire.Model:
        for model in served:
            if name in (model.id, model.id.removesuffix(":latest"), *(model.aliases or ())):
                return model
        raise failures.missing(self.endpoint, name, [model.id for model in served])

    def _only_chat_model(self, served: list[wire.Model]) -> wire.Model:
        """The list says nothing of size or price, so among several the choice is the user's."""
        chatting = [model for model in served if "embed" not in model.id.lower()]
        if len(chatting) == 1:
            return chatting[0]
        endpoint = self.endpoint
        names = endpoint.quoted(", ".join(model.id for model in chatting))
        has = f"several models: {names}" if chatting else "no model that can chat"
        raise ModelMissing(
            f"the server at {endpoint.url} has {has}. Name one, with --model or in the topology."
        )

    def _send(self, method: str, url: str, body: object = None) -> httpx.Response:
        endpoint = self.endpoint
        try:
            return httpx.request(
                method,
                url,
                json=body,
                headers=endpoint.headers,
                verify=endpoint.tls_context,
                timeout=TIMEOUT,
                trust_env=False,
            )
        except httpx.HTTPError:
            raise failures.unreachable(endpoint) from None

    def _read(self, response: httpx.Response, shape: type[T], model: str) -> T:
        if not response.is_success:
            failure = wire.Failure.in_body(response.content)
            raise failures.explained(self.endpoint, model, response.status_code, failure)
        try:
            return msgspec.json.decode(response.content, type=shape)
        except (msgspec.DecodeError, ValueError) as error:
            raise failures.not_this_api(self.endpoint, str(error)) from None


def _gives_no_embeddings(model: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"{model} gives no embeddings. Name an embedding model, on a server that is set up for it."
    )
