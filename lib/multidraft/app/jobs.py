"""Which job a command that reads a home is about, and that job's topology as it is now."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from multidraft.app.bounding.settling import settle
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.runtime.peers import Peers
from multidraft.runtime.selection import choose_topology
from multidraft.story.job_identity import file_now, load_job
from multidraft.topology import Topology


class JobAtHand(NamedTuple):
    topology: Topology
    file: Path | None  # None if it cannot be found, or is not needed
    is_default: bool = False  # a command gets this topology if it names none

    @property
    def plans_its_review(self) -> bool:
        return bool(self.topology.learner) or self.topology.accept.max_error is not None


def jobs_at_hand(store: RequestStore, file: Path | None) -> list[JobAtHand]:
    """The job of that file, or else every job of the home, in the order in which they began."""
    if file:
        return [JobAtHand(load_job(store.home, file), file)]
    declared = store.topologies.by_job()
    jobs = [_as_it_is_now(store, history[-1]) for history in declared.values()]
    for name in store.jobs() - declared.keys():  # its first rows have only just been queued
        with suppress(InputError):
            topology = choose_topology(store.home, None, None)
            if topology.name == name:
                jobs.append(JobAtHand(topology, None, is_default=True))
    return jobs


def settle_verdicts(store: RequestStore, jobs: list[JobAtHand]) -> None:
    """So that no row is shown as accepted on easier terms than its job has now."""
    for job in jobs:
        if job.topology.accept.max_error is not None:
            settle(store, job.topology.name, job.topology.accept)


def _as_it_is_now(store: RequestStore, last_run: Topology) -> JobAtHand:
    running = Peers(store.home).running()
    if running and running.topology.name == last_run.name:
        return JobAtHand(running.topology, None, is_default=True)
    with suppress(InputError):  # what is on record can be read without the file
        if file := file_now(last_run.name, store.home, store.topologies):
            return JobAtHand(load_job(store.home, file), file)
    return JobAtHand(last_run, None)
