"""What each voice has drafted, changed and cost, as a projection of the log."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from multidraft.base.home import Home
from multidraft.deciding.vote import Entrant, Tally, vote
from multidraft.formats import records as r
from multidraft.learning.renaming import Renaming
from multidraft.log import Log, Row
from multidraft.story.projection import LogProjection, as_json, projection_file
from multidraft.story.story import Story, stories

_NEEDED = (r.Submitted, r.Opened, r.Judged, r.Decided, r.Replied, r.CallBegan, r.CallEnded)


class Contribution(Struct):
    """One voice's part in one request, or the sum over many."""

    requests: int = 0
    drafts: int = 0
    rejected: int = 0
    changed_answer: int = 0  # decisions that would have had another answer without it
    changed_outcome: int = 0  # or the same answer, and another outcome
    model_calls: int = 0
    tokens: int = 0
    model_seconds: float = 0.0

    def plus(self, other: "Contribution", times: int) -> "Contribution":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Contribution(*(own + times * more for own, more in pairs))


class VoiceTotal(Struct):
    job: str
    voice: str
    by: list[str]  # the instances that have had this voice
    contribution: Contribution


class Contributions(LogProjection):
    """Totals over the requests that have a reply and are not pruned."""

    tables = {
        "counted": "CREATE TABLE counted (request PRIMARY KEY, shares, calls)",
        "totals": "CREATE TABLE totals (job, voice, first_seen, total, PRIMARY KEY (job, voice))",
    }
    # A call that was cancelled may end after the reply.
    topics = (r.INPUT, "action.", "call.")
    kinds = (r.Replied, r.Pruned, r.CallEnded)

    def __init__(self, home: Home, log: Log) -> None:
        self._renaming = Renaming(log)
        super().__init__(projection_file(home, "contributions"), log)

    def totals(self, job: str | None) -> list[VoiceTotal]:
        """One job's voices, or every job's, in the order in which they first had a seat."""
        self.catch_up()
        sql = "SELECT total FROM totals WHERE job = coalesce(?, job) ORDER BY first_seen, rowid"
        totals = [msgspec.json.decode(total, type=VoiceTotal) for (total,) in self.select(sql, job)]
        return [total for total in totals if total.contribution.requests]

    def take(self, rows: Sequence[Row[Any]]) -> None:
        requests = {row.request for row in rows if row.request and self._is_news(row)}
        for story in stories(self.log, requests, _NEEDED).values():
            self._withdraw(story)
            if story.reply and not story.pruned:
                self._count(story)

    def _is_news(self, row: Row[Any]) -> bool:
        counted = self.select("SELECT calls FROM counted WHERE request = ?", row.request)
        if not counted:
            return isinstance(row.record, r.Replied)
        if isinstance(row.record, r.CallEnded):
            return row.cause not in json.loads(counted[0][0])
        return isinstance(row.record, r.Pruned)

    def _withdraw(self, story: Story) -> None:
        sql = "DELETE FROM counted WHERE request = ? RETURNING shares"
        for (shares,) in self.select(sql, story.id):
            for share in msgspec.json.decode(shares, type=list[VoiceTotal]):
                self._add(share, story, times=-1)

    def _count(self, story: Story) -> None:
        shares = _shares_of(story, self._renaming)
        values = (story.id, as_json(shares), as_json(list(story.call_endings)))
        self.db.execute("INSERT INTO counted VALUES (?, ?, ?)", values)
        for share in shares:
            self._add(share, story, times=1)

    def _add(self, share: VoiceTotal, story: Story, times: int) -> None:
        total = VoiceTotal(share.job, share.voice, [], Contribution())
        sql = "SELECT total FROM totals WHERE job = ? AND voice = ?"
        if stored := self.select(sql, share.job, share.voice):
            total = msgspec.json.decode(stored[0][0], type=VoiceTotal)
        total.by = list(dict.fromkeys([*total.by, *share.by]))
        total.contribution = total.contribution.plus(share.contribution, times)
        self.db.execute(
            "INSERT INTO totals VALUES (?, ?, ?, ?) ON CONFLICT (job, voice) DO UPDATE"
            " SET total = excluded.total, first_seen = min(first_seen, excluded.first_seen)",
            (share.job, share.voice, story.submission.offset, as_json(total)),
        )


def _shares_of(story: Story, renaming: Renaming) -> list[VoiceTotal]:
    """The part of each voice that has a seat in the request's last round."""
    names = renaming.names(story.round)
    parts = {voice: Contribution(requests=1) for voice in names.values()}
    if story.round.decision and parts:
        ballots = renaming.decision(story.round).ballots
        quorum = renaming.topology(story.round).decide.quorum
        _count_drafts(parts, ballots)
        _count_changes(parts, ballots, story.round.judged, quorum)
    _count_calls(parts, story, names)
    instances = defaultdict(list)
    for seat in story.round.seats.values():
        instances[names[seat.voice]].append(seat.by)
    job = story.submitted.job
    return [VoiceTotal(job, voice, instances[voice], part) for voice, part in parts.items()]


def _count_drafts(parts: dict[str, Contribution], ballots: Sequence[r.Ballot]) -> None:
    for ballot in ballots:
        parts[ballot.voice].drafts += 1
        if ballot.rejected:
            parts[ballot.voice].rejected += 1


def _count_changes(
    parts: dict[str, Contribution],
    ballots: Sequence[r.Ballot],
    judged: dict[str, r.Judged],
    quorum: int,
) -> None:
    """Vote again without each voice in turn, at the weights that the decision used."""
    weights: dict[str, float] = defaultdict(float)
    entrants = []
    for ballot in ballots:
        weights[ballot.voice] += ballot.weight
        if not ballot.rejected:
            entrants.append(Entrant(ballot.draft, ballot.voice, judged[ballot.draft]))
    whole = vote(entrants, weights.__getitem__, quorum)
    for voice in weights:
        others = [entrant for entrant in entrants if entrant.voice != voice]
        without = vote(others, weights.__getitem__, quorum)
        if _winning_key(without) != _winning_key(whole):
            parts[voice].changed_answer += 1
        elif without.outcome != whole.outcome:
            parts[voice].changed_outcome += 1


def _winning_key(tally: Tally) -> str | None:
    return tally.winner.key if tally.winner else None


def _count_calls(parts: dict[str, Contribution], story: Story, names: dict[str, str]) -> None:
    for call, began in story.calls.items():
        ended = story.call_endings.get(call, r.CallEnded())
        voice = names.get(began.record.voice or "")
        if voice is None or ended.outage:
            continue
        parts[voice].model_calls += 1
        parts[voice].tokens += ended.prompt_tokens + ended.output_tokens
        parts[voice].model_seconds += ended.seconds
