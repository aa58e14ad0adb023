"""A scratch folder with a home, in which tests run the product as a user would."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

import multidraft
from multidraft.base.home import Home
from multidraft.log import open_log, scan
from multidraft.runtime.registry import Registry
from tests.plans import TOOLS

ROOT = Path(__file__).resolve().parent.parent

# Strategies and checks for tests. Those that wait do so until a file appears.
MINE = """
import os, pathlib, re, subprocess, time
import multidraft

def held(name):
    pathlib.Path(f"{name}.reached").touch()
    while not pathlib.Path(f"{name}.go").exists():
        time.sleep(0.01)

def say(percept, context, value=4, tag=None):
    return value

def echo(percept, context, tag=None):
    return percept.text

def boom(percept, context):
    raise ValueError("boom")

def gated(percept, context, value=4, gate="gate", on=""):
    if on in percept.text:
        held(gate)
    return value

def poison(percept, context):
    return os._exit(7) if "poison" in percept.text else 4

def is_four(answer, request):
    return answer == 4 or multidraft.Reject("it is not four")
"""


def until(condition, timeout=30.0):
    """The condition's first true value."""
    give_up = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition did not come true in time"
        time.sleep(0.02)
    return value


def need(present, reason):
    """Skip where something is missing, except in CI, where nothing may skip."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def drafter(strategy, **keys):
    lines = [
        f"{key} = {json.dumps(value)}" for key, value in {"strategy": strategy, **keys}.items()
    ]
    return "\n".join(["[[reason_plan]]", *lines, ""])


class World:
    def __init__(self, path):
        self.path = path
        self.home = Home(path / ".multidraft")
        self.registry = Registry(self.home)
        self._started = []
        self.mine("")

    @property
    def wide(self):
        """An environment in which no line of a screen is folded."""
        return os.environ | {"COLUMNS": "300"}

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")
        return self.path / name

    def mine(self, code):
        self.write("mine.py", MINE + TOOLS + textwrap.dedent(code))

    def topology(self, *parts, name="multidraft.toml"):
        return self.write(name, "\n".join(['name = "job"', *map(textwrap.dedent, parts)]))

    def open(self, **options):
        return multidraft.open(home=self.home.path, **options)

    def run(self, *arguments, code=0, **options):
        command = [sys.executable, "-m", "multidraft", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=110, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr + done.stdout
        return done

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--json", code=code).stdout)

    def error(self, *arguments, code=2, **options):
        """The one line that a failing command prints."""
        done = self.run(*arguments, code=code, **options)
        (line,) = done.stderr.splitlines()
        assert line.startswith("error: ") and not done.stdout
        return line

    def start(self, module, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        process = subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **options)
        self._started.append(process)
        return process

    def spawn(self):
        supervisor = self.start("multidraft", "spawn")
        line = supervisor.stderr.readline()
        assert "is ready" in line, line
        return supervisor

    def rows(self, topic, kind=None):
        """The rows of a topic, or of all that start with it."""
        with closing(open_log(self.home)) as log:
            topics = [name for name in log.heads() if name.startswith(topic)]
            rows = [row for name in topics for row in scan(log, name)]
        return [row for row in rows if kind in (None, row.record.kind)]

    def pid(self, name):
        return until(lambda: self.registry.alive(name) and self.registry.process_info(name)).pid

    def frozen(self, name):
        until(lambda: psutil.Process(self.pid(name)).status() == "stopped")

    def reached(self, gate="gate"):
        until((self.path / f"{gate}.reached").exists)

    def let_go(self, gate="gate"):
        (self.path / f"{gate}.go").touch()

    def processes(self):
        """The live processes that descend from this world, known by their environment."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("MULTIDRAFT_TEST_WORLD") == str(self.path)
                if ours and process.pid != os.getpid() and process.status() != "zombie":
                    found.append(process)
        return found

    def kill_everything(self):
        while processes := self.processes():
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for process in processes:
                    with suppress(psutil.Error):
                        process.send_signal(number)
            time.sleep(0.02)

    def close(self):
        self.kill_everything()
        for process in self._started:
            process.communicate()
