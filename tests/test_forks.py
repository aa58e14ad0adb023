"""What a process that a user's function starts inherits, and what it can import."""

import subprocess
import sys

import pytest

from multidraft.base.modules import load_module

KEEPS_NO_LOCK = """
import multiprocessing, pathlib
from multidraft.base.locks import FileLock, is_held

path = pathlib.Path("lock")
lock = FileLock(path)
lock.take()
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply(abs, [1])
    print("held by the parent:", is_held(path))
    lock.close()
    print("held by the worker:", is_held(path))
"""
ENDS_ON_SIGTERM = """
import collections, os, signal, time
from multidraft.runtime.signals import handle_signals

handle_signals(on_stop=lambda number: None, wakeup_fd=-1)
endings = collections.Counter()
for _ in range(30):
    pid = os.fork()
    if pid == 0:
        time.sleep(1)
        os._exit(0)
    os.kill(pid, signal.SIGTERM)
    endings[os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])] += 1
print(dict(endings))
"""


def output_of(script, folder):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_forked_worker_keeps_none_of_its_parents_locks(tmp_path):
    assert output_of(KEEPS_NO_LOCK, tmp_path).splitlines() == [
        "held by the parent: True",
        "held by the worker: False",
    ]


def test_a_fork_ends_on_a_sigterm_that_is_sent_before_it_has_run(tmp_path):
    assert output_of(ENDS_ON_SIGTERM, tmp_path) == "{-15: 30}\n"


@pytest.fixture
def folder_with(tmp_path, monkeypatch):
    """Makes a folder with one module in it. What the test imports is forgotten afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def make(folder_name, module, source):
        folder = tmp_path / folder_name
        folder.mkdir()
        (folder / f"{module}.py").write_text(source)
        return folder

    yield make
    sys.modules.pop("a_users_module", None)


def test_a_users_module_keeps_its_own_name(folder_with):
    folder = folder_with("job", "a_users_module", "")
    assert load_module("a_users_module", folder).__name__ == "a_users_module"


def test_two_folders_may_each_have_a_module_of_one_name(folder_with):
    first = folder_with("first", "a_users_module", "VALUE = 1")
    second = folder_with("second", "a_users_module", "VALUE = 2")
    values = [load_module("a_users_module", folder).VALUE for folder in (first, second, first)]
    assert values == [1, 2, 1]


def test_a_users_module_shadows_none_of_pythons(folder_with):
    folder = folder_with("job", "json", "VALUE = 1")
    assert load_module("json", folder).VALUE == 1
    assert "VALUE" not in vars(sys.modules["json"])
