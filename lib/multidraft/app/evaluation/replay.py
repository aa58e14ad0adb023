"""Judging stored drafts under another topology. Nothing is written, and no model is called."""

import copy
import dataclasses
import heapq
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from multidraft.app.request_store import RequestStore
from multidraft.checks import Judge, comparer, label
from multidraft.deciding.policy import next_moves
from multidraft.deciding.track import TrackRecord
from multidraft.formats import records as r
from multidraft.log import Row, scan
from multidraft.story.story import Round, Story, stories
from multidraft.topology import Topology


class Replay:
    """Weights and confidence are learned afresh, each decision from the feedback before it."""

    def __init__(self, store: RequestStore, topology: Topology) -> None:
        self._store, self._topology = store, topology
        self._judge, self._comparer = Judge(topology), comparer(topology)
        self._track = TrackRecord()
        self.missing: Counter[str] = Counter()  # the requests in which an instance has no draft

    def run(self, job: str | None) -> Iterator[tuple[Story, Story]]:
        """Each decided request as it was, and as it would be, in the order of the decisions."""
        log = self._store.log
        replies = [scan(log, t, kinds=[r.Replied]) for t in log.heads() if t.startswith("action.")]
        lessons: list[tuple[float, str, r.Decided, r.Feedback]] = []
        for reply in heapq.merge(*replies, key=lambda row: row.at):
            (story,) = stories(log, [reply.request or ""]).values()
            # What a plan did cannot be done again under other rules.
            if (
                job not in (None, story.submitted.job)
                or story.pruned
                or story.committed()
                or story.submitted.plan_only
            ):
                continue
            while lessons and lessons[0][0] < reply.at:
                self._track.learn(*heapq.heappop(lessons)[1:])
            anew, decision = self._anew(story, reply)
            self._track.learn(story.id, decision)
            if anew.feedback:
                heapq.heappush(
                    lessons, (anew.feedback.at, story.id, decision, anew.feedback.record)
                )
            yield story, anew

    def _anew(self, story: Story, reply: Row[r.Replied]) -> tuple[Story, r.Decided]:
        round_, stored = self._opened(story)
        submitted = replace(story.submitted, batch=False)  # nothing here can pause
        while round_.decision is None:
            self._reveal(story, round_, stored)
            for record, _ in next_moves(round_, self._topology, submitted, self._track, {}, None):
                round_.take(record)
        anew, decision = copy.copy(story), round_.decision
        anew.rounds = {round_.number: round_}
        anew.reply = replace(reply, record=round_.reply(decision))
        if story.feedback and (told := story.feedback.record).key:
            relabelled = label(self._topology, self._comparer, told.answer, told.via)
            anew.feedback = replace(story.feedback, record=relabelled)
        return anew, decision

    def _opened(self, story: Story) -> tuple[Round, dict[str, str]]:
        """The round's new roster, and for each seat the old one with the same strategy."""
        old, new, was = story.round, self._topology, self._store.topology_of(story)
        readers = tuple(each.name for each in new.perception if each.name in old.percepts)
        new = new.with_model(new.model or was.model)
        seats, stored = [], {}
        for drafter in new.reason_plan:
            voice = replace(new, task=was.task).seat(drafter, readers).voice
            same = [seat.by for seat in old.seats.values() if seat.voice == voice]
            seats.append(new.seat(drafter, readers))
            if same:
                stored[drafter.name] = drafter.name if drafter.name in same else same[0]
        assert old.opening
        opening = replace(old.opening, record=r.Opened(new.digest, readers, (*seats,)))
        round_ = Round(old.number, percepts={name: old.percepts[name] for name in readers})
        round_.add(opening)
        return round_, stored

    def _reveal(self, story: Story, round_: Round, stored: dict[str, str]) -> None:
        """Judge the stored draft of each slot that is due. One that came late stays out."""
        old, counted, absent = story.round, story.round.counted, set()
        for slot, seat in round_.slots():
            if seat.tier > round_.tier or round_.has_ended(slot):
                continue
            was = replace(slot, by=stored.get(slot.by, ""))
            draft = old.drafts.get(was)
            judged = old.judged.get(draft.id) if draft and draft.id in counted else None
            if draft and judged and draft.id not in round_.judged:
                round_.drafts[slot] = draft
                if (
                    (not judged.error or judged.checks)
                    and not judged.pending
                    and (judged.key or draft.record.form != "plan")
                ):
                    request = dataclasses.replace(
                        story.request, text=story.source_text(slot.source)
                    )
                    found = self._judge.for_request(story.submitted).judge(
                        old.answer(draft), request
                    )
                    judged = replace(found, resolved=judged.resolved)
                round_.judged[draft.id] = judged
            else:
                ended = old.no_drafts.get(was)
                none = r.NoDraft(slot, "skipped", "no draft is stored")
                row: Row[Any] = ended or story.submission
                round_.no_drafts[slot] = replace(row, record=row.record if ended else none)
                absent |= {slot.by} if not ended else set()
        self.missing.update(absent)


def change(before: Story, after: Story) -> dict[str, Any] | None:
    """What differs, if the state, the outcome or the answer does."""

    def side(story: Story) -> dict[str, Any]:
        assert story.reply and story.round.decision
        reply, decision = story.reply.record, story.round.decision
        return {"state": reply.state, "outcome": decision.outcome, "answer": reply.answer}

    if side(before) == side(after):
        return None
    why = after.round.decision.reason if after.round.decision else None
    place = {"request": before.id, "id": before.submitted.row}
    return {**place, "before": side(before), "after": side(after), "reason": why}
