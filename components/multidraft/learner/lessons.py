"""The job's examples in the form that training needs, judged as Action would judge them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from multidraft.base.values import digest, storable
from multidraft.checks import Judge, comparer
from multidraft.deciding.doubts import Reading
from multidraft.deciding.score import Offer, evidence_for_each
from multidraft.formats import records as r
from multidraft.formats.answers import coerce, misfit
from multidraft.formats.extension_api import Request
from multidraft.formats.values import Source
from multidraft.learning.examples import Confirmed, ExampleId, Examples
from multidraft.learning.guessing import rounded_sureness
from multidraft.learning.methods.protocol import Case, Guess
from multidraft.runtime.services import ProcessServices
from multidraft.tools.toolbox import workspace_of
from multidraft.topology.learned import LearnedVoice, learned_drafters
from multidraft.topology.voices import Voices

if TYPE_CHECKING:
    from multidraft.learning.fitting import Candidate, Trial


@dataclass
class Lesson:
    """One example. The checks judge each answer to it once, however often it is trained on."""

    source: Source
    label: Offer
    material: r.Retained
    judge: Callable[[Any], r.Judged]
    cases: dict[str | None, Case] = field(default_factory=dict)  # by the embedding model
    _findings: dict[str, r.Judged] = field(default_factory=dict)

    def offer(self, voice: str, answer: Any, sureness: Mapping[str, float] = {}) -> Offer:
        judged = self._judged(answer)
        meant = answer if judged.resolved is None else judged.resolved
        return Offer(voice, meant, judged, sureness)

    @cached_property
    def other_offers(self) -> list[Offer]:
        """Those of the voices that do not learn, as they were drafted before the label came."""
        offers = [self.offer(voice, answer) for voice, answer in self.material.answers]
        for number, likelihood in enumerate(self.material.likelihoods):
            offers[number] = offers[number]._replace(likelihood=likelihood)
        return offers

    def is_right(self, answer: Any) -> bool:
        return self._judged(answer).key == self.label.judged.key

    def _judged(self, answer: Any) -> r.Judged:
        answer = storable(answer)
        key = digest(answer)
        if key not in self._findings:
            self._findings[key] = self.judge(answer)
        return self._findings[key]


class LessonReader:
    def __init__(self, services: ProcessServices, examples: Examples) -> None:
        topology = services.topology
        self._log = services.log
        self._task = topology.task
        self._examples = examples
        self._judge = Judge(topology)
        self._comparer = comparer(topology)
        self._workspace = workspace_of(topology, services.home).root
        self._lessons: dict[ExampleId, Lesson | None] = {}
        voices = Voices(topology, own_modules=False)
        self._names = {voice: voices.name(drafter) for drafter, voice in learned_drafters(topology)}
        self._of_higher_tiers = {
            voices.name(drafter) for drafter in topology.reason_plan if drafter.tier > 0
        }

    def lessons(self, examples: Sequence[ExampleId]) -> list[Lesson]:
        """In the same order, without those whose answer does not fit the task as it is now."""
        new = {example.request: example for example in examples if example not in self._lessons}
        for confirmed in self._examples.load(list(new)):
            self._lessons[new[confirmed.request]] = self._lesson(confirmed)
        self._lessons = {example: self._lessons.get(example) for example in examples}
        return [lesson for lesson in self._lessons.values() if lesson]

    def trial(self, lesson: Lesson, guesses: Mapping[LearnedVoice, Guess | None]) -> "Trial":
        """`guesses` were made without this lesson."""
        from multidraft.learning.fitting import Trial  # slow to import

        offers = [
            lesson.offer(self._names[voice], guess.answer, rounded_sureness(guess))
            for voice, guess in guesses.items()
            if guess
        ]
        offers += lesson.other_offers
        first = [offer for offer in offers if offer.voice not in self._of_higher_tiers]
        before = self._candidates(lesson, first) if len(first) < len(offers) else []
        return Trial(before, self._candidates(lesson, offers))

    def _candidates(self, lesson: Lesson, offers: list[Offer]) -> list["Candidate"]:
        from multidraft.learning.fitting import candidates  # slow to import

        evidence = evidence_for_each(offers, [Reading("the input", lesson.source)], self._task)
        return candidates(evidence, offers, lesson.label)

    def _lesson(self, confirmed: Confirmed) -> Lesson | None:
        schema = self._task.schema or {}
        conventions = self._task.conventions
        answer = coerce(confirmed.answer, schema, conventions)
        if misfit(answer, schema, conventions):
            return None
        keys = r.Judged(self._comparer.key(answer), fields=self._comparer.fields(answer))
        return Lesson(
            Source(confirmed.material.document, conventions),
            Offer("the label", answer, keys),
            confirmed.material,
            partial(self._judge.judge, request=self._request(confirmed)),
        )

    def _request(self, confirmed: Confirmed) -> Request:
        """No facts are known to a check here: they may have come of this very label."""
        document = confirmed.material.document
        return Request(
            confirmed.request,
            document.text,
            confirmed.name,
            confirmed.media,
            partial(self._log.file, confirmed.file) if confirmed.file else None,
            workspace=self._workspace,
            layout=document.layout,
        )
