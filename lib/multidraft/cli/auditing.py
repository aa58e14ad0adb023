"""The command audit."""

import sys

import click

from multidraft.app.audit.digest import read_digest
from multidraft.app.audit.offline import AuditReport, audit
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.cli import exit_codes, options, show


@click.command("audit")
@click.option("--expect", metavar="DIGEST", help="A head digest from an earlier audit of this log.")
@options.as_json
@options.home
def audit_command(expect: str | None, as_json: bool, home: Home) -> None:
    """Check the whole log, and print its head digest, to be kept elsewhere."""
    if expect is not None:
        read_digest(expect)  # an empty one, as from a lost file, must not pass for none
    with RequestStore.existing(home) as store:
        report = audit(store.log, expect)
    if as_json:
        _print_json(report)
    else:
        _print_in_words(report, had_digest=expect is not None)
    if report.findings:
        sys.exit(exit_codes.PROBLEM_FOUND)


def _print_json(report: AuditReport) -> None:
    findings = [
        {"rule": finding.rule, "subject": finding.subject, "message": finding.message}
        for finding in report.findings
    ]
    show.json_out(
        {
            "version": 1,
            "rows": report.rows,
            "requests": report.requests,
            "findings": findings,
            "digest": report.digest,
        }
    )


def _print_in_words(report: AuditReport, had_digest: bool) -> None:
    for finding in report.findings:
        show.say(f"{finding.rule}: {finding.subject}: {finding.message}", "problem")
    if report.digest:
        show.out(report.digest)

    if report.findings:
        conclusion = show.counted(len(report.findings), "problem")
    elif had_digest:
        conclusion = "no problem, and all that the digest covers is as it was"
    else:
        conclusion = "no problem"
    checked = f"{show.counted(report.rows, 'row')} of {show.counted(report.requests, 'request')}"
    show.say(f"{checked}: {conclusion}.")
