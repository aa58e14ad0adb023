"""What Action does next with a round: wait, ask for a redraft, call a tier, or decide."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from multidraft.base.values import digest
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.deciding.track import TrackRecord
from multidraft.deciding.vote import Entrant, Tally, vote
from multidraft.formats import records as r
from multidraft.story.story import Round
from multidraft.topology import Topology

Move = tuple[r.Record, str | None]  # a record, and its cause


@dataclass
class _Standing:
    entrants: list[Entrant] = field(default_factory=list)
    awaited: list[str] = field(default_factory=list)  # the voice of each draft that is to come
    absent: list[r.Absence] = field(default_factory=list)
    pending: list[tuple[str, r.Slot | None]] = field(default_factory=list)
    redrafts: list[Move] = field(default_factory=list)
    next_tier: int | None = None


def _standing(round_: Round, down: Mapping[str, str]) -> _Standing:
    now = _Standing()
    for reader in round_.readers:
        if not round_.has_read(reader) and reader in down:
            now.absent.append(r.Absence(reader, "failed", down[reader]))
        elif not round_.has_read(reader):
            now.pending.append((reader, None))
    blind = {*round_.no_percepts, *down} - round_.percepts.keys()
    for slot, seat in round_.slots():
        if draft := round_.drafts.get(slot):
            if judged := round_.judged.get(draft.id):
                now.entrants.append(Entrant(draft.id, seat.voice, judged))
                now.awaited += [seat.voice] * bool(judged.imaginer)
                rejected = slot.attempt < seat.redrafts and judged.objection and not judged.error
                if rejected and slot.again not in round_.redrafts:
                    now.redrafts.append((r.Redraft(slot.again), draft.id))
                    now.awaited.append(seat.voice)
            else:
                unjudged = r.Judged(error="the round ended before it was answered and checked")
                now.entrants.append(Entrant(draft.id, seat.voice, unjudged))
                now.awaited.append(seat.voice)
        elif slot in round_.no_drafts:
            continue
        elif slot.source in blind:
            now.absent.append(r.Absence(slot.by, "skipped", f"{slot.source} gave no percept", slot))
        elif seat.tier > round_.tier:
            reason = f"tier {seat.tier} was not called"
            now.absent.append(r.Absence(slot.by, "skipped", reason, slot))
            now.next_tier = min(seat.tier, now.next_tier or seat.tier)
        elif slot.by in down:
            now.absent.append(r.Absence(slot.by, "failed", down[slot.by], slot))
        else:
            now.pending.append((slot.by, slot))
            now.awaited.append(seat.voice)
    return now


def next_moves(
    round_: Round,
    topology: Topology,
    submitted: r.Submitted,
    track: TrackRecord,
    down: Mapping[str, str],
    overdue: str | None,
) -> list[Move]:
    """`down` says why each instance that will not come back is down, and `overdue` why there is
    no time left. No move means wait."""
    now, rules = _standing(round_, down), topology.decide
    waiting = bool(now.pending or now.awaited)
    if waiting and not overdue and rules.settle == "all":
        return now.redrafts
    tally = vote(now.entrants, track.weight, rules.quorum)
    decision = _decision(round_, topology, tally, now.absent, track)
    bar = AcceptanceRule.of(topology, submitted)
    bar = AcceptanceRule("verified" if bar.outcome == "verified" else "agreed", bar.confidence)
    settled = bar.shortfall(decision.outcome, decision.confidence) is None
    if waiting:
        state: r.Ending
        if overdue:
            state, reason = "failed", overdue
        elif settled and _is_beyond_change(now, tally, topology, track):
            state, reason = "cancelled", "the round was settled without it"
        else:
            return now.redrafts
        late = [r.Absence(by, state, reason, slot) for by, slot in now.pending]
        decision = _decision(round_, topology, tally, now.absent + late, track)
    elif submitted.batch and tally.outcome != "verified" and (outage := _outage(round_)):
        decision = r.Decided(outage, absent=tuple(now.absent), paused=True)
    elif not settled and now.next_tier is not None and not overdue:
        return [(r.TierCalled(now.next_tier), round_.id)]
    return [(decision, round_.id)]


def _is_beyond_change(now: _Standing, tally: Tally, topology: Topology, track: TrackRecord) -> bool:
    """Whether the answer and its outcome stand even if all that is awaited goes to one rival."""
    if tally.outcome == "verified":
        return True
    stumbling = all(each.judged.setback or each.judged.objection for each in now.entrants)
    if stumbling or any(check.proves for check in topology.check):
        return False
    rival = r.Judged(key="awaited")
    rivals = [Entrant(f"awaited {n}", voice, rival) for n, voice in enumerate(now.awaited)]
    worst = vote([*now.entrants, *rivals], track.weight, topology.decide.quorum)
    keys = {each.winner.key for each in (worst, tally) if each.winner}
    return worst.outcome == "agreed" and len(keys) == 1


def _endings(round_: Round) -> list[tuple[str, r.NoPercept | r.NoDraft]]:
    readers = [(by, row.record) for by, row in round_.no_percepts.items()]
    return [*readers, *((slot.by, row.record) for slot, row in round_.no_drafts.items())]


def _outage(round_: Round) -> str | None:
    reasons = [ending.reason for _, ending in _endings(round_) if ending.outage]
    reasons += [judged.error for judged in round_.judged.values() if judged.outage]
    return next(iter(reasons), None)


def _decision(
    round_: Round, topology: Topology, tally: Tally, absent: list[r.Absence], track: TrackRecord
) -> r.Decided:
    failures = [(by, each.reason) for by, each in _endings(round_) if each.state == "failed"]
    failures += [(each.by, each.reason) for each in absent if each.state == "failed"]
    reason = tally.reason
    if tally.winner is None:
        by_draft = {row.id: slot.by for slot, row in round_.drafts.items()}
        failures += [(by_draft[ballot.draft], ballot.lost_because) for ballot in tally.ballots]
        failures += [
            (by, e.reason) for by, e in _endings(round_) if e.state == "passed" and e.reason
        ]
        reason += f": {_grouped(failures) or 'every reader or drafter passed on this input'}"
    elif failures:
        reason += f"; {', '.join(sorted({by for by, _ in failures}))} failed"
    voices = sorted({seat.voice for seat in round_.seats.values()})
    checks = msgspec.to_builtins(topology.check)
    decision = r.Decided(
        reason,
        tally.winner.draft if tally.winner else None,
        tally.outcome,
        panel=digest([topology.name, voices, checks, topology.decide.key], 8),
        ballots=tally.ballots,
        absent=tuple(absent),
    )
    confidence = track.confidence(decision)
    return decision if confidence is None else replace(decision, confidence=confidence)


def _grouped(failures: list[tuple[str, str | None]]) -> str:
    names: dict[str | None, set[str]] = {}
    for by, reason in sorted(failures, key=lambda failure: failure[0]):
        names.setdefault(reason, set()).add(by)
    return " | ".join(f"{', '.join(sorted(who))}: {why}" for why, who in names.items())
