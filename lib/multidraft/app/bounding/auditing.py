"""An audit's life on record: freezing answers, drawing, certifying and withdrawing."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from multidraft.app.bounding import carrying
from multidraft.app.bounding.pile import Answer, AuditEntry, Pile
from multidraft.app.bounding.verdicts import vouching, withdrawing
from multidraft.formats import records as r
from multidraft.learning.bound.audit import Audit, Floats, Removal, risk_of_attempt
from multidraft.learning.bound.chances import MOST_RECALLED, Trial, chances_of_error
from multidraft.log import Entry

# This share of an audit's accepted rows is below the threshold that it hands on. They are too few
# for its draws to speak for rows like them.
THRESHOLD_QUANTILE = 0.05


class AuditState:
    """An audit, with every label that its rows have now."""

    def __init__(self, pile: Pile, entry: AuditEntry) -> None:
        self.entry = entry
        self.gone, self.chosen, self.unseen = pile.frozen(entry.id)
        self.drawn = [row.answer for row in self.gone if row.drawn]

    @cached_property
    def evidence(self) -> Audit:
        """On the rows that are unseen now."""
        chosen = [Removal(False, answer.wrong) for answer in self.chosen]
        return Audit(self.entry.size, self.entry.risk, [*self._removals_on_record(), *chosen])

    @property
    def evidence_on_record(self) -> Audit:
        """On the rows that were unseen at the last draw, or at the certificate."""
        return Audit(self.entry.size, self.entry.risk, self._removals_on_record())

    @property
    def evidence_if_awaited_are_right(self) -> Audit:
        """For an estimate, and never for a verdict."""
        removals = [
            Removal(True, False) if removal.drawn and removal.wrong is None else removal
            for removal in self.evidence.removals
        ]
        return Audit(self.entry.size, self.entry.risk, removals)

    @property
    def awaited(self) -> list[Answer]:
        """The draws that nobody has judged yet."""
        return [answer for answer in self.drawn if answer.is_unseen]

    def drawing(self, count: int) -> list[Entry]:
        places = carrying.LOTS.sample(range(len(self.unseen)), min(count, len(self.unseen)))
        drawn = tuple(answer.request for answer in self.unseen.at(places))
        return [Entry(r.INPUT, r.Drawn(self.entry.id, drawn, self._taken_out()))]

    def certifying(self, max_error: float) -> list[Entry]:
        """Only if the evidence shows that bound."""
        ranks = []
        learned_scores = []
        panels: Counter[str] = Counter()
        for answer in self.unseen:
            ranks.append(r.OUTCOMES.index(answer.outcome or "disputed"))
            panels[answer.panel] += 1
            if answer.learned_score is not None:
                learned_scores.append(answer.learned_score)
        certificate = r.Certified(
            self.entry.id,
            max_error,
            unseen=len(self.unseen),
            most_wrong=self.evidence.most_wrong(),
            panel=panels.most_common(1)[0][0],
            least_outcome=r.OUTCOMES[int(_threshold(ranks))],
            least_score=_threshold(learned_scores) if learned_scores else None,
            taken_out=self._taken_out(),
        )
        verdicts = [vouching(answer, "audit", certificate) for answer in self.unseen]
        return [Entry(r.INPUT, certificate), *verdicts]

    def giving_up(self, reason: str) -> list[Entry]:
        return [Entry(r.INPUT, r.Withdrawn(self.entry.id, reason))]

    def _removals_on_record(self) -> list[Removal]:
        return [Removal(row.drawn, row.answer.wrong) for row in self.gone]

    def _taken_out(self) -> tuple[str, ...]:
        return tuple(answer.request for answer in self.chosen)


def freezing(pile: Pile, row_ids: Sequence[int], max_error: float, assurance: float) -> list[Entry]:
    """Begin an audit of those of the rows that wait, and that an audit can accept."""
    request_of = {one.row_id: one.request for one in pile.waiting_among(row_ids) if one.auditable}
    if not request_of or pile.open_audit():
        return []
    attempt = pile.attempts_on(list(request_of))
    requests = tuple(request_of.values())
    risk = risk_of_attempt(assurance, attempt)
    return [Entry(r.INPUT, r.Frozen(pile.job, requests, max_error, assurance, attempt, risk))]


def chances_in(pile: Pile, scores: Sequence[float]) -> Floats:
    """The chance that each of these scores' answers is wrong, by how the job's have turned out."""
    tried = pile.tried(MOST_RECALLED)
    trials = [Trial(answer.score, answer.wrong) for answer in tried if answer.wrong is not None]
    return chances_of_error(scores, trials)


def _threshold(values: Sequence[float]) -> float:
    return sorted(values)[int(THRESHOLD_QUANTILE * len(values))]


def concluding(pile: Pile, max_error: float | None) -> list[Entry]:
    """End the open audit, if it has shown the bound or has no row left."""
    entry = pile.open_audit()
    if entry is None:
        return []
    audit = AuditState(pile, entry)
    max_error = max_error or entry.max_error
    if audit.evidence.shows(max_error):
        return audit.certifying(max_error)
    if not audit.unseen and not audit.awaited:
        return audit.giving_up("no row was left unseen before the bound could be shown")
    return []


def holding_to(pile: Pile, max_error: float, assurance: float) -> list[Entry]:
    """Withdraw what was accepted, or begun, on easier terms than these."""
    reason = f"the job now asks for an error of at most {max_error:g}, with assurance {assurance:g}"
    entries = []
    answers = {answer.request: answer for answer in pile.accepted_beyond(max_error)}
    for audit in pile.audits():
        is_looser = audit.state == "certified" and audit.max_error > max_error
        is_less_assured = audit.state != "withdrawn" and audit.assurance < assurance
        if is_looser or is_less_assured:
            entries.append(Entry(r.INPUT, r.Withdrawn(audit.id, reason)))
            answers |= {answer.request: answer for answer in pile.accepted_by(audit.id)}
    return entries + withdrawing(answers.values(), max_error, reason)


def withdrawing_the_refuted(pile: Pile) -> list[Entry]:
    """Withdraw the certificates that later labels have overturned."""
    judged_again = pile.audits_judged_again()
    entries = []
    for entry in pile.audits():
        if entry.id in judged_again and (reason := _refutation(AuditState(pile, entry))):
            entries.append(Entry(r.INPUT, r.Withdrawn(entry.id, reason)))
            entries += withdrawing(pile.accepted_by(entry.id), entry.max_error, reason)
    return entries


def _refutation(audit: AuditState) -> str | None:
    """Why a certificate no longer stands, if it does not."""
    certificate = audit.entry.certificate
    if not audit.evidence_on_record.shows(certificate.max_error):
        return "a label that the audit rested on was changed"
    found = sum(answer.wrong is True for answer in audit.chosen)
    if found > certificate.most_wrong:
        allowed = certificate.most_wrong
        return f"{found} accepted rows were found wrong, and the audit allowed {allowed}"
    return None
