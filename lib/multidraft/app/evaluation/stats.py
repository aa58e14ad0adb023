"""What each voice has earned and cost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from multidraft.app.evaluation.scoring import share
from multidraft.app.request_store import RequestStore
from multidraft.deciding.track import TrackRecord
from multidraft.deciding.vote import Entrant, vote
from multidraft.formats import records as r
from multidraft.learning.track_records import track_record
from multidraft.story.story import Round, every_story


@dataclass
class _Voice:
    job: str
    voice: str
    by: list[str]
    requests: int = 0
    drafts: int = 0
    rejected: int = 0
    changed_answer: int = 0
    changed_outcome: int = 0
    model_calls: int = 0
    tokens: int = 0
    model_seconds: float = 0.0

    def to_dict(self, track: TrackRecord) -> dict[str, Any]:
        score = track.score(self.voice)
        return vars(self) | {
            "model_seconds": round(self.model_seconds, 1),
            "labelled": round(score.count),
            "hit_rate": share(score.right, score.count),
            "weight": round(track.weight(self.voice), 2),
        }


def _without_each(round_: Round, quorum: int) -> Iterator[tuple[str, bool, bool]]:
    """For each voice: would the answer, or else the outcome, have been another without it?"""
    ballots = round_.decision.ballots if round_.decision else ()
    weights: dict[str, float] = {}
    for ballot in ballots:
        weights[ballot.voice] = weights.get(ballot.voice, 0.0) + ballot.weight
    entrants = [
        Entrant(b.draft, b.voice, round_.judged[b.draft]) for b in ballots if not b.rejected
    ]

    def result(without: str | None) -> tuple[str | None, r.Outcome | None]:
        tally = vote([e for e in entrants if e.voice != without], weights.__getitem__, quorum)
        return tally.winner.key if tally.winner else None, tally.outcome

    key, outcome = result(None)
    for voice in weights:
        other_key, other_outcome = result(voice)
        yield voice, other_key != key, other_key == key and other_outcome != outcome


def voice_stats(store: RequestStore, job: str | None) -> list[dict[str, Any]]:
    voices: dict[tuple[str, str], _Voice] = {}
    for story in every_story(store.log, job):
        if story.reply is None or story.pruned:
            continue
        name, round_ = story.submitted.job, story.round
        own: dict[str | None, _Voice] = {}
        for seat in round_.seats.values():
            each = voices.setdefault((name, seat.voice), _Voice(name, seat.voice, []))
            each.by += [seat.by] * (seat.by not in each.by)
            each.requests += seat.voice not in own
            own[seat.voice] = each
        ballots = round_.decision.ballots if round_.decision else ()
        for (voice, rejected), count in Counter((b.voice, b.rejected) for b in ballots).items():
            own[voice].drafts += count
            own[voice].rejected += count * rejected
        for voice, answer, outcome in _without_each(round_, store.topology_of(story).decide.quorum):
            own[voice].changed_answer += answer
            own[voice].changed_outcome += outcome
        for call, began in story.calls.items():
            ended = story.call_endings.get(call, r.CallEnded())
            if (caller := own.get(began.record.voice)) and not ended.outage:
                caller.model_calls += 1
                caller.tokens += ended.prompt_tokens + ended.output_tokens
                caller.model_seconds += ended.seconds
    track = track_record(store.log)
    return [each.to_dict(track) for each in voices.values()]
