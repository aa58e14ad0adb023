"""What a job has accepted and on what evidence, and what each error rate would let through."""

from collections.abc import Sequence

from msgspec import Struct

from multidraft.app.bounding.auditing import AuditState, chances_in
from multidraft.app.bounding.carrying import carrying_audit
from multidraft.app.bounding.pile import AuditEntry, Pile
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.prospects import Prospect, on_record, prospects_of
from multidraft.app.rows.row import Status
from multidraft.formats import records as r
from multidraft.learning.bound.audit import Audit, risk_of_attempt
from multidraft.learning.bound.planner import Forecast, forecast, forecast_before_audit
from multidraft.learning.versions import Versions
from multidraft.topology import Topology

RATES = (0.01, 0.02, 0.05, 0.1, 0.2)


class Accepted(Struct):
    """The rows that nobody has seen, by what their acceptance rests on."""

    rows: int
    audit: int
    carried: int
    no_bound: int  # on the agreement of voices or a proof, which promises no error rate


class AuditSummary(Struct):
    id: str
    state: str
    at: float
    rows: int
    checked: int
    wrong: int
    unseen: int
    most_wrong: int  # of the unseen, as far as the checks show
    max_error: float
    assurance: float
    reason: str | None


class SpotChecks(Struct):
    carrying: bool  # whether later rows may carry a threshold over
    checked: int
    wrong: int
    waiting: int
    drift: str | None


class Rate(Struct):
    """An estimate: after a person has seen `to_review` rows and `checks` random ones."""

    max_error: float
    unseen: int
    to_review: int
    checks: int
    fewest_checks: int | None  # no estimate: if none is wrong. None if even all cannot show it


class Learning(Struct):
    examples: int
    methods: tuple[r.TrainedMethod, ...]


class Report(Struct, kw_only=True):
    version: int = 1
    job: str
    rows: dict[Status, int]
    max_error: float | None
    assurance: float
    accepted: Accepted
    audits: list[AuditSummary]
    spot_checks: SpotChecks
    checks_needed: int | None  # an estimate of the rows that a person has yet to see
    pruned_and_waiting: int
    rates: list[Rate]
    learning: Learning | None


def report_on(store: RequestStore, topology: Topology) -> Report:
    """It starts no process and calls no model."""
    pile = Pile(store.rows(), topology.name)
    accept = topology.accept
    counts = pile.index.counts(topology.name)
    by_grounds = pile.count_accepted_by_grounds()
    spot_checks = _spot_checks(pile)
    estimator = _Estimator(store, topology, pile, counts.get("accepted", 0))
    bounds = sorted({*RATES, accept.max_error or RATES[0]})
    rates = {bound: estimator.at(bound) for bound in bounds}
    own = rates.get(accept.max_error or 0)
    latest = Versions(store.log, topology).latest()
    return Report(
        job=topology.name,
        rows=counts,
        max_error=accept.max_error,
        assurance=accept.assurance,
        accepted=Accepted(
            counts.get("accepted", 0),
            audit=by_grounds.get("audit", 0),
            carried=by_grounds.get("carried", 0),
            no_bound=by_grounds.get(None, 0),
        ),
        audits=[_summary(AuditState(pile, entry)) for entry in pile.audits()],
        spot_checks=spot_checks,
        checks_needed=own.to_review + own.checks if own else None,
        pruned_and_waiting=pile.count_pruned_and_waiting(),
        rates=list(rates.values()),
        learning=Learning(latest.record.examples, latest.record.methods) if latest else None,
    )


def _summary(audit: AuditState) -> AuditSummary:
    entry = audit.entry
    judged = [answer for answer in audit.drawn if answer.wrong is not None]
    if entry.certificate_json:
        unseen, most_wrong = entry.certificate.unseen, entry.certificate.most_wrong
    else:
        unseen, most_wrong = audit.evidence.left, audit.evidence.most_wrong()
    return AuditSummary(
        entry.id,
        entry.state,
        entry.at,
        entry.size,
        checked=len(judged),
        wrong=sum(bool(answer.wrong) for answer in judged),
        unseen=unseen,
        most_wrong=most_wrong,
        max_error=entry.max_error,
        assurance=entry.assurance,
        reason=entry.reason,
    )


def _spot_checks(pile: Pile) -> SpotChecks:
    checks = pile.spot_checks()
    is_carrying = carrying_audit(pile) is not None
    drift = None if is_carrying else pile.last_drift()
    return SpotChecks(
        is_carrying,
        checked=sum(check.wrong is not None for check in checks),
        wrong=sum(bool(check.wrong) for check in checks),
        waiting=sum(check.is_unseen for check in checks),
        drift=f"{drift.wrong} of {drift.checked} later rows were found wrong" if drift else None,
    )


class _Estimator:
    """What would happen if the job's bound were set to some rate now."""

    def __init__(self, store: RequestStore, topology: Topology, pile: Pile, accepted: int) -> None:
        self._topology = topology
        self._pile = pile
        self._accepted = accepted
        self._waiting = prospects_of(store, topology, pile.waiting())
        self._waiting_checks = sum(check.is_unseen for check in pile.spot_checks())
        self._open: AuditEntry | None = pile.open_audit()

    def at(self, max_error: float) -> Rate:
        withdrawn = self._pile.accepted_beyond(max_error)
        prospects = self._waiting + [on_record(answer) for answer in withdrawn]
        parts = [self._of_a_new_audit(prospects, max_error), self._of_the_open_audit(max_error)]
        return Rate(
            max_error,
            unseen=self._accepted - len(withdrawn) + sum(part.unseen for part in parts),
            to_review=sum(part.chosen for part in parts),
            checks=self._waiting_checks + sum(part.checks for part in parts),
            fewest_checks=self._fewest_checks(prospects, max_error),
        )

    def _fewest_checks(self, prospects: Sequence[Prospect], max_error: float) -> int | None:
        """For the open audit, or else for a new one."""
        awaited = 0
        if self._open:
            state = AuditState(self._pile, self._open)
            audit = state.evidence_if_awaited_are_right
            awaited = len(state.awaited)
        else:
            auditable = [one for one in prospects if one.auditable]
            audit = Audit(len(auditable), self._risk(auditable))
        if not audit.left:
            return awaited
        checks = audit.fewest_checks(max_error, audit.left)
        return awaited + checks if checks < audit.left else None

    def _risk(self, prospects: Sequence[Prospect]) -> float:
        attempts = self._pile.attempts_on([one.row_id for one in prospects])
        return risk_of_attempt(self._topology.accept.assurance, attempts)

    def _of_a_new_audit(self, prospects: Sequence[Prospect], max_error: float) -> Forecast:
        auditable = [one for one in prospects if one.auditable]
        risk = self._risk(auditable)
        chances = chances_in(self._pile, [one.score for one in auditable])
        plan = forecast_before_audit(chances, max_error, risk, bool(self._topology.learner))
        return Forecast(plan.chosen + len(prospects) - len(auditable), plan.checks, plan.unseen)

    def _of_the_open_audit(self, max_error: float) -> Forecast:
        if self._open is None:
            return Forecast(0, 0, 0)
        audit = AuditState(self._pile, self._open)
        chances = chances_in(self._pile, audit.unseen.scores)
        plan = forecast(audit.evidence_if_awaited_are_right, chances, max_error)
        return Forecast(plan.chosen, plan.checks + len(audit.awaited), plan.unseen)
