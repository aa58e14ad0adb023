"""What a server or a model does unasked. A reply shows it once, and later calls allow for it."""

from dataclasses import replace

from multidraft.base.errors import ModelError
from multidraft.log.caller import Caller
from multidraft.model.channel import Channel
from multidraft.model.key_order import was_sorted
from multidraft.model.protocol import ENDED_NORMALLY, ChatCall, StreamedReply
from multidraft.model.replies import split_thinking

FORCED_THINKING_TOKENS = 2048  # for a model that cannot be told not to think


class QuirkFound(ModelError):
    """The reply showed a quirk, which the next try allows for."""


def with_thinking(call: ChatCall, caller: Caller, channel: Channel) -> ChatCall:
    """Thinking has tokens of its own, so that it does not spend the reply's."""
    tokens = caller.thinking_tokens
    if call.model in channel.must_think:
        tokens = tokens or FORCED_THINKING_TOKENS
    if not tokens:
        return call
    return replace(call, think=True, reply_tokens=call.reply_tokens + tokens)


def notice_thinking(reply: StreamedReply, call: ChatCall, channel: Channel) -> None:
    if call.think:
        return
    answer, inline_thinking = split_thinking(reply.text)
    was_cut = reply.end_reason != ENDED_NORMALLY
    if was_cut and (reply.thinking or inline_thinking):
        quirk = "the model thought, though it was not asked to, and had no tokens left"
    elif call.think is False and call.schema and not answer.startswith("{"):
        quirk = "with thinking off, the schema was dropped"  # as Ollama does before 0.31.2
    else:
        return
    channel.must_think.add(call.model)
    raise QuirkFound(quirk)


def notice_sorting(reply: StreamedReply, call: ChatCall, channel: Channel) -> None:
    answer, _ = split_thinking(reply.text)
    if call.schema and was_sorted(answer, call.schema):
        channel.sorts_keys = True
        raise QuirkFound("the server sorted the schema's keys")
