"""Putting audits and their verdicts on record, though several clients may try at once."""

from collections.abc import Callable, Iterable

from multidraft.app.bounding.pile import Answer, Pile
from multidraft.app.request_store import RequestStore
from multidraft.app.rows import audit_tables
from multidraft.formats import records as r
from multidraft.log import Entry


def record(store: RequestStore, job: str, step: Callable[[Pile], list[Entry]]) -> bool:
    """Write the rows that `step` finds due, all or none. Returns whether there were any.

    If another client wrote such rows meanwhile, `step` is asked again. So no row is drawn twice.
    """
    outdated_by = (*audit_tables.KINDS, r.Reassessed, r.Retracted)
    return store.append_checked(lambda: step(Pile(store.rows(), job)), outdated_by)


def vouching(answer: Answer, grounds: r.Grounds, certificate: r.Certified) -> Entry:
    verdict = answer.rule(certificate.max_error).vouched(grounds, certificate.audit)
    return Entry(r.INPUT, r.Reassessed(verdict), answer.request, cause=certificate.audit)


def withdrawing(answers: Iterable[Answer], max_error: float, reason: str) -> list[Entry]:
    """These rows wait again."""
    shortfall = f"its acceptance was withdrawn: {reason}"
    return [
        Entry(r.INPUT, r.Reassessed(answer.rule(max_error).withheld(shortfall)), answer.request)
        for answer in answers
    ]
