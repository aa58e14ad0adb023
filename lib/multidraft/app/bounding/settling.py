"""Putting on record every verdict that the labels so far have earned, or have undone."""

from multidraft.app.bounding.carrying import carry_over
from multidraft.app.bounding.pile import Pile
from multidraft.app.bounding.verdicts import record
from multidraft.app.request_store import RequestStore
from multidraft.topology.spec import Accept


def settle(store: RequestStore, job: str, accept: Accept | None = None) -> None:
    """`accept` is what the job asks for now. Without it, each audit keeps its own terms."""
    max_error = accept.max_error if accept else None
    if max_error is None and not Pile(store.rows(), job).audits():
        return
    from multidraft.app.bounding import auditing  # with NumPy, which most jobs' clients can spare

    if accept and max_error is not None:
        record(store, job, lambda pile: auditing.holding_to(pile, max_error, accept.assurance))
    record(store, job, auditing.withdrawing_the_refuted)
    record(store, job, lambda pile: auditing.concluding(pile, max_error))
    carry_over(store, job, max_error)
