"""The one way to the model: every call passes one meter and budget, and is recorded (rule 16)."""

import hashlib
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from multidraft.base.activity import Activity
from multidraft.base.errors import Halted, ModelError, ModelUnavailable, describe
from multidraft.base.home import Home
from multidraft.base.values import storable
from multidraft.formats import records as r
from multidraft.log import Entry, Log, Row, Transaction
from multidraft.log.caller import Caller
from multidraft.model import budget
from multidraft.model.protocol import (
    ENDED_NORMALLY,
    ChatCall,
    InstalledModel,
    StreamedReply,
    TooLongToEmbed,
    TransientFailure,
    context_overflow,
)
from multidraft.model.replies import split_thinking
from multidraft.model.servers import model_server
from multidraft.model.slots import CallSlots
from multidraft.topology import Topology

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.25  # doubles with each further try
SEED_STEP = 1000  # between tries, so that a retry does not run into the same fault
LOOKUP_SECONDS = 30.0  # how long a model's digest is believed
EMBEDDED_CHARACTERS = 2000


@dataclass(frozen=True)
class _Lookup:
    model: InstalledModel
    made_at: float


class ModelClient:
    """One process's calls to the model. Any of its threads may use it."""

    def __init__(self, name: str, home: Home, log: Log, topology: Topology) -> None:
        self.calls = 0
        self.activity = Activity()
        self._topic = f"call.{name}"
        self._log = log
        self._topology = topology
        self._server = model_server()
        self._slots = CallSlots(home, self._server.address, topology.limits.concurrent_calls)
        self._lookups: dict[str | None, _Lookup] = {}

    # Chat

    def chat(
        self,
        caller: Caller,
        messages: Sequence[Mapping[str, Any]],
        format: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> str:
        """The model's whole reply, without its thinking. Anything less raises ModelError.

        `format` is a JSON Schema. It binds the model only as far as the server can enforce it, so
        the reply has yet to be validated.
        """
        limits = self._topology.limits
        model = self._find_model(caller.model or self._topology.model)
        # A word is at least one token. Some servers would cut such a prompt, whatever we ask.
        if _count_words(messages) > limits.context:
            raise context_overflow(limits.context)
        call = ChatCall(
            model=model.name,
            messages=messages,
            schema=None if format is None else self._server.fit_schema(format),
            context_tokens=limits.context,  # one value for every call: another reloads the model
            reply_tokens=max_tokens or limits.reply_tokens,
            temperature=temperature,
            seed=seed,
            timeout=limits.call_timeout,
        )
        return self._chat_with_retries(caller, model, call)

    def _chat_with_retries(self, caller: Caller, model: InstalledModel, call: ChatCall) -> str:
        recorded_messages = storable([_without_images(message) for message in call.messages])
        attempt = 0
        while True:
            began = r.CallBegan(
                model=model.name,
                digest=model.digest,
                messages=recorded_messages,
                options={},  # known once the budget has been checked
                format=call.schema,
                voice=caller.voice,
                attempt=attempt,
            )
            try:
                with self.activity, self._slots.hold(caller.halt):
                    return self._chat_once(caller, call, began)
            except ModelUnavailable:
                self._lookups.clear()
                raise
            except TransientFailure as failure:
                if attempt == self._topology.limits.retries:
                    raise ModelError(
                        f"{failure} ({attempt + 1} tries). See {self._server.name}'s log."
                    ) from None
                logger.info("trying a call to %s again: %s", model.name, failure)

            if caller.halt.wait(FIRST_RETRY_SECONDS * 2**attempt):
                raise Halted
            attempt += 1
            call = replace(call, seed=call.seed + SEED_STEP)

    def _chat_once(self, caller: Caller, call: ChatCall, began: r.CallBegan) -> str:
        """Make one try. However it ends, its start and its end are on record."""
        if caller.halt.is_set():
            raise Halted
        with self._log.transaction() as transaction:
            tokens_left = self._tokens_left(caller)
            call = replace(call, reply_tokens=min(call.reply_tokens, tokens_left))
            began.options.update(_recorded_options(call))
            began_row = self._record_start(transaction, caller, began)

        reply = StreamedReply()
        started = time.monotonic()
        try:
            self._server.chat(call, reply, caller.halt)
            _require_whole(reply, call)
        except BaseException as error:
            self._record_end(began_row, _chat_ended(reply, started, error))
            raise
        ended = _chat_ended(reply, started)
        self._record_end(began_row, ended)
        return ended.text

    # Embeddings

    def embed(self, caller: Caller, text: str) -> Sequence[float]:
        """The vector of the text's start.

        It takes no slot, since a drafter may be waiting for it while a long call holds them all.
        """
        text = storable(text[:EMBEDDED_CHARACTERS]) or " "
        while True:
            try:
                return self._embed_once(caller, text)
            except TooLongToEmbed:
                text = text[: len(text) // 2]
                if not text:
                    raise

    def _embed_once(self, caller: Caller, text: str) -> Sequence[float]:
        model = self._find_model(caller.model)
        message = {"role": "input", "content": text}
        if not caller.request:  # a row of no request is never pruned, so it must not quote one
            message = {"role": "input", "content": "", "sha256": _sha256(text.encode())}
        began = r.CallBegan(model.name, model.digest, [message], options={"num_predict": 0})
        with self._log.transaction() as transaction:
            self._tokens_left(caller)  # raises if the budget is spent
            began_row = self._record_start(transaction, caller, began)

        started = time.monotonic()
        try:
            with self.activity:
                embedding = self._server.embed(model.name, text)
        except ModelError as error:
            failed = r.CallEnded(
                seconds=_seconds_since(started),
                error=describe(error),
                outage=isinstance(error, ModelUnavailable),
            )
            self._record_end(began_row, failed)
            raise
        ended = r.CallEnded(prompt_tokens=embedding.tokens, seconds=_seconds_since(started))
        self._record_end(began_row, ended)
        return embedding.vector

    # What both share

    def _find_model(self, name: str | None) -> InstalledModel:
        now = time.monotonic()
        lookup = self._lookups.get(name)
        if lookup is None or now - lookup.made_at > LOOKUP_SECONDS:
            lookup = _Lookup(self._server.find_model(name), made_at=now)
            self._lookups[name] = lookup
        return lookup.model

    def _tokens_left(self, caller: Caller) -> int:
        """Ask in the transaction that records the call, so that no two calls share what is left."""
        rows = self._log.about([caller.request], [r.CallBegan, r.CallEnded])
        return budget.tokens_left(self._topology.budget, (row.record for row in rows))

    def _record_start(
        self, transaction: Transaction, caller: Caller, began: r.CallBegan
    ) -> Row[r.CallBegan]:
        self.calls += 1
        request = caller.request or None
        cause = caller.cause or None
        return transaction.append(Entry(self._topic, began, request, caller.round, cause))

    def _record_end(self, began_row: Row[r.CallBegan], ended: r.CallEnded) -> None:
        entry = Entry(self._topic, ended, began_row.request, began_row.round, began_row.id)
        with self._log.transaction() as transaction:
            transaction.append(entry)


def _count_words(messages: Sequence[Mapping[str, Any]]) -> int:
    return sum(len(str(message["content"]).split()) for message in messages)


def _require_whole(reply: StreamedReply, call: ChatCall) -> None:
    """Raise ModelError for a reply that the server ended properly, but that is no answer."""
    if reply.prompt_tokens + reply.output_tokens >= call.context_tokens:
        raise context_overflow(call.context_tokens)
    if reply.end_reason != ENDED_NORMALLY:
        raise ModelError(
            f"the reply was cut ({reply.end_reason}) after {reply.output_tokens} tokens. "
            "Raise [limits] reply_tokens, or [budget] tokens if that is spent."
        )
    answer, _ = split_thinking(reply.text)
    if not answer:
        raise ModelError("the reply was empty. Try another model or instruction.")


def _recorded_options(call: ChatCall) -> dict[str, Any]:
    """The call's settings under the names that the log has for them, whatever the server."""
    return {
        "num_ctx": call.context_tokens,
        "num_predict": call.reply_tokens,
        "temperature": call.temperature,
        "seed": call.seed,
    }


def _chat_ended(
    reply: StreamedReply, started: float, error: BaseException | None = None
) -> r.CallEnded:
    answer, inline_thinking = split_thinking(_without_surrogates(reply.text))
    reason = None
    if isinstance(error, Halted):
        reason = "cancelled"
    elif error is not None:
        reason = describe(error)
    return r.CallEnded(
        text=answer,
        thinking=_without_surrogates(reply.thinking) + inline_thinking,
        prompt_tokens=reply.prompt_tokens,
        output_tokens=reply.output_tokens,
        seconds=_seconds_since(started + reply.load_seconds),
        error=reason,
        outage=isinstance(error, ModelUnavailable),
    )


def _seconds_since(moment: float) -> float:
    return round(max(0.0, time.monotonic() - moment), 3)


def _without_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def _without_images(message: Mapping[str, Any]) -> dict[str, Any]:
    """The input's row has the image, so the call's row only names it by its hash."""
    recorded = dict(message)
    if message.get("images"):
        recorded["images"] = [_sha256(image) for image in message["images"]]
    return recorded


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
