"""Restarting, giving up and keeping output, with shell scripts in place of instances."""

import itertools
import threading

import pytest

from multidraft.base.errors import InputError
from multidraft.runtime import output
from multidraft.runtime.child import Child
from multidraft.runtime.children import Children
from multidraft.runtime.lifecycle import State
from multidraft.runtime.output import OutputFile
from multidraft.runtime.registry import QUIT
from multidraft.runtime.status import collect
from tests.command_line import run
from tests.world import until

NAME = "reason_plan_1"
FAILS_TO_START = "echo 'error: no disk'; exit 2"


class Supervised:
    """One script under `Children`, with a clock on which ten seconds pass at each look."""

    def __init__(self, home):
        self.reports = []
        self.children = Children(home.create(), self.reports.append)
        self._output = home.output_of(NAME)
        self._clock = itertools.count(0, 10)

    def add(self, script):
        self.child = Child(NAME, ["sh", "-c", script], self._output, is_ready=lambda pid: False)
        self.children.instances.append(self.child)

    def look(self):
        self.children.restart_the_dead(next(self._clock))

    def look_until(self, condition):
        def look_and_test():
            self.look()
            return condition()

        until(look_and_test)

    def run_until_given_up(self):
        self.add(FAILS_TO_START)
        self.look_until(lambda: self.child.state is State.GIVEN_UP)


@pytest.fixture
def supervised(world):
    made = Supervised(world.home)
    yield made
    made.children.stop()


def test_what_keeps_dying_is_given_up_with_the_reason(supervised, world):
    supervised.run_until_given_up()
    output_file = world.home.output_of(NAME)
    assert supervised.reports == [
        *[f"{NAME}: no disk; starting it again"] * 4,
        f"{NAME}: given up after 5 deaths in a row; last, no disk. See {output_file}",
    ]


def test_what_was_given_up_has_the_snapshot_of_a_dead_instance(supervised, world):
    supervised.run_until_given_up()
    (snapshot,) = collect(world.home)
    assert snapshot.state == "dead"
    assert snapshot.given_up


def test_doctor_names_what_was_given_up(supervised):
    supervised.run_until_given_up()
    assert f"{NAME} is dead" in run("doctor", code=1).stdout


def test_what_was_given_up_can_be_revived(supervised, world):
    supervised.run_until_given_up()
    supervised.children.revive()
    supervised.look()
    assert supervised.child.state is State.STARTING
    assert world.registry.down(NAME) is None


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("exit 0", "it exited with code 0"),
        ("echo first; echo last >&2; exit 3", "it exited with code 3, after: last"),
        ("kill -9 $$", "it was ended by signal 9 (Killed"),
        ("exit 75", "it was left with code that never returned"),
    ],
)
def test_an_ending_is_reported_with_its_cause(supervised, script, reason):
    supervised.add(script)
    supervised.look_until(lambda: supervised.reports)
    assert supervised.reports[0].startswith(f"{NAME}: {reason}")


def test_a_quit_between_two_runs_keeps_it_down(supervised, world):
    supervised.add("exit 1")
    supervised.look_until(lambda: supervised.reports)
    world.registry.mark_down(NAME, QUIT)
    supervised.look()
    assert supervised.child.state is State.STOPPED


def test_a_failure_at_the_first_start_is_raised_with_its_cause(supervised):
    supervised.add(FAILS_TO_START)
    with pytest.raises(InputError, match=f"^{NAME} could not start: no disk$"):
        supervised.children.start(threading.Event())


def test_a_program_that_prints_without_end_fills_two_files_at_most(supervised, world, monkeypatch):
    monkeypatch.setattr(output, "FILE_BYTES", 100_000)
    supervised.add("yes")
    supervised.look()
    until(world.home.output_of(NAME).with_suffix(".old.txt").exists)
    supervised.children.stop()
    sizes = {file.name: file.stat().st_size for file in world.home.output.iterdir()}
    assert sizes.keys() == {f"{NAME}.txt", f"{NAME}.old.txt"}
    assert max(sizes.values()) <= 100_000


def test_a_full_output_file_replaces_the_older_one(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "FILE_BYTES", 4)
    file = OutputFile(tmp_path / "out.txt")
    for chunk in (b"aaa", b"bb", b"cc", b"d"):
        file.append(chunk)
    assert (tmp_path / "out.old.txt").read_text() == "bbcc"
    assert (tmp_path / "out.txt").read_text() == "d"


def test_output_that_cannot_be_written_does_not_hold_the_process_up(supervised, world):
    world.home.output.rmdir()
    supervised.add("head -c 1000000 /dev/zero; echo; echo done; exit 1")
    supervised.look_until(lambda: supervised.reports)
    assert supervised.reports[0] == f"{NAME}: it exited with code 1, after: done; starting it again"
