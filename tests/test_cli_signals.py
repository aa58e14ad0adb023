"""A command that is told to end leaves no temporary file or folder behind."""

import os
import signal
import subprocess

import pytest

from multidraft.cli.signals import unwinding_on_termination
from tests.command_line import restore_recorded_log

# The real command, held just before it gives its finished file the name that was asked for.
HELD_COMMAND = """
import os, signal, sys
from multidraft.cli import main

def hold(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]) == os.path.basename(sys.argv[-1]):
        print("held", flush=True)
        sys.stdin.read()

signal.signal(signal.SIGHUP, signal.SIG_DFL)
sys.addaudithook(hold)
main()
"""
SIGNALLED_TWICE = """
import signal
from multidraft.cli.signals import unwinding_on_termination

with unwinding_on_termination():
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.raise_signal(signal.SIGTERM)
        print("cleaned up", flush=True)
"""


@pytest.mark.parametrize(
    ("command", "number", "exit_code"),
    [
        ("backup out/copy.db", signal.SIGTERM, -signal.SIGTERM),
        ("backup out/copy.db", signal.SIGHUP, -signal.SIGHUP),
        ("backup out/copy.db", signal.SIGINT, 130),
        ("export -o out/answers.csv", signal.SIGTERM, -signal.SIGTERM),
    ],
)
def test_a_signal_leaves_no_temporary_file(world, tmp_path_factory, command, number, exit_code):
    restore_recorded_log(world, tmp_path_factory)
    world.write("held_command.py", HELD_COMMAND)
    os.mkdir("out")
    process = world.start("held_command", *command.split(), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "held\n"
    assert len(os.listdir("out")) == 1

    process.send_signal(number)
    assert process.wait() == exit_code
    assert os.listdir("out") == []
    assert process.stderr.read() == ""


def test_a_second_signal_does_not_cut_the_clean_up_short(world):
    world.write("signalled_twice.py", SIGNALLED_TWICE)
    process = world.start("signalled_twice")
    assert process.stdout.read() == "cleaned up\n"
    assert process.wait() == -signal.SIGTERM


def test_under_nohup_sighup_stays_ignored():
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with unwinding_on_termination():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, earlier)
