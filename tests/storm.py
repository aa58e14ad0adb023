"""Requests under seeded faults, and then an audit: python -m tests.storm --help

The home is on a small disk of its own, in a mount namespace, so that it can really be filled.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import click

from multidraft.app import operator as questions
from multidraft.app.audit.offline import audit
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import Error
from multidraft.base.locks import is_held
from multidraft.formats import records as r
from multidraft.log.write_lock import write_lock
from multidraft.runtime.registry import SUPERVISOR
from multidraft.runtime.status import collect
from multidraft.story.story import PROGRESS, every_story
from tests.fake_ollama import FakeOllama, Reply
from tests.plans import appending, lines, plan, tool
from tests.world import World, drafter

EFFECT_EVERY, MODEL_EVERY, MOST_OPEN = 40, 10, 150
MINE = f"""
def count(percept, context, model_too=False):
    number = int(percept.text)
    if model_too and number % {MODEL_EVERY} == 1:
        context.ask("Are you there?")
    return number
"""
TOPOLOGY = (
    'model = "tiny"\n[[perception]]\n[[perception]]\n[[action]]\n[[action]]',
    drafter("mine:count"),
    drafter("mine:count", model_too=True),
    tool("mine:append", policy="allow", read_back="mine:has_line"),
    "[limits]\nlease = 1\nstall = 2\ncall_timeout = 1\nopen_rounds = 16",
)


class Storm:
    """Each fault's method returns whether it struck."""

    def __init__(self, world, seed):
        self.world, self.draw, self.ollama = world, random.Random(seed), FakeOllama()
        os.environ["OLLAMA_HOST"] = self.ollama.host
        self.names = [f"{k}_{n}" for k in ("perception", "reason_plan", "action") for n in "12"]
        world.run("spawn", "--detach")
        self.store = RequestStore(world.home)

    def submit(self, numbers):
        def given(n):
            steps = None if n % EFFECT_EVERY else plan(appending("a", str(n)), answer=n)
            return r.Submitted(str(n), "job", batch=bool(n % 3) and not steps, plan=steps)

        while True:
            with suppress(Error):  # the ids make it safe to repeat
                return self.store.submit({f"{n:016x}": given(n) for n in numbers})
            time.sleep(0.1)

    def attend(self):
        """As an operator would: start what was given up, and look whether an effect happened."""
        registry, log = self.world.registry, self.store.log
        if not registry.alive(SUPERVISOR) or any(d.final for d in registry.downs().values()):
            command = [sys.executable, "-m", "multidraft", "spawn", "--detach"]
            subprocess.run(command, capture_output=True)
        for each in questions.open_questions(log):
            reply = "done" if each.args["line"] in lines(self.world) else "retry"
            questions.respond(log, questions.find_question(log, each.id), reply, "client")

    def _signal(self, name, number):
        process_info = self.world.registry.alive(name) and self.world.registry.process_info(name)
        with suppress(ProcessLookupError):
            return process_info and (os.kill(process_info.pid, number) or process_info.pid)

    def _thaw(self, pid):
        """A long stop outlasts the lease, and the supervisor's patience."""
        time.sleep(self.draw.choice((0.2, 1.5, 3.5)) if pid else 0)
        with suppress(ProcessLookupError):
            return pid and (os.kill(pid, signal.SIGCONT) or pid)
        return pid

    def kill(self):
        return self._signal(self.draw.choice(self.names), signal.SIGKILL)

    def kill_the_supervisor(self):
        return self._signal(SUPERVISOR, signal.SIGKILL)

    def stop(self):
        return self._thaw(self._signal(self.draw.choice([*self.names, SUPERVISOR]), signal.SIGSTOP))

    def stop_the_lock_holder(self):
        lock, give_up = self.world.home.path / "log.db.lock", time.monotonic() + 1
        ours = {process_info.pid for process_info in self.world.registry.live_processes()}
        while time.monotonic() < give_up:
            if is_held(lock) and (pid := int(lock.read_text())) in ours:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
                    time.sleep(0.02)
                    if is_held(lock) and int(lock.read_text()) == pid:
                        return self._thaw(pid)
                    os.kill(pid, signal.SIGCONT)
        return False

    def lose_wake_ups(self):
        folder = self.world.home.listeners
        moved = {file: file.with_name(f".{file.name}") for file in folder.glob("[!.]*")}
        for file, hidden in moved.items():
            with suppress(FileNotFoundError):
                file.rename(hidden)
        time.sleep(1.2)
        for file, hidden in moved.items():
            with suppress(FileNotFoundError):
                hidden.rename(file)
        return bool(moved)

    def _model(self, reply, seconds):
        before, self.ollama.script = len(self.ollama.calls), lambda call: reply
        time.sleep(seconds)
        self.ollama.script = lambda call: "4"
        return len(self.ollama.calls) > before

    def fail_the_model(self):
        return self._model(Reply(status=500, error="broken"), 0.6)

    def hang_the_model(self):
        return self._model(Reply(gate=threading.Event()), 0.6)

    def stop_the_model(self):
        self.ollama.stop()
        time.sleep(0.6)
        self.ollama.start()
        return True

    def fill_the_disk(self):
        """It has struck once an instance says that it cannot write."""
        with write_lock(self.world.home.path / "log.db.lock", 60):  # so the WAL must grow again
            self.store.log.query("PRAGMA wal_checkpoint(TRUNCATE)")
        filler = self.world.home.path / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            free = os.statvfs(filler)
            os.posix_fallocate(file.fileno(), 0, max(1, free.f_bavail - 8) * free.f_frsize)
            while file.write(bytes(4096)):
                pass
        try:
            time.sleep(0.5)
            return any("full" in (each.error or "") for each in collect(self.world.home))
        finally:
            filler.unlink(missing_ok=True)


FAULTS = (
    *(Storm.kill, Storm.kill, Storm.kill, Storm.kill_the_supervisor, Storm.stop),
    *(Storm.stop_the_lock_holder, Storm.lose_wake_ups, Storm.fill_the_disk),
    *(Storm.fail_the_model, Storm.hang_the_model, Storm.stop_the_model),
)


def blow(storm, requests, faults, give_up):
    """A fault that finds nothing to strike is not counted, and comes again with more requests."""
    struck, sent, due, log = Counter(), 0, [], storm.store.log

    def settle(most):
        while storm.attend() or log.holds_over(most):
            if time.monotonic() > give_up:
                sys.exit(f"error: out of time after {sent} requests and {struck.total()} faults")
            time.sleep(0.05)

    while struck.total() < faults:
        due = due or storm.draw.sample(FAULTS, len(FAULTS))
        storm.submit(range(sent, sent := sent + -(-requests // faults)))
        time.sleep(storm.draw.random() * 0.05)
        if due[-1](storm):
            struck[due.pop().__name__] += 1
        settle(MOST_OPEN if storm.draw.random() < 0.5 else 0)
    settle(0)
    return sent, struck


def verdict(storm, sent):
    log, effects = storm.store.log, Counter(lines(storm.world))
    problems = [f"{f.rule}: {f.subject}: {f.message}" for f in audit(log).findings]
    problems += [f"the effect {line} happened {n} times" for line, n in effects.items() if n > 1]
    endings = Counter()
    for story in every_story(log, kinds=PROGRESS):
        reply, text = story.reply and story.reply.record, story.submitted.text
        endings[story.decision.outcome or (reply and reply.state)] += 1
        if not reply or (reply.answer != int(text) if reply.state == "done" else not reply.error):
            problems.append(f"request {story.id} ended as {reply}")
        elif story.submitted.plan and (reply.state == "done") != (text in effects):
            problems.append(f"request {story.id} is {reply.state}, against what the file shows")
    problems += [f"{sent} were sent, and {endings.total()} are there"] * (sent != endings.total())
    return {"endings": endings, "effects": len(effects), "problems": problems}


@click.command(help=__doc__)
@click.option("--requests", default=10_000)
@click.option("--faults", default=200)
@click.option("--seed", default=1, help="It fixes the faults and their order, but not the timing.")
@click.option("--minutes", default=20.0, help="Fail after so long.")
def main(requests, faults, seed, minutes):
    if not os.environ.get("MULTIDRAFT_TEST_STORM"):
        command = ["unshare", "-rm", sys.executable, "-m", "tests.storm", *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {"MULTIDRAFT_TEST_STORM": "1"})
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder).resolve())) as world:
        for name in ("MULTIDRAFT_STORE", "MULTIDRAFT_HOME", "MULTIDRAFT_MODEL"):
            os.environ.pop(name, None)
        os.environ["MULTIDRAFT_TEST_WORLD"], started = str(world.path), time.monotonic()
        os.chdir(folder)
        world.mine(MINE)
        world.topology(*TOPOLOGY)
        world.home.path.mkdir()
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=300m", "home", world.home.path], check=True
        )
        try:
            storm = Storm(world, seed)
            sent, struck = blow(storm, requests, faults, started + minutes * 60)
            found = verdict(storm, sent)
        finally:
            subprocess.run(["umount", "-l", world.home.path], check=True)
    seconds = round(time.monotonic() - started)
    print(json.dumps({"requests": sent, "seconds": seconds, "faults": struck, **found}, indent=1))
    sys.exit(bool(found["problems"]))


if __name__ == "__main__":
    main()
