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

from multidraft.app import questions
from multidraft.app.audit.offline import audit
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import Error
from multidraft.formats import records as r
from multidraft.runtime.registry import SUPERVISOR
from multidraft.story.story import PROGRESS, every_story
from tests.fake_ollama import FakeOllama
from tests.plans import appending, lines, plan, tool
from tests.postgres import Postgres
from tests.storm_faults import POSTGRES_FAULTS, SQLITE_FAULTS, Storm
from tests.world import World, drafter

IN_NAMESPACE = "MULTIDRAFT_TEST_STORM"
EFFECT_EVERY = 40
MODEL_EVERY = 10
FILE_EVERY = 7
FILE_BYTES = 50_000
MOST_UNFINISHED = 150
MINE = f"""
def read(request, context):
    if request.data is None:
        return request.text
    read_once = context.readings(request.data)
    return read_once(1, "last line", lambda: request.data.splitlines()[-1]).decode()

def count(percept, context, model_too=False):
    number = int(percept.text)
    if model_too and number % {MODEL_EVERY} == 1:
        context.ask("Are you there?")
    return number
"""
TOPOLOGY = (
    'model = "tiny"',
    '[[perception]]\nreader = "mine:read"',
    '[[perception]]\nreader = "mine:read"',
    "[[action]]\n[[action]]",
    drafter("mine:count"),
    drafter("mine:count", model_too=True),
    tool("mine:append", policy="allow", read_back="mine:has_line"),
    "[limits]\nlease = 1\nstall = 2\ncall_timeout = 1\nopen_rounds = 16",
)


def file_for(number):
    return random.Random(number).randbytes(FILE_BYTES) + f"\n{number}".encode()


def request_for(number, with_files):
    """Its right answer is its number.

    Some are plans that also append that to a file. Some have it only at the end of their file.
    """
    text = str(number)
    if number % EFFECT_EVERY == 0:
        return r.Submitted(text, "job", plan=plan(appending("a", text), answer=number))
    is_batch = number % 3 != 0
    if with_files and number % FILE_EVERY == 0:
        return r.Submitted("", "job", batch=is_batch, data=file_for(number))
    return r.Submitted(text, "job", batch=is_batch)


def submit(storm, numbers):
    requests = {f"{number:016x}": request_for(number, storm.with_files) for number in numbers}
    while True:
        try:
            storm.store.submit(requests)
        except Error:
            time.sleep(0.1)  # the ids make it safe to repeat
        else:
            return


def act_as_the_operator(storm):
    """Start what was given up, and look whether an effect in doubt has happened."""
    registry = storm.world.registry
    if not registry.alive(SUPERVISOR) or any(down.final for down in registry.downs().values()):
        command = [sys.executable, "-m", "multidraft", "spawn", "--detach"]
        subprocess.run(command, capture_output=True)
    for question in questions.open_questions(storm.store.log):
        has_happened = question.args["line"] in lines(storm.world)
        questions.respond(storm.store, question.id, "done" if has_happened else "retry", "client")


def strike(storm, requests, faults, give_up_at):
    """Returns how many requests were sent, and how often each fault struck.

    A fault that finds nothing to strike is not counted, and comes again with more requests.
    """
    requests_per_fault = math.ceil(requests / faults)
    sent = 0
    struck = Counter()
    due = []
    kinds = POSTGRES_FAULTS if storm.database else SQLITE_FAULTS

    def wait_until_unfinished_are(at_most):
        act_as_the_operator(storm)
        while storm.store.log.holds_over(at_most):
            if time.monotonic() > give_up_at:
                sys.exit(f"error: out of time after {sent} requests and {struck.total()} faults")
            time.sleep(0.05)
            act_as_the_operator(storm)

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


def ending_of(story):
    if story.decision.outcome:
        return story.decision.outcome
    return story.reply.record.state if story.reply else None


def problem_with(story, effects):
    """A request must end with its number or with an error, and its effect must match that."""
    if story.reply is None:
        return f"request {story.id} has no reply"
    reply = story.reply.record
    number = int(story.id, 16)
    is_done = reply.state == "done"
    is_sound = reply.answer == number if is_done else bool(reply.error)
    if not is_sound:
        return f"request {story.id} ended as {reply}"
    if story.submitted.plan and is_done != (str(number) in effects):
        return f"request {story.id} is {reply.state}, against what the file shows"
    return None


def stored_files(log):
    return {file_hash for (file_hash,) in log.query("SELECT hash FROM files")}


def examine(storm, sent):
    log = storm.store.log
    problems = [f"{found.rule}: {found.subject}: {found.message}" for found in audit(log).findings]
    effects = Counter(lines(storm.world))
    for line, times in effects.items():
        if times > 1:
            problems.append(f"the effect {line} happened {times} times")
    endings = Counter()
    for story in every_story(log, kinds=PROGRESS):
        endings[ending_of(story)] += 1
        if problem := problem_with(story, effects):
            problems.append(problem)
    if endings.total() != sent:
        problems.append(f"{sent} were sent, and {endings.total()} are there")
    given = (request_for(number, storm.with_files).data for number in range(sent))
    files = {r.file_hash(data) for data in given if data}
    if differing := files ^ stored_files(log):
        problems.append(f"{len(differing)} files were sent and not stored, or the reverse")
    return {"endings": endings, "effects": len(effects), "files": len(files), "problems": problems}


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
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "home", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "-l", folder], check=True)


def start(world, database, with_files, seed):
    if database:
        os.environ["MULTIDRAFT_STORE"] = database.url()
    ollama = FakeOllama()
    os.environ["OLLAMA_HOST"] = ollama.host
    world.mine(MINE)
    world.topology(*TOPOLOGY)
    world.run("spawn", "--detach")
    return Storm(world, ollama, RequestStore(world.home), random.Random(seed), database, with_files)


@click.command(help=__doc__)
@click.option("--requests", default=10_000)
@click.option("--faults", default=200)
@click.option("--seed", default=1, help="It fixes the faults and their order, but not the timing.")
@click.option("--minutes", default=20.0, help="Fail after so long.")
@click.option("--files", is_flag=True, help=f"One request in {FILE_EVERY} comes as a file.")
@click.option("--postgres", is_flag=True, help="Keep the log in PostgreSQL.")
def main(requests, faults, seed, minutes, files, postgres):
    if not os.environ.get(IN_NAMESPACE):
        restart_in_a_mount_namespace()
    started_at = time.monotonic()
    with (
        closing(Postgres()) if postgres else nullcontext() as database,
        scratch_world() as world,
        small_disk(world.home.path),
    ):
        storm = start(world, database, files, seed)
        sent, struck = strike(storm, requests, faults, give_up_at=started_at + minutes * 60)
        findings = examine(storm, sent)
    seconds = round(time.monotonic() - started_at)
    report = {"requests": sent, "seconds": seconds, "faults": struck, **findings}
    print(json.dumps(report, indent=1))
    sys.exit(1 if findings["problems"] else 0)


if __name__ == "__main__":
    main()
