"""What a call asks for, by whichever of OpenAI's two routes it came."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from multidraft.app.terms import Terms
from multidraft.gateway.openai_api.answer_form import AnswerForm
from multidraft.gateway.openai_api.messages import Conversation, unsupported
from multidraft.gateway.responses import Refusal
from multidraft.story.result import Result
from multidraft.topology import Topology

# Each voice has its own sampling, length and thinking.
_OF_SAMPLING = """temperature top_p top_k min_p typical_p seed frequency_penalty presence_penalty
    repetition_penalty repeat_penalty repeat_last_n logit_bias mirostat mirostat_eta mirostat_tau
    tfs_z max_tokens max_completion_tokens max_output_tokens num_ctx num_predict reasoning
    reasoning_effort think verbosity"""
# These are about accounts, caches and speed, or about tools that are not called.
_OF_NO_EFFECT = """user metadata store service_tier safety_identifier prompt_cache_key
    prompt_cache_retention prediction keep_alive truncation parallel_tool_calls max_tool_calls
    functions"""
IGNORED_KEYS = (*_OF_SAMPLING.split(), *_OF_NO_EFFECT.split())
# These are accepted only with a value that asks for nothing.
HARMLESS_VALUES: dict[str, tuple[Any, ...]] = {
    "n": (1,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "modalities": (["text"],),
    "function_call": ("auto", "none"),
    "background": (False,),
    "include": (["reasoning.encrypted_content"],),
}


@dataclass(frozen=True)
class Call:
    model: str
    conversation: Conversation
    form: AnswerForm
    ignored: list[str]
    wants_stream: bool = False
    wants_usage_chunk: bool = False

    @property
    def terms(self) -> Terms:
        return Terms(
            instruction="\n".join(self.conversation.instructions) or None,
            history=tuple(self.conversation.history),
            schema=self.form.added_schema,
        )

    def support_of(self, result: Result) -> dict[str, Any]:
        """The extra field `multidraft` of a reply."""
        return {
            "request": result.request,
            "outcome": result.outcome,
            "accepted": result.accepted,
            "confidence": result.confidence,
            "reason": result.reason,
            "ignored": self.ignored,
        }


def require_model(name: str, topology: Topology) -> None:
    if name != topology.name:
        message = f'there is no model "{name}". Use "{topology.name}".'
        raise Refusal(404, "model_not_found", message, "model")


def refuse_unsupported_keys(given: dict[str, Any], used: Collection[str]) -> None:
    """Nobody can say that an unknown key changes nothing, so it is refused too."""
    for key, value in given.items():
        if key in used or key in IGNORED_KEYS or value in (None, [], {}):
            continue
        if key not in HARMLESS_VALUES:
            raise unsupported(key, key)
        if value not in HARMLESS_VALUES[key]:
            raise unsupported(key, f"that value of {key}")


def ignored_in(given: dict[str, Any], form: AnswerForm) -> list[str]:
    ignored = [key for key in IGNORED_KEYS if given.get(key) is not None]
    if given.get("tools") and not form.function:
        ignored.append("tools")
    if given.get("stop") and form.is_json:
        ignored.append("stop")
    return ignored
