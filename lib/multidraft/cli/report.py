"""The command `report`."""

from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from multidraft.app.jobs import jobs_at_hand, settle_verdicts
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.report import AuditSummary, Report, report_on
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.cli import options, show
from multidraft.story.job_identity import JOB_FILE


@click.command("report")
@options.as_json
@click.option(
    "-t", "--topology", "topology_file", type=Path, metavar="FILE", help="If the home has several."
)
@options.home
def report_command(as_json: bool, topology_file: Path | None, home: Home) -> None:
    """Say what is accepted and on what evidence, and what each error rate would let through."""
    with RequestStore.existing(home) as store:
        if topology_file is None and len(store.jobs()) > 1 and Path(JOB_FILE).exists():
            topology_file = Path(JOB_FILE)
        options.job_of(topology_file, store)
        jobs = jobs_at_hand(store, topology_file)
        if len(jobs) != 1:
            raise InputError(f"{len(jobs)} jobs have run in {home.path}. Name one with -t.")
        settle_verdicts(store, jobs)
        report = report_on(store, jobs[0].topology)
    if as_json:
        show.json_out(msgspec.to_builtins(report))
        return
    for line in (*_state(report), *_evidence(report), *_what_remains(report)):
        show.out(line)
    lines = [
        (_percent(rate.max_error), rate.unseen, rate.to_review, rate.checks, rate.fewest_checks)
        for rate in report.rates
    ]
    show.out("\nWhat each error rate would let through, by an estimate from the scores:")
    header = ("MAX ERROR", "UNSEEN", "UNSURE ROWS", "RANDOM CHECKS", "OR IF NONE IS WRONG")
    show.print_table(header, lines)


def out_of_reach(report: Report) -> str | None:
    """That the job's bound cannot be shown for the rows that wait, and what could be."""
    own = next((rate for rate in report.rates if rate.max_error == report.max_error), None)
    if own is None or not own.to_review or own.unseen > report.accepted.rows:
        return None
    words = (
        f"as things stand, no audit is likely to show an error of at most "
        f"{_percent(own.max_error)}, so each of the rows that wait may need a person."
    )
    looser = [rate for rate in report.rates if rate.max_error > own.max_error]
    if likely := next((rate for rate in looser if rate.unseen > own.unseen), None):
        return (
            f"{words} With max_error = {likely.max_error:g}, about {likely.unseen - own.unseen} "
            f"could go unseen after {likely.to_review + likely.checks} more are seen."
        )
    if possible := next((rate for rate in (own, *looser) if rate.fewest_checks), None):
        return (
            f"{words} At best, {_percent(possible.max_error)} is shown if the next "
            f"{possible.fewest_checks} random checks are all right."
        )
    return f"{words} They are too few for any audit."


def pruned_in_words(rows: int) -> str:
    return (
        f"Of the rows that need a person, {rows} are pruned and cannot be shown. "
        "Run their `multidraft batch` again, with --fresh if the job has no bound."
    )


def _percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def _state(report: Report) -> Iterator[str]:
    counts = ", ".join(f"{count} {status}" for status, count in sorted(report.rows.items()))
    yield f"{report.job}: {counts or 'no rows'}."
    if report.learning:
        held_out = [
            f"{method.name} is right on {method.right} of {method.tried} held out"
            for method in report.learning.methods
            if method.tried
        ]
        learned = f"Learned from {show.counted(report.learning.examples, 'example')}"
        yield f"{learned}: {'; '.join(held_out)}." if held_out else f"{learned}."
    if report.max_error is not None:
        yield (
            f"The bound: at most {_percent(report.max_error)} of unseen answers are wrong, "
            f"with assurance {_percent(report.assurance)}."
        )


def _evidence(report: Report) -> Iterator[str]:
    accepted = report.accepted
    yield f"\nAccepted unseen: {show.counted(accepted.rows, 'row')}."
    if accepted.no_bound:
        yield (
            f"  {accepted.no_bound} on agreement or a proof alone, which promises no error rate. "
            "Set [accept] max_error for one."
        )
    if accepted.audit:
        yield f"  {accepted.audit} on an audit of their own pile."
    checks = report.spot_checks
    if accepted.carried:
        yield (
            f"  {accepted.carried} carried over on an earlier audit's threshold, which is no "
            f"guarantee: {checks.wrong} of {checks.checked} spot checks were wrong, "
            f"and {checks.waiting} wait."
        )
    yield from map(_audit_in_words, report.audits)
    if checks.drift:
        yield f"Later rows are not carried over any more: {checks.drift}."


def _audit_in_words(audit: AuditSummary) -> str:
    words = (
        f"Audit {audit.id} of {show.counted(audit.rows, 'row')}, begun {show.when(audit.at)}, is "
        f"{audit.state}: {audit.wrong} of {audit.checked} random checks were wrong"
    )
    if audit.reason:
        return f"{words}; {audit.reason}."
    if not audit.checked or not audit.unseen:
        return f"{words}."
    share = _percent(audit.most_wrong / audit.unseen)
    return f"{words}, so at most {audit.most_wrong} of the {audit.unseen} unseen are ({share})."


def _what_remains(report: Report) -> Iterator[str]:
    if warning := out_of_reach(report):
        yield warning[0].upper() + warning[1:]
    if report.pruned_and_waiting:
        yield pruned_in_words(report.pruned_and_waiting)
    elif report.checks_needed:
        yield f"A person has about {report.checks_needed} more to see. Next: multidraft review"
    elif report.checks_needed == 0 and not report.rows.get("unfinished"):
        yield "No more checks are needed."
