"""The command `review`."""

import secrets
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from multidraft.app.jobs import JobAtHand, jobs_at_hand
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.claims import Claim, Claims
from multidraft.app.reviewing.home_review import HomeReview, ReviewOptions
from multidraft.app.reviewing.rulings import row_now
from multidraft.app.reviewing.turns import size_of_a_turn
from multidraft.app.rows.review import SPOT_CHECKS, ReviewItem, review_items, rows_to_review
from multidraft.app.rows.row import UNSEEN, Demands
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import delivery, options, show
from multidraft.cli.report import out_of_reach, pruned_in_words
from multidraft.cli.review_screen import review_one
from multidraft.formats import records as r

CLAIM_SECONDS = 600.0  # a terminal cannot renew its claim while it waits for a key
SHOWN_TEXT = 2000  # characters, in JSON
NEXT_STEPS = "Next: multidraft report, and multidraft export -o answers.csv"


@click.command("review")
@click.option(
    "--next",
    "count",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="List up to N rows that need a person now, and ask nothing.",
)
@options.as_json
@click.option(
    "--spot-checks",
    type=options.SHARE,
    default=SPOT_CHECKS,
    metavar="SHARE",
    help=f"The share of accepted answers to mix in. Default: {SPOT_CHECKS}.",
)
@options.accept_no_weaker
@options.accept_no_less_confident
@options.job
@options.model
@options.by
@options.home
def review_command(
    count: int | None,
    as_json: bool,
    spot_checks: float,
    require: r.Outcome | None,
    min_confidence: float | None,
    topology_file: Path | None,
    model: str | None,
    by: str | None,
    home: Home,
) -> None:
    """Go through the rows that need a person: pick a draft, or correct it.

    Where the job learns or has an error bound, it ends when nothing more is needed.
    """
    if as_json and count is None:
        raise InputError("--json is for a list. Add --next N.")
    demands = Demands(require, min_confidence)
    with RequestStore.existing(home, by) as store:
        only_job = options.job_of(topology_file, store)
        jobs = jobs_at_hand(store, topology_file)
        if count is None and not any(job.plans_its_review for job in jobs):
            _ask_about_the_queue(store, _Seat(store, jobs), only_job, spot_checks, demands)
            delivery.remind(store)
            return
        review_options = ReviewOptions(demands, spot_checks, model)
        with closing(HomeReview(store, jobs, review_options, _tell_of_waiting)) as review:
            if count is None:
                _ask_in_turns(store, _Seat(store, jobs), review)
            else:
                _list_next(store, review, count, as_json)


class _Seat:
    """This terminal, as one of the home's reviewers."""

    def __init__(self, store: RequestStore, jobs: list[JobAtHand]) -> None:
        self._store = store
        self._topologies = {job.topology.name: job.topology for job in jobs}
        self._claims = Claims(store.home, CLAIM_SECONDS)
        self._claim = Claim(secrets.token_hex(8), store.user)

    def review(self, item: ReviewItem, title: str) -> bool:
        """False for a row that is skipped, or that someone else has open or has dealt with."""
        if not self._claims.take(item.row_id, self._claim):
            return False
        try:
            now = row_now(self._store, item.row_id)
            topology = self._topologies[now.job]
            return now.row.status in UNSEEN and review_one(self._store, topology, now, title)
        finally:
            self._claims.release(self._claim.seat)


def _ask_about_the_queue(
    store: RequestStore, seat: _Seat, job: str | None, spot_checks: float, demands: Demands
) -> None:
    """No answer here changes what else is asked, so nothing has to run."""
    index = store.rows()
    queue = rows_to_review(index, job, spot_checks, demands)
    items = review_items(index, queue, demands)
    reviewed = 0
    with suppress(click.Abort):  # q, Ctrl-C or the end of input; each choice is saved already
        for number, item in enumerate(items, 1):
            title = f"{number} of {len(queue)}: {item.row.id} ({item.why})"
            if seat.review(item, title):
                reviewed += 1
    left = sum(status in UNSEEN for status in store.rows().statuses(queue).values())
    outcome = f"\n{reviewed} reviewed, {left} left." if queue else "Nothing needs review."
    if unfinished := store.rows().counts(job).get("unfinished"):
        show.say(f"{outcome} Unfinished: {show.counted(unfinished, 'row')}. Review again later.")
    else:
        show.say(f"{outcome} Next: multidraft export -o answers.csv")


def _ask_in_turns(store: RequestStore, seat: _Seat, review: HomeReview) -> None:
    reviewed = 0
    has_warned = False
    try:
        while items := review.next(size_of_a_turn(review.examples)):
            has_warned = has_warned or _warn_if_out_of_reach(review)
            for item in items:
                title = f"{reviewed + 1}: {item.row.id} ({item.why})"
                if seat.review(item, title):
                    reviewed += 1
                else:
                    review.skipped.add(item.row_id)
    except click.Abort:
        show.say(f"\n{reviewed} reviewed. `multidraft report` says how many are left.")
        return
    statuses = store.rows().statuses(list(review.skipped)).values()
    if skipped := sum(status in UNSEEN for status in statuses):
        show.say(f"\n{reviewed} reviewed; {skipped} skipped. {NEXT_STEPS}")
    else:
        show.say(f"\n{reviewed} reviewed. {_ending(review)}")


def _ending(review: HomeReview) -> str:
    if pruned := review.count_pruned_and_waiting():
        return pruned_in_words(pruned)
    return f"Nothing more is needed. {NEXT_STEPS}"


def _list_next(store: RequestStore, review: HomeReview, count: int, as_json: bool) -> None:
    items = review.next(count)
    _warn_if_out_of_reach(review)
    if as_json:
        show.json_out([_as_json(store, item) for item in items])
    elif items:
        lines = [
            (item.row.id, item.why, _previewed(item.row.answer), preview(item.row.text, 60))
            for item in items
        ]
        show.print_table(("ID", "WHY", "ANSWER", "TEXT"), lines)
    if not items:
        show.say(_ending(review))


def _previewed(answer: Any) -> str | None:
    return None if answer is None else preview(answer)


def _as_json(store: RequestStore, item: ReviewItem) -> dict[str, Any]:
    decision = store.find(item.request).decision
    return {
        "id": item.row.id,
        "why": item.why,
        "answer": item.row.answer,
        "request": item.request,
        "origin": item.row.origin,
        "score": decision.score,
        "doubts": msgspec.to_builtins(decision.doubts),
        "text": item.row.text[:SHOWN_TEXT],
    }


def _warn_if_out_of_reach(review: HomeReview) -> bool:
    report = review.report_if_out_of_reach()
    warning = out_of_reach(report) if report else None
    if warning:
        show.say(warning, "warning")
    return warning is not None


def _tell_of_waiting(rows: int) -> None:
    show.say(f"{show.counted(rows, 'row')} being drafted", "waiting")
