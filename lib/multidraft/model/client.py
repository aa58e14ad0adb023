"""The one way to the model: every call passes one limit and one budget, and is on record."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from typing import Any

from multidraft.base.activity import Activity
from multidraft.base.errors import Halted, ModelError, ModelUnavailable, describe
from multidraft.base.home import Home
from multidraft.base.values import storable
from multidraft.formats import records as r
from multidraft.log import Entry, Log, Row
from multidraft.log.caller import Caller
from multidraft.model import server
from multidraft.model.slots import Slots
from multidraft.topology import Topology

FIRST_PAUSE = 0.25
DIGEST_SECONDS = 30.0
EMBEDDED_CHARACTERS = 2000


class ModelClient:
    def __init__(self, name: str, home: Home, log: Log, topology: Topology) -> None:
        self._topic, self._log, self._topology = f"call.{name}", log, topology
        self._slots = Slots(home, topology.limits.concurrent_calls)
        self._found: dict[str | None, tuple[float, tuple[str, str]]] = {}
        self.calls, self.activity = 0, Activity()

    def chat(
        self,
        caller: Caller,
        messages: Sequence[Mapping[str, Any]],
        format: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> str:
        """The model's whole reply, without its thinking. Anything less raises ModelError."""
        limits = self._topology.limits
        model, digest = self._find(caller.model or self._topology.model)
        from multidraft.model.stream import Transient, overflow

        # A word is at least one token. Servers that ignore `truncate` would cut such a prompt.
        if sum(len(str(message["content"]).split()) for message in messages) > limits.context:
            raise overflow(limits.context)
        attempt = 0
        while True:
            options = {
                "num_ctx": limits.context,  # one value for every call: another reloads the model
                "num_predict": max_tokens or limits.reply_tokens,
                "temperature": temperature,
                "seed": seed + 1000 * attempt,
            }
            recorded = storable([_without_images(message) for message in messages])
            began = r.CallBegan(model, digest, recorded, options, format, caller.voice, attempt)
            try:
                with self.activity, self._slots.hold(caller.halt):
                    return self._call(caller, began, messages)
            except ModelUnavailable:
                self._found.clear()
                raise
            except Transient as error:
                if attempt == limits.retries:
                    raise ModelError(f"{error} ({attempt + 1} tries). See Ollama's log.") from None
            if caller.halt.wait(FIRST_PAUSE * 2**attempt):
                raise Halted
            attempt += 1

    def embed(self, caller: Caller, text: str) -> Sequence[float]:
        """Of the text's start. It takes no slot: a drafter may be waiting, behind a long call."""
        text = storable(text[:EMBEDDED_CHARACTERS]) or " "
        while True:
            try:
                return self._embed(caller, text)
            except server.TooLong:
                # Ollama is to cut a long input itself, but often does not (ollama#14186).
                if not (text := text[: len(text) // 2]):
                    raise

    def _embed(self, caller: Caller, text: str) -> Sequence[float]:
        model, digest = self._find(caller.model)
        # A row of no request is never pruned, so it must not quote one.
        kept = (
            {"content": text} if caller.request else {"content": "", "sha256": _hash(text.encode())}
        )
        began = r.CallBegan(model, digest, [{"role": "input", **kept}], {"num_predict": 0})
        row, started, tokens, error = self._begin(caller, began), time.monotonic(), 0, None
        try:
            with self.activity:
                vector, tokens = server.embed(model, text)
        except ModelError as raised:
            error = raised
        ended = r.CallEnded(
            prompt_tokens=tokens,
            seconds=round(time.monotonic() - started, 3),
            error=describe(error) if error else None,
            outage=isinstance(error, ModelUnavailable),
        )
        with self._log.transaction() as transaction:
            transaction.append(Entry(self._topic, ended, row.request, caller.round, row.id))
        if error:
            raise error
        return vector

    def _find(self, model: str | None) -> tuple[str, str]:
        known = self._found.get(model)
        if known is None or time.monotonic() - known[0] > DIGEST_SECONDS:
            known = self._found[model] = (time.monotonic(), server.find(model))
        return known[1]

    def _call(
        self, caller: Caller, began: r.CallBegan, messages: Sequence[Mapping[str, Any]]
    ) -> str:
        from multidraft.model import replies, stream

        if caller.halt.is_set():
            raise Halted
        row = self._begin(caller, began)
        call = {"model": began.model, "messages": messages, "options": began.options}
        received, started, error = stream.Received(), time.monotonic(), None
        try:
            timeout = self._topology.limits.call_timeout
            stream.chat(call | {"format": began.format}, received, caller.halt, timeout)
            if received.prompt_tokens + received.output_tokens >= began.options["num_ctx"]:
                raise stream.overflow(began.options["num_ctx"])
            if received.done_reason != "stop":
                raise ModelError(
                    f"the reply was cut ({received.done_reason}) after {received.output_tokens} "
                    "tokens. Raise [limits] reply_tokens, or [budget] tokens if that is spent."
                )
        except BaseException as raised:
            error = raised
        text, thinking = replies.split_thinking(_storable_text(received.text))
        if not text and not error:
            error = ModelError("the reply was empty. Try another model or instruction.")
        ended = r.CallEnded(
            text,
            _storable_text(received.thinking) + thinking,
            received.prompt_tokens,
            received.output_tokens,
            round(max(0.0, time.monotonic() - started - received.load_seconds), 3),
            error=("cancelled" if isinstance(error, Halted) else describe(error))
            if error
            else None,
            outage=isinstance(error, ModelUnavailable),
        )
        with self._log.transaction() as transaction:
            transaction.append(Entry(self._topic, ended, caller.request, caller.round, row.id))
        if error:
            raise error
        return text

    def _begin(self, caller: Caller, began: r.CallBegan) -> Row[Any]:
        """Check the budget and record the call in one step, so that no two calls share the rest."""
        budget = self._topology.budget
        with self._log.transaction() as transaction:
            rows = self._log.about([caller.request], [r.CallBegan, r.CallEnded])
            ended = [row.record for row in rows if isinstance(row.record, r.CallEnded)]
            calls = len(rows) - len(ended) - sum(each.outage for each in ended)
            left = budget.tokens - sum(each.prompt_tokens + each.output_tokens for each in ended)
            if calls >= budget.calls or left <= 0:
                spent = "calls" if calls >= budget.calls else "tokens"
                raise ModelError(
                    f"the request has spent its budget of {getattr(budget, spent)} {spent}. "
                    f"Raise [budget] {spent}."
                )
            began.options["num_predict"] = min(began.options["num_predict"], left)
            self.calls += 1
            return transaction.append(
                Entry(
                    self._topic, began, caller.request or None, caller.round, caller.cause or None
                )
            )


def _storable_text(text: str) -> str:
    return text.encode(errors="replace").decode()


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _without_images(message: Mapping[str, Any]) -> dict[str, Any]:
    """The input's row has the image; the call's row names it by its hash."""
    hashes = [_hash(image) for image in message.get("images", ())]
    return {**message, "images": hashes} if hashes else dict(message)
