"""Which of a topology's drafters are learned voices, and what the Learner must train for them."""

from typing import NamedTuple

from multidraft.base.errors import InputError
from multidraft.topology.spec import Drafter, Topology

STRATEGY = "learned"


class LearnedVoice(NamedTuple):
    """The options of the strategy `learned`."""

    method: str | None = None  # None is the first that suits the task
    embeddings: str | None = None  # a model

    @classmethod
    def of(cls, drafter: Drafter) -> "LearnedVoice | None":
        if drafter.strategy != STRATEGY:
            return None
        return cls(drafter.options.get("method"), drafter.options.get("embeddings"))

    @property
    def name(self) -> str:
        method = self.method or STRATEGY
        return f"{method}@{self.embeddings}" if self.embeddings else method


def learned_drafters(topology: Topology) -> list[tuple[Drafter, LearnedVoice]]:
    pairs = [(drafter, LearnedVoice.of(drafter)) for drafter in topology.reason_plan]
    return [(drafter, voice) for drafter, voice in pairs if voice]


def learned_voices(topology: Topology) -> list[LearnedVoice]:
    return list(dict.fromkeys(voice for _, voice in learned_drafters(topology)))


def check_learned_voices(topology: Topology) -> None:
    drafters = learned_drafters(topology)
    for drafter, voice in drafters:
        if not topology.learner:
            raise InputError(
                f"{drafter.name} is a learned voice, but nothing trains it. "
                "Add the table [[learner]]."
            )
        if not all(option is None or isinstance(option, str) for option in voice):
            raise InputError(f"the method and the embeddings of {drafter.name} must be names.")
        if voice.method is None and any(other.method for _, other in drafters):
            raise InputError(
                f"{drafter.name} names no method, so it may repeat another learned voice. "
                'Give it one, such as method = "rank".'
            )
