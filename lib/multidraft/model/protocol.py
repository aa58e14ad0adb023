"""What ModelClient needs of a model server, whatever API the server speaks."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from multidraft.base.errors import ModelError, ModelUnavailable
from multidraft.formats.schemas import Schema
from multidraft.model.endpoint import Endpoint

ENDED_NORMALLY = "stop"
ALTERNATIVES = 20  # to each token; the most that servers give


class TransientFailure(ModelError):
    """A failure that another try may not meet."""


class ModelMissing(ModelUnavailable):
    """The server answers, but it does not have the model."""


class TooLongToEmbed(ModelError):
    """The text is more than the embedding model takes."""


class InstalledModel(NamedTuple):
    """A model that a server has. The digest changes when its weights do."""

    name: str
    digest: str
    can_think: bool = False  # as far as the server tells


class Token(NamedTuple):
    """One token of a reply, with the log-probabilities of the likeliest tokens in its place."""

    text: str
    logprob: float
    alternatives: Mapping[str, float]


@dataclass(frozen=True)
class ChatCall:
    """One try at getting a reply."""

    model: str
    messages: Sequence[Mapping[str, Any]]  # each has "role" and "content", and may have "images"
    schema: Schema | None  # as the server's `fit_schema` returned it
    context_tokens: int
    reply_tokens: int
    temperature: float
    seed: int
    timeout: float
    think: bool | None = None  # None where the model is not known to be able to
    logprobs: bool = False

    @property
    def words(self) -> int:
        """How many the prompt has. Each is at least one token."""
        return sum(len(str(message["content"]).split()) for message in self.messages)


@dataclass
class StreamedReply:
    """What has come so far, so that a call that fails is on record as far as it got."""

    text: str = ""
    thinking: str = ""
    tokens: list[Token] = field(default_factory=list)  # of `text`, if asked for and to be had
    prompt_tokens: int = 0
    output_tokens: int = 0
    load_seconds: float = 0.0  # spent on loading the model, which is not counted as the call's
    end_reason: str | None = None  # ENDED_NORMALLY, or the server's word for why the reply was cut


@dataclass(frozen=True)
class Embedding:
    """A text's vector, and how many tokens the text came to."""

    vector: Sequence[float]
    tokens: int


class ModelServer(Protocol):
    """One server's API. It limits, retries and records nothing: ModelClient does that.

    A method raises ModelUnavailable when the server or the model is not there, which pauses a
    batch, and another ModelError when the call itself is at fault.
    """

    @property
    def name(self) -> str:
        """What an error message calls this server."""

    @property
    def endpoint(self) -> Endpoint:
        """Where it is. A home's calls to one address share one limit on calls under way."""

    def find_model(self, name: str | None) -> InstalledModel:
        """The model of that name, or ModelMissing. With no name, the best one that can chat."""

    def slots(self) -> int:
        """How many calls it works on at once, or 1 if that cannot be told."""

    def fit_schema(self, schema: Schema) -> Schema:
        """A copy of the schema without what this server cannot hold a model to."""

    def chat(self, call: ChatCall, reply: StreamedReply, halt: threading.Event) -> None:
        """Fill `reply` as it streams in, and return once the server has said that it is over.

        Raises TransientFailure if another try is worth making, and Halted soon after `halt` is
        set. A prompt beyond the context must raise `context_overflow`, and never be cut to fit.
        """

    def embed(self, model: str, text: str) -> Embedding:
        """The text's vector. Raises TooLongToEmbed if a shorter text may succeed."""


def context_overflow(context_tokens: int) -> ModelError:
    """The error for a prompt that does not fit, whether the client or the server finds it out."""
    return ModelError(
        f"the prompt overflows the model's context of {context_tokens} tokens. "
        'Raise [limits] context, or shorten the input with reader = "excerpt".'
    )
