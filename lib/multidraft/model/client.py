"""The one way to the model: every call passes one meter and budget, and is recorded (rule 16)."""

import hashlib
import logging
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from multidraft.base.activity import Activity
from multidraft.base.errors import Halted, ModelError, ModelUnavailable, describe
from multidraft.base.home import Home
from multidraft.base.values import storable
from multidraft.formats import records as r
from multidraft.log import Entry, Log, Row, Transaction
from multidraft.log.caller import Caller
from multidraft.model import budget, quirks
from multidraft.model.channel import Channel
from multidraft.model.key_order import Padded
from multidraft.model.protocol import (
    ENDED_NORMALLY,
    ChatCall,
    InstalledModel,
    StreamedReply,
    Token,
    TooLongToEmbed,
    TransientFailure,
    context_overflow,
)
from multidraft.model.replies import split_thinking
from multidraft.topology import Topology
from multidraft.topology.spec import Server

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.25  # doubles with each further try
SEED_STEP = 1000  # between tries, so that a retry does not run into the same fault
EMBEDDED_CHARACTERS = 2000


class Completion(NamedTuple):
    """A whole reply, without its thinking."""

    text: str
    tokens: Sequence[Token]  # empty unless they were asked for, and the server gives them


class ModelClient:
    """One process's calls to the model. Any of its threads may use it."""

    def __init__(self, name: str, home: Home, log: Log, topology: Topology) -> None:
        self.calls = 0
        self.activity = Activity()
        self._topic = f"call.{name}"
        self._home = home
        self._log = log
        self._topology = topology
        own = next((instance for instance in topology.instances if instance.name == name), None)
        self._own_server = topology.server_of(own) if own else topology.server_named(None)
        self._channels: dict[Server, Channel] = {}
        self._mutex = threading.Lock()

    def slots(self, model: str | None) -> int:
        """How many calls this process's own server takes at once. 1 while it is not to be had."""
        channel = self._channel(None)
        try:
            channel.find_model(model or self._topology.model)
        except ModelUnavailable:
            return 1
        return channel.slots.count

    # Chat

    def chat(
        self,
        caller: Caller,
        messages: Sequence[Mapping[str, Any]],
        format: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        seed: int = 0,
        logprobs: bool = False,
    ) -> Completion:
        """Anything less than a whole reply raises ModelError.

        `format` is a JSON Schema. It binds the model only as far as the server can enforce it, so
        the reply has yet to be validated.
        """
        limits = self._topology.limits
        channel = self._channel(caller.server)
        model = channel.find_model(caller.model or self._topology.model)
        call = ChatCall(
            model=model.name,
            messages=messages,
            schema=None if format is None else channel.server.fit_schema(format),
            context_tokens=limits.context,  # one value for every call: another reloads the model
            reply_tokens=max_tokens or limits.reply_tokens,
            temperature=temperature,
            seed=seed,
            timeout=limits.call_timeout,
            think=False if model.can_think else None,
            logprobs=logprobs,
        )
        if call.words > limits.context:  # some servers would cut such a prompt, whatever we ask
            raise context_overflow(limits.context)
        return self._chat_with_retries(caller, channel, model, call)

    def _chat_with_retries(
        self, caller: Caller, channel: Channel, model: InstalledModel, call: ChatCall
    ) -> Completion:
        recorded_messages = storable([_without_images(message) for message in call.messages])
        attempt = 0
        while True:
            began = r.CallBegan(
                model=model.name,
                digest=model.digest,
                messages=recorded_messages,
                options={},  # known once the budget has been checked
                voice=caller.voice,
                attempt=attempt,
                server=channel.table.name if channel.table in self._topology.server else None,
                slots=channel.slots.count,
            )
            try:
                with self.activity, channel.slots.hold(caller.halt):
                    return self._chat_once(caller, channel, call, began)
            except ModelUnavailable:
                channel.forget_models()
                raise
            except quirks.QuirkFound as quirk:  # each is found only once, so this ends
                logger.info("trying a call to %s again: %s", model.name, quirk)
                continue
            except TransientFailure as failure:
                if attempt == self._topology.limits.retries:
                    raise ModelError(
                        f"{failure} ({attempt + 1} tries). See {channel.server.name}'s log."
                    ) from None
                logger.info("trying a call to %s again: %s", model.name, failure)

            if caller.halt.wait(FIRST_RETRY_SECONDS * 2**attempt):
                raise Halted
            attempt += 1
            call = replace(call, seed=call.seed + SEED_STEP)

    def _chat_once(
        self, caller: Caller, channel: Channel, call: ChatCall, began: r.CallBegan
    ) -> Completion:
        """Make one try. However it ends, its start and its end are on record."""
        if caller.halt.is_set():
            raise Halted
        call = quirks.with_thinking(call, caller, channel)
        padded = Padded.of(call.schema) if call.schema and channel.sorts_keys else None
        if padded:
            call = replace(call, schema=padded.schema)
        with self._log.transaction() as transaction:
            tokens_left = self._tokens_left(caller)
            call = replace(call, reply_tokens=min(call.reply_tokens, tokens_left))
            began = structs.replace(began, options=_recorded_options(call), format=call.schema)
            began_row = self._record_start(transaction, caller, began)

        reply = StreamedReply()
        started = time.monotonic()
        try:
            channel.chat(call, reply, caller.halt)
            quirks.notice_thinking(reply, call, channel)
            _require_whole(reply, call)
            if not padded:
                quirks.notice_sorting(reply, call, channel)
        except BaseException as error:
            self._record_end(began_row, _chat_ended(reply, started, error))
            raise
        ended = _chat_ended(reply, started)
        self._record_end(began_row, ended)
        return Completion(padded.restored(ended.text) if padded else ended.text, reply.tokens)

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
        channel = self._channel(caller.server)
        model = channel.find_model(caller.model)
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
                embedding = channel.server.embed(model.name, text)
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

    def _channel(self, server: str | None) -> Channel:
        table = self._topology.server_named(server) if server else self._own_server
        with self._mutex:
            if table not in self._channels:
                self._channels[table] = Channel(table, self._home, self._topology.limits)
            return self._channels[table]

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
    options = {
        "num_ctx": call.context_tokens,
        "num_predict": call.reply_tokens,
        "temperature": call.temperature,
        "seed": call.seed,
    }
    if call.think is not None:
        options["think"] = call.think
    return options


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
