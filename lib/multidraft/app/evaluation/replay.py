"""Judging stored drafts under another topology. The log is not written, and no model is called."""

import copy
import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from multidraft.app.evaluation.rejudging import Rejudging
from multidraft.app.evaluation.scoring import Scores
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, choices
from multidraft.checks import comparer, label
from multidraft.deciding.acceptance import verdict_of
from multidraft.deciding.policy import next_moves
from multidraft.deciding.track import Lesson, TrackRecord, case_of, feedback_lesson, proof_lesson
from multidraft.formats import records as r
from multidraft.learning.versions import Versions
from multidraft.log import Log, Row, scan
from multidraft.story.story import Story, stories
from multidraft.topology import Topology


class Ending(Struct, frozen=True):
    """What came of a request."""

    state: str
    outcome: r.Outcome | None
    answer: Any


class Change(Struct, frozen=True):
    request: str
    id: str | None  # of its row
    before: Ending
    after: Ending
    reason: str


@dataclass
class ReplayReport:
    requests: int = 0
    changes: list[Change] = field(default_factory=list)
    before: Scores = field(default_factory=Scores)
    after: Scores = field(default_factory=Scores)
    missing: Counter[str] = field(default_factory=Counter)  # by instance, requests with no draft


def replay(store: RequestStore, topology: Topology, job: str | None) -> ReplayReport:
    """With no `job` it takes the topology's own requests, or if it has none, all."""
    jobs = store.jobs()
    if job and job not in jobs:
        raise InputError(f'the log has no job "{job}". {choices(job, jobs)}')
    if not job:
        job = topology.name if topology.name in jobs else None
    with closing(Rejudging(store, topology)) as rejudging:
        deciding = _Redeciding(topology, rejudging, Versions(store.log, topology))
        report = ReplayReport(missing=rejudging.missing)
        for before in _replayable(store.log, job):
            after = deciding.decide(before)
            report.requests += 1
            _score(report.before, before, store.topology_of(before))
            _score(report.after, after, topology)
            if change := _change(before, after):
                report.changes.append(change)
    return report


def _replayable(log: Log, job: str | None) -> Iterator[Story]:
    """In the order of their replies. What a plan did cannot be done again under other rules."""
    topics = [topic for topic in log.heads() if topic.startswith("action.")]
    replies = [scan(log, topic, kinds=[r.Replied]) for topic in topics]
    for reply in heapq.merge(*replies, key=lambda row: row.at):
        (story,) = stories(log, [reply.request or ""]).values()
        if story.submitted.taught or story.submitted.delivers:  # it has no drafts
            continue
        is_of_a_plan = story.committed() or story.submitted.plan_only
        if job in (None, story.submitted.job) and not story.pruned and not is_of_a_plan:
            yield story


def _score(scores: Scores, story: Story, topology: Topology) -> None:
    key = story.feedback.record.key if story.feedback else None
    scores.add(story, key, verdict_of(story, topology).accepted)


def _change(before: Story, after: Story) -> Change | None:
    if _ending(before) == _ending(after):
        return None
    reason = after.decision.reason
    return Change(before.id, before.submitted.row, _ending(before), _ending(after), reason)


def _ending(story: Story) -> Ending:
    assert story.reply
    return Ending(story.reply.record.state, story.decision.outcome, story.reply.record.answer)


class _LaterLesson(NamedTuple):
    """Feedback that is not to be learned before the time at which it was given."""

    at: float
    request: str
    case: str
    lesson: Lesson


class _Redeciding:
    """Weights and confidence are learned afresh, each decision from the feedback before it.

    The score is that of the version which the request had.
    """

    def __init__(self, topology: Topology, rejudging: Rejudging, versions: Versions) -> None:
        self._versions = versions
        self._topology = topology
        self._rejudging = rejudging
        self._comparer = comparer(topology)
        self._track = TrackRecord()
        self._later: list[_LaterLesson] = []  # a heap

    def decide(self, story: Story) -> Story:
        """The story as it would have gone."""
        assert story.reply
        self._learn_until(story.reply.at)
        round_ = self._rejudging.open(story)
        submitted = replace(story.submitted, batch=False)  # nothing here can pause
        learned = self._versions.used_in(story.round) if self._topology.learner else None
        scorer = learned.scorer if learned else None
        while round_.decision is None:
            self._rejudging.reveal(story, round_)
            moves = next_moves(round_, self._topology, submitted, self._track, {}, None, scorer)
            for record, _ in moves:
                round_.take(record)
        after = copy.copy(story)
        after.rounds = {round_.number: round_}
        after.reply = replace(story.reply, record=round_.reply(round_.decision))
        after.feedback = self._keyed_anew(story.feedback)
        self._note_lessons(after, round_.decision)
        return after

    def _keyed_anew(self, feedback: Row[r.Feedback] | None) -> Row[r.Feedback] | None:
        """The topology may compare answers in another way."""
        if feedback is None or feedback.record.key is None:
            return feedback
        given = feedback.record
        return replace(
            feedback, record=label(self._topology, self._comparer, given.answer, given.via)
        )

    def _note_lessons(self, story: Story, decision: r.Decided) -> None:
        case = case_of(story.id, story.submitted)
        if proof := proof_lesson(decision, story.submission.offset):
            self._track.learn(case, story.id, proof)
        if story.feedback:
            lesson = feedback_lesson(decision, story.feedback.record, story.feedback.offset)
            heapq.heappush(self._later, _LaterLesson(story.feedback.at, story.id, case, lesson))

    def _learn_until(self, moment: float) -> None:
        while self._later and self._later[0].at < moment:
            due = heapq.heappop(self._later)
            self._track.learn(due.case, due.request, due.lesson)
