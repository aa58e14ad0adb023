"""Answering with what a version has learned."""

import functools
from collections.abc import Sequence

from multidraft.base.errors import Abstain
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.formats.document import Document
from multidraft.formats.extension_api import Answer
from multidraft.formats.values import Source, source_of
from multidraft.learning.embeddings import Embed, Embeddings
from multidraft.learning.methods.catalogue import make_method, methods_for
from multidraft.learning.methods.protocol import Case, Guess, Method, Trained
from multidraft.learning.versions import Versions
from multidraft.learning.weights import WeightStore
from multidraft.story.round import Round
from multidraft.topology import Task, Topology
from multidraft.topology.learned import LearnedVoice

DIGITS = 6


def method_of(voice: LearnedVoice, task: Task) -> Method:
    return make_method(voice.method or methods_for(task)[0], task)


def rounded_sureness(guess: Guess) -> dict[str, float]:
    return {name: round(float(chance), DIGITS) for name, chance in guess.sureness.items()}


class Guesser:
    """For one job. It keeps the weights that it last used in memory."""

    def __init__(self, home: Home, topology: Topology, versions: Versions) -> None:
        self._versions = versions
        self._home = home
        self._task = topology.task
        self._weights = WeightStore(home, topology.name)
        self._loaded: dict[LearnedVoice, tuple[str, Trained]] = {}  # each with its version
        self._method = functools.cache(functools.partial(method_of, task=self._task))

    def answer(
        self, round_: Round, voice: LearnedVoice, document: Document, embed: Embed
    ) -> Answer:
        """By the round's version. Raises Abstain if it has no answer.

        The text is embedded even then, so that later versions can be tried on it with no model.
        """
        vector = None
        if voice.embeddings:
            vector = Embeddings(self._home, voice.embeddings).of(document.text, embed)
        case = Case(source_of(document, self._task.conventions), vector)
        (answer,) = self.answers(voice, self._versions.used_in(round_), [case])
        if answer is None:
            raise Abstain("what it has learned finds no whole answer in this input")
        return answer

    def cases_at_hand(self, voice: LearnedVoice, sources: Sequence[Source]) -> list[Case | None]:
        """It calls no model: None stands for a case that lacks its embedding."""
        if voice.embeddings is None:
            return [Case(source) for source in sources]
        embeddings = Embeddings(self._home, voice.embeddings)
        vectors = embeddings.at_hand([source.text for source in sources])
        return [
            None if vector is None else Case(source, vector)
            for source, vector in zip(sources, vectors, strict=True)
        ]

    def answers(
        self, voice: LearnedVoice, learned: r.Learned | None, cases: Sequence[Case]
    ) -> list[Answer | None]:
        """One for each case, or None where it finds none. Raises Abstain if it can give none."""
        if learned is None:
            raise Abstain("nothing has been learned yet")
        working = f"learned from {learned.examples:,} confirmed row(s)"
        return [
            Answer(guess.answer, working, rounded_sureness(guess), learned.name) if guess else None
            for guess in self._trained(voice, learned).guess(cases)
        ]

    def _trained(self, voice: LearnedVoice, learned: r.Learned) -> Trained:
        version, trained = self._loaded.get(voice, (None, None))
        if trained and version == learned.name:
            return trained
        method = next((one for one in learned.methods if one.name == voice.name), None)
        if method is None:
            raise Abstain(f"the Learner's topology has no learned voice {voice.name}")
        if not method.has_learned:
            raise Abstain(f"{learned.examples:,} confirmed row(s) are too little to go on")
        weights = self._weights.get(learned.name, voice.name)
        if weights is None:
            raise Abstain(f"this home lacks the weights of {learned.name}: run a Learner in it")
        trained = self._method(voice).load(weights)
        self._loaded[voice] = (learned.name, trained)
        return trained
