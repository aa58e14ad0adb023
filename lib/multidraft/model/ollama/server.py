"""Ollama as a ModelServer."""

import os
import threading
from dataclasses import replace

from multidraft.base.errors import ModelError, ModelUnavailable
from multidraft.formats.schemas import Schema
from multidraft.model import grammar
from multidraft.model.endpoint import Endpoint
from multidraft.model.ollama import connection, models
from multidraft.model.protocol import (
    ChatCall,
    Embedding,
    InstalledModel,
    StreamedReply,
    TooLongToEmbed,
)
from multidraft.topology.spec import Server

EMBED_TIMEOUT = 20.0


class OllamaServer:
    """With no `url`, the Ollama at OLLAMA_HOST. ModelServer says what each method promises."""

    name = "Ollama"

    def __init__(self, table: Server) -> None:
        self._table = table

    @property
    def endpoint(self) -> Endpoint:
        table = self._table
        if table.url:
            return Endpoint.of(table, connection.endpoint_at(table.url, "its url").url)
        endpoint = connection.from_environment()
        if table.key:
            return replace(Endpoint.of(table, endpoint.url), set_by=endpoint.set_by)
        return endpoint

    def find_model(self, name: str | None) -> InstalledModel:
        endpoint = self.endpoint
        model = models.find(name, endpoint)
        return model._replace(can_think="thinking" in models.capabilities(model.name, endpoint))

    def slots(self) -> int:
        """Its API does not tell. But an Ollama at OLLAMA_HOST is likely to share our settings."""
        written = os.environ.get("OLLAMA_NUM_PARALLEL", "").strip("\"' ")
        if self._table.url or not written.isdecimal():
            return 1
        return int(written)

    def fit_schema(self, schema: Schema) -> Schema:
        return grammar.fit_schema(schema)

    def chat(self, call: ChatCall, reply: StreamedReply, halt: threading.Event) -> None:
        # Slow to import, and many processes never chat.
        from multidraft.model.ollama.chat import stream_reply

        endpoint = self.endpoint
        if call.think and "thinking" not in models.capabilities(call.model, endpoint):
            call = replace(call, think=None)  # Ollama would refuse it
        stream_reply(endpoint, call, reply, halt)

    def embed(self, model: str, text: str) -> Embedding:
        endpoint = self.endpoint
        with connection.connect(endpoint, EMBED_TIMEOUT) as client:
            try:
                response = client.embed(model, [text])
            except connection.library().ResponseError as error:
                if error.status_code == 404:
                    raise models.missing(model) from None
                # Ollama is to cut a long input itself, but often does not (ollama#14186).
                if "context length" in error.error:
                    raise TooLongToEmbed(f"the text overflows the context of {model}.") from None
                if error.status_code in (400, 500):  # this text's fault, for all that can be told
                    cause = endpoint.quoted(error.error)
                    raise ModelError(f"{model} gave no embedding: {cause}") from None
                raise
        if not response.embeddings:
            raise ModelUnavailable(f"{model} gives no embeddings. Name an embedding model.")
        return Embedding(response.embeddings[0], tokens=response.prompt_eval_count or 0)
