"""Making one version: each learned voice's weights, and the score."""

from collections.abc import Sequence
from functools import partial
from threading import Event

from multidraft.base.errors import Halted
from multidraft.deciding.track import EARNED_AFTER
from multidraft.formats import records as r
from multidraft.learner.lessons import Lesson, LessonReader
from multidraft.learning.embeddings import Embeddings
from multidraft.learning.examples import Examples, Snapshot
from multidraft.learning.folds import folds
from multidraft.learning.guessing import method_of
from multidraft.learning.methods.protocol import Case, Example, Guess, Method
from multidraft.learning.versions import version_of
from multidraft.learning.weights import WeightStore
from multidraft.log.caller import Caller
from multidraft.runtime.services import ProcessServices
from multidraft.topology.learned import LearnedVoice, learned_drafters, learned_voices

HeldOut = dict[int, Guess | None]  # by the place of an example that was tried


class Trainer:
    """It keeps its lessons and methods between versions, with all that they have worked out."""

    def __init__(self, services: ProcessServices, examples: Examples, weights: WeightStore) -> None:
        self._services = services
        self._weights = weights
        self._reader = LessonReader(services, examples)
        self._voices = learned_voices(services.topology)
        drafters = learned_drafters(services.topology)
        self._servers = {voice: drafter.server for drafter, voice in drafters}
        self._methods: dict[LearnedVoice, Method] = {}

    def train(self, basis: str, snapshot: Snapshot, halt: Event) -> r.Learned:
        """Runs on a job's thread. The weights are stored before it returns."""
        lessons = self._reader.lessons(snapshot.examples)
        weights = {}
        held_out = {}
        for voice in self._voices:
            examples = [Example(self._case(voice, one, halt), one.label.answer) for one in lessons]
            if examples and (learned := self._method(voice).train(examples)):
                weights[voice.name] = learned
                held_out[voice] = self._held_out(voice, examples, halt)
        scorer = None
        if weights or sum(bool(lesson.other_offers) for lesson in lessons) >= EARNED_AFTER:
            scorer = self._scorer(lessons, held_out)
        version = version_of(basis, snapshot.examples)
        self._weights.put(version, weights)
        return r.Learned(
            job=self._services.topology.name,
            name=version,
            basis=basis,
            examples=len(lessons),
            through=snapshot.through,
            methods=tuple(_summary(voice, lessons, held_out.get(voice)) for voice in self._voices),
            scorer=scorer,
            unfit=len(snapshot.examples) - len(lessons),
        )

    def _method(self, voice: LearnedVoice) -> Method:
        if voice not in self._methods:
            self._methods[voice] = method_of(voice, self._services.topology.task)
        return self._methods[voice]

    def _case(self, voice: LearnedVoice, lesson: Lesson, halt: Event) -> Case:
        model = voice.embeddings
        if model not in lesson.cases:
            vector = None
            if model:
                # The request is over, so the call is not charged to it.
                caller = Caller("", 0, "", halt, model, server=self._servers[voice])
                embed = partial(self._services.model_client.embed, caller)
                vector = Embeddings(self._services.home, model).of(lesson.source.text, embed)
            lesson.cases[model] = Case(lesson.source, vector)
        return lesson.cases[model]

    def _held_out(self, voice: LearnedVoice, examples: Sequence[Example], halt: Event) -> HeldOut:
        method = self._method(voice)
        guesses: HeldOut = {}
        for fold in folds(len(examples)):
            if halt.is_set():
                raise Halted
            if learned := method.train([examples[place] for place in fold.train_on]):
                cases = [examples[place].case for place in fold.try_on]
                guesses.update(zip(fold.try_on, method.load(learned).guess(cases), strict=True))
        return guesses

    def _scorer(self, lessons: list[Lesson], held_out: dict[LearnedVoice, HeldOut]) -> r.Scorer:
        from multidraft.learning.fitting import fit_scorer  # slow to import

        trials = []
        for place in (place for fold in folds(len(lessons)) for place in fold.try_on):
            guesses = {voice: own.get(place) for voice, own in held_out.items()}
            trials.append(self._reader.trial(lessons[place], guesses))
        return fit_scorer(trials)


def _summary(
    voice: LearnedVoice, lessons: list[Lesson], held_out: HeldOut | None
) -> r.TrainedMethod:
    tried = (held_out or {}).items()
    right = sum(lessons[place].is_right(guess.answer) for place, guess in tried if guess)
    return r.TrainedMethod(voice.name, held_out is not None, right, len(tried))
