"""What Action writes next about a request's round. Pure functions of its story."""

from collections.abc import Mapping

from msgspec.structs import replace

from multidraft.action.moves import Move, OpenRound
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.deciding.attendance import Attendance
from multidraft.deciding.policy import next_moves
from multidraft.deciding.track import TrackRecord
from multidraft.formats import records as r
from multidraft.story.round import Round
from multidraft.story.story import Story
from multidraft.topology import Topology

Findings = Mapping[str, r.Judged]  # by draft


def moves_in_round(
    story: Story,
    topology: Topology,
    track: TrackRecord,
    *,
    findings: Findings,
    down: Mapping[str, str],
    seconds_worked: float,
    out_of_time: str | None,
    scorer: r.Scorer | None = None,
) -> list[Move]:
    """For an open round: the checks' new findings, and whatever follows once they are in.

    `down` says why each instance that will not come back is down, and `out_of_time` why the
    request has no time left. No move means wait.
    """
    round_ = story.round.with_findings(findings)
    overdue = out_of_time
    if seconds_worked >= topology.decide.deadline:
        overdue = f"no answer by the deadline of {topology.decide.deadline:g} s"
    if story.submitted.taught:
        return _moves_for_taught_row(round_, down, overdue)
    moves: list[Move] = [(judged, draft) for draft, judged in findings.items()]
    following = next_moves(round_, topology, story.submitted, track, down, overdue, scorer)
    for record, cause in following:
        moves.append((record, cause))
        if isinstance(record, r.Decided) and _ends_the_request(story, round_, record):
            rule = AcceptanceRule.of(topology, story.submitted)
            verdict = rule.verdict(record.outcome, record.confidence, record.doubts)
            moves.append((replace(round_.reply(record), verdict=verdict), record.winner))
    return moves


def _moves_for_taught_row(
    round_: Round, down: Mapping[str, str], overdue: str | None
) -> list[Move]:
    """Its round ends once it is read. The reply has no answer: that comes as feedback."""
    attendance = Attendance(round_, down)
    if not attendance.is_complete:
        if overdue is None:
            return []
        attendance.give_up("failed", overdue)
    absent = tuple(attendance.absent)
    if round_.percepts:
        decision = r.Decided("the row is taught, so nothing is drafted", absent=absent)
        return [(decision, round_.id), (r.Replied("done"), None)]
    causes = [row.record.reason for row in round_.no_percepts.values()]
    causes += [absence.reason for absence in absent]
    reason = next(filter(None, causes), "no reader took it")
    return [
        (r.Decided(reason, absent=absent), round_.id),
        (r.Replied("failed", error=reason), None),
    ]


def _ends_the_request(story: Story, round_: Round, decision: r.Decided) -> bool:
    """It does not if a plan is to be carried out, or is being: then the plan's end does."""
    if decision.paused or round_.observation:
        return False
    winner = round_.draft(decision.winner)
    is_plan = winner is not None and winner.record.form == "plan"
    return story.submitted.plan_only or not is_plan


def void(round_: Round) -> list[Move]:
    """For an open round whose roster and checks are those of another topology."""
    return [(r.Decided("the topology changed while the round was open", void=True), round_.id)]


def moves_after_round(story: Story, model_is_back: bool) -> OpenRound | None:
    """For an unfinished request with no open round. None leaves it to wait, or to its plan."""
    round_ = story.round
    if round_.is_paused and not model_is_back:
        return None
    if round_.is_suspended or not story.committed():
        return OpenRound(round_.observation)
    return None
