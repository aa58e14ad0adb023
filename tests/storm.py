"""Requests under seeded faults, and then an audit: python -m tests.storm --help

The home is on a small disk of its own, in a mount namespace, so that it can really be filled.
With --postgres the log is on a server of its own, which is crashed.
"""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import click

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import Error
from tests.fake_ollama import FakeOllama
from tests.postgres import Postgres
from tests.storm_faults import POSTGRES_FAULTS, SQLITE_FAULTS, Storm
from tests.storm_intake import Intake
from tests.storm_numbers import Numbers
from tests.world import World

IN_NAMESPACE = "MULTIDRAFT_TEST_STORM"
MOST_UNFINISHED = 150


def submit(storm, numbers):
    requests = {f"{number:016x}": storm.job.request_for(number) for number in numbers}
    while True:
        try:
            storm.store.submit(requests)
        except Error:
            time.sleep(0.1)  # the ids make it safe to repeat
        else:
            return


def strike(storm, requests, faults, give_up_at):
    """Returns how many requests were sent, and how often each fault struck.

    A fault that finds nothing to strike is not counted, and comes again with more requests.
    """
    requests_per_fault = math.ceil(requests / storm.job.requests_for_one / faults)
    sent = 0
    struck = Counter()
    due = []
    kinds = POSTGRES_FAULTS if storm.database else SQLITE_FAULTS

    def wait_until_unfinished_are(at_most):
        storm.keep_running()
        while storm.store.log.holds_over(at_most):
            if time.monotonic() > give_up_at:
                sys.exit(f"error: out of time after {sent} requests and {struck.total()} faults")
            time.sleep(0.05)
            storm.keep_running()

    while struck.total() < faults:
        if not due:
            due = storm.random.sample(kinds, len(kinds))
        submit(storm, range(sent, sent + requests_per_fault))
        sent += requests_per_fault
        time.sleep(storm.random.random() * 0.05)
        fault = due[-1]
        if fault(storm):
            struck[fault.__name__] += 1
            due.pop()
        wait_until_unfinished_are(MOST_UNFINISHED if storm.random.random() < 0.5 else 0)
    wait_until_unfinished_are(0)
    return sent, struck


def restart_in_a_mount_namespace():
    command = ["unshare", "-rm", sys.executable, "-m", "tests.storm", *sys.argv[1:]]
    os.execvpe("unshare", command, os.environ | {IN_NAMESPACE: "1"})


@contextmanager
def scratch_world():
    for name in ("MULTIDRAFT_STORE", "MULTIDRAFT_HOME", "MULTIDRAFT_MODEL"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder).resolve())) as world:
        os.environ["MULTIDRAFT_TEST_WORLD"] = str(world.path)
        os.chdir(folder)
        yield world


@contextmanager
def small_disk(folder, requests):
    folder.mkdir()
    size = f"size={max(300, requests // 40)}m"
    subprocess.run(["mount", "-t", "tmpfs", "-o", size, "home", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "-l", folder], check=True)


def start(world, database, job, seed):
    if database:
        os.environ["MULTIDRAFT_STORE"] = database.url()
    ollama = FakeOllama()
    os.environ["OLLAMA_HOST"] = ollama.host
    job.write_job(world)
    world.run("spawn", "--detach")
    return Storm(world, ollama, RequestStore(world.home), random.Random(seed), database, job)


@click.command(help=__doc__)
@click.option("--requests", default=10_000)
@click.option("--faults", default=200)
@click.option("--seed", default=1, help="It fixes the faults and their order, but not the timing.")
@click.option("--minutes", default=20.0, help="Fail after so long.")
@click.option("--files", is_flag=True, help="Some requests come as files.")
@click.option("--intake", is_flag=True, help="Rows and files, a Learner, audits and delivery.")
@click.option("--postgres", is_flag=True, help="Keep the log in PostgreSQL.")
def main(requests, faults, seed, minutes, files, intake, postgres):
    if not os.environ.get(IN_NAMESPACE):
        restart_in_a_mount_namespace()
    started_at = time.monotonic()
    with (
        closing(Postgres()) if postgres else nullcontext() as database,
        scratch_world() as world,
        small_disk(world.home.path, requests),
    ):
        storm = start(world, database, Intake() if intake else Numbers(files), seed)
        sent, struck = strike(storm, requests, faults, give_up_at=started_at + minutes * 60)
        storm.job.finish(storm)
        findings = storm.job.examine(storm, sent)
    seconds = round(time.monotonic() - started_at)
    report = {"seconds": seconds, "faults": struck, **findings}
    print(json.dumps(report, indent=1))
    sys.exit(1 if findings["problems"] else 0)


if __name__ == "__main__":
    main()
