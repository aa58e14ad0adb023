"""What Action does next with a round: wait, ask for a redraft, call a tier, or decide."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.deciding.attendance import Attendance
from multidraft.deciding.doubts import doubts_in
from multidraft.deciding.scoring import scores_in, with_score
from multidraft.deciding.track import TrackRecord, panel_of
from multidraft.deciding.vote import Entrant, Tally, vote
from multidraft.formats import records as r
from multidraft.story.round import Round
from multidraft.topology import Topology

Move = tuple[r.Record, str | None]  # a record, and its cause


class _Excuse(NamedTuple):
    """Why one instance has no draft in the vote."""

    by: str
    reason: str | None


def next_moves(
    round_: Round,
    topology: Topology,
    submitted: r.Submitted,
    track: TrackRecord,
    down: Mapping[str, str],
    overdue: str | None,
    scorer: r.Scorer | None = None,
) -> list[Move]:
    """The rows to write for an open round. With none, Action waits.

    `down` says why each instance that will not come back is down, and `overdue` why there is no
    time left. `scorer` is that of the version which the round was opened under.
    """
    attendance = Attendance(round_, down)
    redrafts: list[Move] = [(r.Redraft(slot), draft) for draft, slot in attendance.redrafts.items()]
    if not attendance.is_complete and not overdue and topology.decide.settle == "all":
        return redrafts

    scores = scores_in(round_, submitted, topology.task, scorer) if scorer else {}
    whole_scores = {key: score.whole for key, score in scores.items()}
    tally = vote(attendance.entrants, track.weight, topology.decide.quorum, whole_scores)
    decision = _decision(round_, topology, tally, track)
    if scorer and scores:
        decision = with_score(decision, scores, scorer, topology.decide.min_score)
    is_settled = _is_settled(decision, topology, submitted)
    if attendance.is_complete:
        outage = _outage(round_) if submitted.batch else None
        if outage and tally.outcome != "verified":  # a batch pauses (rule 9)
            return [(r.Decided(outage, absent=tuple(attendance.absent), paused=True), round_.id)]
        if attendance.next_tier is not None and not is_settled and not overdue:
            return [(r.TierCalled(attendance.next_tier), round_.id)]
    elif overdue:
        attendance.give_up("failed", overdue)
    elif (
        is_settled
        and not scores  # any draft that is to come may change them
        and _has_every_reading(round_, submitted, down, tally)
        and _is_beyond_change(attendance, tally, topology, track)
    ):
        attendance.give_up("cancelled", "the round was settled without it")
    else:
        return redrafts
    reason = _reason(round_, decision, attendance.absent)
    decision = replace(decision, reason=reason, absent=tuple(attendance.absent))
    return [(_doubted(decision, round_, topology, submitted, track), round_.id)]


def _doubted(
    decision: r.Decided,
    round_: Round,
    topology: Topology,
    submitted: r.Submitted,
    track: TrackRecord,
) -> r.Decided:
    """An answer that may be misread is disputed, whatever its votes. A proof stands (rule 12)."""
    if decision.winner is None or decision.outcome == "verified":
        return decision
    doubts = doubts_in(round_, decision.winner, submitted, topology.for_request(submitted).task)
    if not doubts:
        return decision
    causes = [f"{doubt.field or 'the answer'} is doubtful: {doubt.cause}" for doubt in doubts]
    reason = "; ".join([*causes, decision.reason])
    disputed = replace(decision, reason=reason, outcome="disputed", doubts=doubts)
    if disputed.score is not None:  # it has allowed for the doubts
        return disputed
    return replace(disputed, confidence=track.confidence(disputed))


def _has_every_reading(
    round_: Round, submitted: r.Submitted, down: Mapping[str, str], tally: Tally
) -> bool:
    """A slower reading of a file may yet put the answer in doubt."""
    if not submitted.media or tally.outcome == "verified":
        return True
    return all(round_.has_read(reader) or reader in down for reader in round_.readers)


def _is_settled(decision: r.Decided, topology: Topology, submitted: r.Submitted) -> bool:
    """Whether no more drafts are needed. Asking for less than agreement spares no tier."""
    rule = AcceptanceRule.of(topology, submitted)
    if rule.outcome != "verified":
        is_likely_right = (
            decision.score is not None and decision.score >= topology.decide.tier_score
        )
        rule = rule.overridden("disputed" if is_likely_right else "agreed", None)
    return rule.shortfall(decision.outcome, decision.confidence) is None


def _is_beyond_change(
    attendance: Attendance, tally: Tally, topology: Topology, track: TrackRecord
) -> bool:
    """Whether the answer and its outcome stand even if all that is awaited goes to one rival."""
    if tally.outcome == "verified":
        return True
    if any(check.proves for check in topology.check):
        return False
    findings = [entrant.judged for entrant in attendance.entrants]
    if all(judged.setback or judged.objection for judged in findings):
        return False
    rivals = [
        Entrant(f"awaited {number}", voice, r.Judged(key="awaited"))
        for number, voice in enumerate(attendance.awaited)
    ]
    worst = vote([*attendance.entrants, *rivals], track.weight, topology.decide.quorum)
    if worst.winner is None or tally.winner is None:
        return False
    return worst.outcome == "agreed" and worst.winner.key == tally.winner.key


def _decision(round_: Round, topology: Topology, tally: Tally, track: TrackRecord) -> r.Decided:
    decision = r.Decided(
        tally.reason,
        tally.winner.draft if tally.winner else None,
        tally.outcome,
        panel=panel_of(topology, (seat.voice for seat in round_.seats.values())),
        ballots=tally.ballots,
    )
    return replace(decision, confidence=track.confidence(decision))


def _reason(round_: Round, decision: r.Decided, absent: Sequence[r.Absence]) -> str:
    """The vote's reason, and who failed. With no winner, what became of everyone."""
    failures = _ended_as(round_, "failed")
    failures += [_Excuse(one.by, one.reason) for one in absent if one.state == "failed"]
    if decision.winner and failures:
        names = sorted({failure.by for failure in failures})
        return f"{decision.reason}; {', '.join(names)} failed"
    if decision.winner:
        return decision.reason
    drafter_of = {draft.id: slot.by for slot, draft in round_.drafts.items()}
    rejected = [
        _Excuse(drafter_of[ballot.draft], ballot.lost_because) for ballot in decision.ballots
    ]
    abstentions = [excuse for excuse in _ended_as(round_, "passed") if excuse.reason]
    details = _grouped_by_reason([*failures, *rejected, *abstentions])
    return f"{decision.reason}: {details or 'every reader or drafter passed on this input'}"


def _grouped_by_reason(excuses: list[_Excuse]) -> str:
    names: dict[str | None, set[str]] = {}
    for excuse in sorted(excuses, key=lambda excuse: excuse.by):
        names.setdefault(excuse.reason, set()).add(excuse.by)
    return " | ".join(f"{', '.join(sorted(who))}: {why}" for why, who in names.items())


def _endings(round_: Round) -> list[tuple[str, r.NoPercept | r.NoDraft]]:
    """The rows by which an instance said that it has no output, each with its name."""
    readers = [(by, row.record) for by, row in round_.no_percepts.items()]
    drafters = [(slot.by, row.record) for slot, row in round_.no_drafts.items()]
    return [*readers, *drafters]


def _ended_as(round_: Round, state: r.Ending) -> list[_Excuse]:
    return [_Excuse(by, ending.reason) for by, ending in _endings(round_) if ending.state == state]


def _outage(round_: Round) -> str | None:
    """Why the model was out of reach in this round, if it was."""
    reasons = [ending.reason for _, ending in _endings(round_) if ending.outage]
    reasons += [judged.error for judged in round_.judged.values() if judged.outage]
    return reasons[0] if reasons else None
