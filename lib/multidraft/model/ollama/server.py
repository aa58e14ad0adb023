"""Ollama as a ModelServer."""

import threading

from multidraft.base.errors import ModelError, ModelUnavailable
from multidraft.formats.schemas import Schema
from multidraft.model.ollama import connection, grammar, models
from multidraft.model.protocol import (
    ChatCall,
    Embedding,
    InstalledModel,
    StreamedReply,
    TooLongToEmbed,
)

EMBED_TIMEOUT = 20.0


class OllamaServer:
    """The Ollama at OLLAMA_HOST. ModelServer says what each method promises."""

    name = "Ollama"

    @property
    def address(self) -> str:
        return connection.address()

    def find_model(self, name: str | None) -> InstalledModel:
        return models.find(name)

    def fit_schema(self, schema: Schema) -> Schema:
        return grammar.fit_schema(schema)

    def chat(self, call: ChatCall, reply: StreamedReply, halt: threading.Event) -> None:
        # Slow to import, and many processes never chat.
        from multidraft.model.ollama.chat import stream_reply

        stream_reply(call, reply, halt)

    def embed(self, model: str, text: str) -> Embedding:
        with connection.connect(EMBED_TIMEOUT) as client:
            try:
                response = client.embed(model, [text])
            except connection.library().ResponseError as error:
                if error.status_code == 404:
                    raise models.missing(model) from None
                # Ollama is to cut a long input itself, but often does not (ollama#14186).
                if "context length" in error.error:
                    raise TooLongToEmbed(f"the text overflows the context of {model}.") from None
                if error.status_code in (400, 500):  # this text's fault, for all that can be told
                    raise ModelError(f"{model} gave no embedding: {error.error[:200]}") from None
                raise
        if not response.embeddings:
            raise ModelUnavailable(f"{model} gives no embeddings. Name an embedding model.")
        return Embedding(response.embeddings[0], tokens=response.prompt_eval_count or 0)
