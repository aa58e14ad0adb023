"""Accepting later rows on an earlier audit's threshold, for as long as spot checks bear it out."""

import random

from multidraft.app.bounding.pile import Answer, AuditEntry, Pile
from multidraft.app.bounding.verdicts import record, vouching, withdrawing
from multidraft.app.request_store import RequestStore
from multidraft.formats import records as r
from multidraft.learning.bound.drift import (
    MOST_UNCHECKED,
    SPOT_CHECK_CHANCE,
    drift_began,
    is_worth_an_audit,
)
from multidraft.log import Entry
from multidraft.story.story import Story
from multidraft.topology import Topology

FEWEST_ERRORS = 3  # among carried rows, before their share of them counts
LOTS: random.Random = random.SystemRandom()  # nobody can know or choose what it draws


def carry_over(store: RequestStore, job: str, max_error: float | None = None) -> bool:
    """Give the rows that have come since an audit their verdicts. Returns whether any changed.

    `max_error` is the job's bound now, if that is known. A looser audit carries nothing over.
    """
    drifted = record(store, job, lambda pile: _stop_on_drift(pile) or _stop_on_errors(pile))
    carried = record(store, job, lambda pile: _carry(pile, max_error))
    return drifted or carried


def with_verdict(store: RequestStore, topology: Topology, story: Story) -> Story:
    """The story of a request that has just ended, once it is carried over if it can be."""
    max_error = topology.accept.max_error
    if max_error is None or story.reply is None:
        return story
    carry_over(store, topology.name, max_error)
    return store.find(story.id)


def carrying_audit(pile: Pile) -> AuditEntry | None:
    """The audit whose threshold later rows may carry over: the last to be certified."""
    certified = [audit for audit in pile.audits() if audit.certified_at]
    if not certified or certified[-1].state != "certified":
        return None
    drift = pile.last_drift()
    if drift and drift.position > (certified[-1].certified_at or 0):
        return None
    return certified[-1]


def room_to_carry(pile: Pile) -> int:
    """How many more rows may be carried over before a person answers the oldest spot check."""
    waiting = next((check for check in pile.spot_checks() if check.is_unseen), None)
    if waiting is None:
        return MOST_UNCHECKED
    return MOST_UNCHECKED - len(pile.carried_since(waiting.reassessed or 0))


def _carry(pile: Pile, max_error: float | None) -> list[Entry]:
    audit = carrying_audit(pile)
    if audit is None or audit.max_error > (max_error or 1):
        return []
    room = room_to_carry(pile)
    if room <= 0:
        return []
    certificate = audit.certificate
    fit = [answer for answer in pile.arrivals(audit.position) if _meets(answer, certificate)]
    if is_worth_an_audit(len(fit), audit.max_error):
        return []
    entries: list[Entry] = []
    is_check_waiting = room < MOST_UNCHECKED or any(c.is_unseen for c in pile.spot_checks())
    for answer in fit:
        if room <= 0:
            break
        if LOTS.random() < SPOT_CHECK_CHANCE:
            entries.append(vouching(answer, "spot check", certificate))
            is_check_waiting = True
        else:
            entries.append(vouching(answer, "carried", certificate))
            if is_check_waiting:
                room -= 1
    return entries


def _meets(answer: Answer, certificate: r.Certified) -> bool:
    if not answer.auditable or answer.outcome is None or answer.panel != certificate.panel:
        return False
    if answer.max_error is None or answer.max_error < certificate.max_error:
        return False
    if r.OUTCOMES.index(answer.outcome) < r.OUTCOMES.index(certificate.least_outcome):
        return False
    if certificate.least_score is None:
        return answer.learned_score is None
    return answer.learned_score is not None and answer.learned_score >= certificate.least_score


def _stop_on_drift(pile: Pile) -> list[Entry]:
    checks = [check for check in pile.spot_checks() if check.wrong is not None]
    if not checks:
        return []
    max_error = checks[-1].max_error or 0.0
    began = drift_began([bool(check.wrong) for check in checks], max_error)
    if began is None:
        return []
    since = checks[began:]
    drifted = r.Drifted(pile.job, len(since), sum(bool(check.wrong) for check in since))
    # The drift is older than the first check that met it.
    start = pile.position_of_carried(since[0].reassessed or 0, MOST_UNCHECKED)
    suspects = [*pile.carried_since(start), *pile.spot_checks()]
    unseen = [answer for answer in suspects if answer.is_unseen]
    reason = f"{drifted.wrong} of the last {drifted.checked} spot checks were wrong"
    return [Entry(r.INPUT, drifted), *withdrawing(unseen, max_error, reason)]


def _stop_on_errors(pile: Pile) -> list[Entry]:
    """Rows that a person chose certify nothing (rule 23), but their errors are there to count."""
    drift = pile.last_drift()
    start = drift.position if drift else 0
    if pile.count_carried_and_wrong(start) < FEWEST_ERRORS:
        return []
    carried = pile.carried_since(start)
    max_error = carried[-1].max_error or 0.0
    wrong = sum(answer.wrong is True for answer in carried)
    if wrong < FEWEST_ERRORS or wrong <= max_error * len(carried):
        return []
    unseen = [answer for answer in (*carried, *pile.spot_checks()) if answer.is_unseen]
    reason = f"{wrong} of the {len(carried)} rows that were carried over were found wrong"
    stop = r.Drifted(pile.job, len(carried), wrong)
    return [Entry(r.INPUT, stop), *withdrawing(unseen, max_error, reason)]
