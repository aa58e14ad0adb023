"""Running commands in the test's own process, and a recorded log for them to read."""

import functools
import json
import shutil
import sqlite3
from contextlib import chdir, closing

from click.testing import CliRunner

from multidraft.cli import cli
from tests.plans import appending, plan, tool
from tests.world import World, drafter

# With these three drafters, the input "5; 4; None" has the first say 5 and the third abstain.
SCRIPTED = """
def scripted(percept, context, seat):
    return eval(percept.text.split(";")[seat])
"""
SCRIPTED_DRAFTERS = [drafter("mine:scripted", seat=seat) for seat in range(3)]


def run(*arguments, code=0, input=None):
    """Run a command, check its exit code, and return what has its `stdout` and `stderr`."""
    done = CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def run_json(*arguments, code=0):
    return json.loads(run(*arguments, "--json", code=code).stdout)


def refusal(*arguments, code=2):
    """The one line that a failing command prints."""
    done = run(*arguments, code=code)
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert done.stdout == ""
    return line


def restore_recorded_log(world, tmp_path_factory):
    """Give the world a log that real processes wrote, and return its requests' ids by name.

    "agreed" was drafted as 5, 4 and 4; "unconfirmed" as 4 with two abstentions; "approved" is a
    written plan whose one write was approved; and "waiting" is one that waits for its approval.
    """
    folder = tmp_path_factory.getbasetemp() / "recorded"
    requests = _record_log_in(folder)
    shutil.copy(folder / "recorded.db", world.home.create().database)
    return requests


@functools.cache
def _record_log_in(folder):
    recording = World(folder)
    recording.mine(SCRIPTED)
    recording.topology(*SCRIPTED_DRAFTERS, tool("mine:append"))
    with chdir(folder):
        with recording.open() as mind:
            requests = {
                "agreed": mind.ask("5; 4; 4").request,
                "unconfirmed": mind.ask("4; None; None").request,
                "approved": mind.run(plan(appending("a"))).request,
            }
            mind.respond(requests["approved"], "yes")
            mind.result(requests["approved"])
            requests["waiting"] = mind.run(plan(appending("b"))).request
        run("backup", "recorded.db")
    return requests


def execute_sql(world, *statements):
    """Change the world's log behind the product's back."""
    with closing(sqlite3.connect(world.home.database)) as database, database:
        for statement in statements:
            database.execute(statement)
