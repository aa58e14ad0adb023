"""The command `deliver`, and what other commands say of delivery."""

import os
import shlex
import sys
from pathlib import Path

import click
import msgspec

from multidraft.app.delivery.waiting import DeliveryReport
from multidraft.app.processes import topology_for
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.cli import exit_codes, options, show
from multidraft.runtime.peers import Peers
from multidraft.story.job_identity import JOB_FILE, file_now

FAILURES_SHOWN = 10


@click.command("deliver")
@click.option("--retry", is_flag=True, help="Begin again the deliveries that failed.")
@options.as_json
@options.topology
@options.model
@options.home
def deliver_command(
    retry: bool, as_json: bool, topology_file: Path | None, model: str | None, home: Home
) -> None:
    """Deliver the settled rows that are due, and say how the job's deliveries stand."""
    if topology_for(home, topology_file, model).deliver is None:
        raise InputError('the topology delivers nothing. Add [deliver] with plan = "FILE.json".')
    with Session(home, topology_file, model) as session:
        report = session.finish_deliveries(retry)
    if as_json:
        plain = msgspec.to_builtins(report)
        for failure in plain["failed"]:
            del failure["position"]
        show.json_out(plain)
    else:
        tell_of(report)
    sys.exit(exit_code_of(report))


def tell_of(report: DeliveryReport) -> None:
    for failure in report.failed[:FAILURES_SHOWN]:
        show.say(f"delivering {failure.id}: {failure.error} (request {failure.request})", "failed")
    parts = [f"Delivered: {show.counted(report.delivered, 'row')}"]
    if report.waiting:
        parts.append(f"{report.waiting} waiting for `multidraft questions`")
    if report.failed:
        parts.append(f"{len(report.failed)} failed, for `multidraft deliver --retry`")
    if report.due:
        parts.append(f"{report.due} behind those")
    show.say(f"{'; '.join(parts)}.")


def remind(store: RequestStore) -> None:
    """After a person has changed rows, where nothing runs that would deliver them."""
    jobs = [job for job, history in store.topologies.by_job().items() if history[-1].deliver]
    if not jobs or Peers(store.home).running():
        return
    for job in jobs:
        file = file_now(job, store.home, store.topologies)
        command = ["multidraft", "deliver"]
        if file and file != Path.cwd() / JOB_FILE:
            command += ["-t", os.path.relpath(file)]
        show.say(f"To hand the change on: {shlex.join(command)}")


def exit_code_of(report: DeliveryReport) -> int:
    if report.failed:
        return exit_codes.PROBLEM_FOUND
    return exit_codes.WAITING if report.waiting else exit_codes.SUCCESS
