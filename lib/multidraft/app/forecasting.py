"""What the newest version would make of rows that were decided before it. Nothing is written."""

import heapq
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import Abstain
from multidraft.base.values import storable
from multidraft.checks import Judge
from multidraft.checks.request import check_request
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.deciding.policy import next_moves
from multidraft.formats import records as r
from multidraft.formats.extension_api import Answer
from multidraft.formats.values import Source
from multidraft.learning.guessing import Guesser
from multidraft.learning.track_records import LiveTrackRecord
from multidraft.learning.versions import Versions
from multidraft.log import Row
from multidraft.log.base import PAGE, Kinds
from multidraft.story.round import KINDS as OF_A_ROUND
from multidraft.story.round import Round
from multidraft.story.story import Story, stories
from multidraft.tools.toolbox import workspace_of
from multidraft.topology import Topology
from multidraft.topology.learned import LearnedVoice, learned_drafters
from multidraft.topology.voices import Voices

LARGE_PILE = 5000  # to try more rows takes longer than anyone should wait
SAMPLE = 2000

_KINDS: Kinds = (r.Submitted, r.Replied, *OF_A_ROUND)
# By request, Perception instance and voice. None abstains, and one that is missing is not known.
_Answers = dict[tuple[str, str, LearnedVoice], Answer | None]


def sample_of(requests: Iterable[str]) -> list[str]:
    """An id is a hash or is random, so the first in their order are as good as drawn by lot."""
    return heapq.nsmallest(SAMPLE, requests)


class Outlook(NamedTuple):
    """What a row would come to if it were drafted now."""

    score: float | None
    answer: Any
    stale: bool  # its decision is of an earlier version
    changes_answer: bool = False
    meets_the_rule: bool = False  # of outcome and confidence, before any audit
    examples_then: int = 0  # how many its decision's version had
    decision: r.Decided | None = None


class Forecaster:
    """It calls no model: other voices count with the drafts that the row has from them."""

    def __init__(self, store: RequestStore, topology: Topology) -> None:
        self._store = store
        self._topology = topology
        self._versions = Versions(store.log, topology)
        latest = self._versions.latest()
        self.learned = latest.record if latest else None
        self.version = latest.id if latest else None
        self._guesser = Guesser(store.home, topology, self._versions)
        self._judge = Judge(topology)
        self._workspace = workspace_of(topology, store.home).root
        self._voices = Voices(topology)
        self._learned_by = {drafter.name: voice for drafter, voice in learned_drafters(topology)}
        with closing(LiveTrackRecord(store.home, store.log, topology)) as live:
            self._track = live.current()

    def outlooks(self, requests: Sequence[str]) -> dict[str, Outlook]:
        found = {}
        for start in range(0, len(requests), PAGE):
            page = stories(self._store.log, requests[start : start + PAGE], _KINDS).values()
            stale = {story.id: story for story in page if self._is_stale(story)}
            answers = self._answers(list(stale.values()))
            earlier = _earlier_requests(self._store, list(stale.values()))
            for story in page:
                if story.id in stale:
                    found[story.id] = self._forecast(story, answers, earlier)
                else:
                    found[story.id] = _as_it_stands(story)
        return found

    def _is_stale(self, story: Story) -> bool:
        """Only a batch's row is drafted again, and not one that a plan has acted on."""
        given = story.submitted
        if self.learned is None or story.reply is None or given.row is None or given.taught:
            return False
        if story.pruned or story.committed() or not story.round.percepts:
            return False
        then = self._versions.used_in(story.round)
        return then is None or then.name != self.learned.name

    def _answers(self, stale: list[Story]) -> _Answers:
        """The voices share each source, so that its values are found only once."""
        conventions = self._topology.task.conventions
        sources = {
            (story.id, reader): Source(percept.record.document, conventions)
            for story in stale
            for reader, percept in story.round.percepts.items()
        }
        found: _Answers = {}
        for voice in dict.fromkeys(self._learned_by.values()):
            at_hand = self._guesser.cases_at_hand(voice, list(sources.values()))
            cases = {
                (request, reader, voice): case
                for (request, reader), case in zip(sources, at_hand, strict=True)
                if case
            }
            found |= dict.fromkeys(cases)
            with suppress(Abstain):
                answers = self._guesser.answers(voice, self.learned, list(cases.values()))
                found.update(zip(cases, answers, strict=True))
        return found

    def _forecast(self, story: Story, answers: _Answers, earlier: dict[str, Story]) -> Outlook:
        assert self.learned is not None
        round_ = self._open(story)
        history = [story, *(earlier[request] for request in story.submitted.redraft_of)]
        submitted = replace(story.submitted, batch=False)  # nothing here can pause
        scorer = self.learned.scorer
        while round_.decision is None:
            self._fill(round_, history, answers)
            for move, _ in next_moves(
                round_, self._topology, submitted, self._track, {}, None, scorer
            ):
                round_.take(move)
        decision = round_.decision
        rule = AcceptanceRule.of(self._topology, submitted)
        then = self._versions.used_in(story.round)
        lacks_a_vector = any(
            (story.id, reader, voice) not in answers
            for reader in story.round.percepts
            for voice in self._learned_by.values()
        )
        return Outlook(
            decision.score,
            round_.reply(decision).answer,
            stale=True,
            changes_answer=lacks_a_vector or decision.winning_key != story.decision.winning_key,
            meets_the_rule=rule.shortfall(decision.outcome, decision.confidence) is None,
            examples_then=then.examples if then else 0,
            decision=decision,
        )

    def _open(self, story: Story) -> Round:
        stored = story.round
        assert stored.opening
        readers = tuple(reader for reader in stored.readers if reader in stored.percepts)
        seats = [self._voices.seat(drafter, readers) for drafter in self._topology.reason_plan]
        round_ = Round(stored.number, percepts=dict(stored.percepts))
        opened = replace(stored.opening.record, readers=readers, seats=tuple(seats))
        round_.add(replace(stored.opening, record=opened))
        return round_

    def _fill(self, round_: Round, history: list[Story], answers: _Answers) -> None:
        """End each slot of the tiers that have been called."""
        story = history[0]
        for slot, seat in round_.slots():
            if seat.tier > round_.tier or round_.has_ended(slot):
                continue
            record = self._draft(history, seat, slot, answers)
            # A row that is in no log. Its id is all that has to be its own.
            place = len(round_.drafts) + len(round_.no_drafts)
            row: Row[Any] = replace(story.submission, topic="forecast", offset=place, record=record)
            round_.add(row)
            if isinstance(record, r.Drafted):
                request = check_request(story, slot.source, self._workspace)
                round_.judged[row.id] = self._judge.judge(record.value, request)

    def _draft(
        self, history: list[Story], seat: r.Seat, slot: r.Slot, answers: _Answers
    ) -> r.Drafted | r.NoDraft:
        if voice := self._learned_by.get(slot.by):
            answer = answers.get((history[0].id, slot.source, voice))
            if answer is None:
                return r.NoDraft(slot, "passed")
            value = storable(answer.value)
            return r.Drafted(slot, seat.voice, "answer", value, sureness=answer.sureness or {})
        for story in history:
            draft = story.round.drafts.get(slot)
            value = story.round.answer(draft) if draft else None
            if draft and draft.record.voice == seat.voice and value is not None:
                return replace(draft.record, form="answer", value=value)
        return r.NoDraft(slot, "passed")


def _earlier_requests(store: RequestStore, stale: list[Story]) -> dict[str, Story]:
    requests = [request for story in stale for request in story.submitted.redraft_of]
    return stories(store.log, requests, _KINDS)


def _as_it_stands(story: Story) -> Outlook:
    answer = story.reply.record.answer if story.reply else None
    return Outlook(story.decision.score, answer, stale=False, decision=story.decision)
