"""What unseen rows would come to with all that the job has learned by now."""

import heapq
import sys
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from multidraft.app.bounding.pile import Answer, Pile, score_of
from multidraft.app.forecasting import LARGE_PILE, SAMPLE, Forecaster, Outlook
from multidraft.app.request_store import RequestStore
from multidraft.base.values import digest
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats import records as r
from multidraft.learning.versions import Versions
from multidraft.topology import Topology

NEAR = 0.8  # a version with this share of the newest one's examples
LOT_DIGITS = 15


class Prospect(Struct, frozen=True, gc=False):
    """There is one for every row that waits, so it holds no text of its own."""

    row_id: int
    score: float
    auditable: bool  # else a person must see it, whatever an audit shows
    lot: int  # its place in an order that looks random
    version: str | None  # as `Answer.version`
    stale: tuple[str, Outlook] | None = None  # its request, if that is of an earlier version
    stands_for: int = 1  # so many rows, if it is one of a sample


def on_record(answer: Answer) -> Prospect:
    lot = int(digest(answer.name, LOT_DIGITS), 16)
    version = answer.version and sys.intern(answer.version)
    return Prospect(answer.row_id, answer.score, bool(answer.auditable), lot, version)


def stale_outlooks(prospects: Iterable[Prospect]) -> dict[str, Outlook]:
    """By the requests that would have to be drafted again."""
    return dict(one.stale for one in prospects if one.stale)


def prospects_of(
    store: RequestStore, topology: Topology, answers: Iterable[Answer], may_sample: bool = False
) -> list[Prospect]:
    """With `may_sample`, a large pile of outdated rows is there only as a sample by lot."""
    prospects = [on_record(answer) for answer in answers]
    old_versions = _outdated_versions(Versions(store.log, topology), prospects)
    outdated = [one for one in prospects if one.version in old_versions]
    if not may_sample or len(outdated) <= LARGE_PILE:
        forecasts = _forecasts(store, topology, outdated)
        return [forecasts.get(one.row_id, one) for one in prospects]
    sample = heapq.nsmallest(SAMPLE, outdated, key=lambda one: one.lot)
    forecasts = _forecasts(store, topology, sample)
    share = round(len(outdated) / len(sample))
    return [
        replace(forecasts[one.row_id], stands_for=share) if one.row_id in forecasts else one
        for one in prospects
        if one.row_id in forecasts or one.version not in old_versions
    ]


def _outdated_versions(versions: Versions, prospects: Sequence[Prospect]) -> set[str | None]:
    """Those whose answers are worth a forecast.

    In a large pile that takes minutes, and so does drafting it again. A few more examples are not
    worth it: an audit is about the answers on record, whichever version gave them.
    """
    latest = versions.latest()
    if latest is None:
        return set()
    newest = latest.record

    def will_do(then: r.Learned | None) -> bool:
        if then is None or then.basis != newest.basis:
            return False
        is_near = NEAR * newest.examples <= then.examples < newest.examples
        return then.name == newest.name or (is_near and len(prospects) > LARGE_PILE)

    return {row for row in {one.version for one in prospects} if not will_do(versions.at(row))}


def _forecasts(
    store: RequestStore, topology: Topology, outdated: Sequence[Prospect]
) -> dict[int, Prospect]:
    """By the rows' ids."""
    if not outdated:
        return {}
    row_ids = [one.row_id for one in outdated]
    answers = list(Pile(store.rows(), topology.name).of_rows(row_ids))
    outlooks = Forecaster(store, topology).outlooks([answer.request for answer in answers])
    return {answer.row_id: _foreseen(answer, outlooks[answer.request]) for answer in answers}


def _foreseen(answer: Answer, outlook: Outlook) -> Prospect:
    if not outlook.stale or outlook.decision is None:
        return on_record(answer)
    decision = outlook.decision
    rule = AcceptanceRule(answer.asked_outcome or "disputed", answer.required_confidence)
    bar = rule.bar_to_audit(decision.outcome, decision.confidence, decision.doubts)
    score = score_of(decision.outcome, decision.score)
    stale = (answer.request, outlook)
    return replace(on_record(answer), score=score, auditable=bar is None, stale=stale)
