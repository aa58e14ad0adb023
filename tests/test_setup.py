"""`setup`, against the scripted server. The real downloads are made by .ci/run."""

import os
import sys

import pytest

from multidraft.model.ollama import connection, local
from tests.command_line import run
from tests.world import ROOT, drafter, until

FAKE_PROGRAM = f"""#!{sys.executable}
import os, sys, threading
sys.path.insert(0, {str(ROOT)!r})
from tests.fake_ollama import FakeOllama
assert sys.argv[1:] == ["serve"] and os.environ["OLLAMA_NO_CLOUD"] == "1"
FakeOllama(int(os.environ["OLLAMA_HOST"].removeprefix("127.0.0.1:")))
threading.Event().wait()
"""


@pytest.fixture
def program(world, monkeypatch):
    """An `ollama` on the PATH."""
    path = world.write("bin/ollama", FAKE_PROGRAM)
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}:{os.environ['PATH']}")
    return path


def test_a_running_ollama_and_its_model_are_used_with_no_download(world, ollama):
    done = run("setup", "--ask", "What is 2 plus 2?")
    assert done.stdout == "4\n"
    assert "Using the model tiny" in done.stderr
    assert "reason_plan_4 (direct): 4" in done.stderr
    assert "Downloading" not in done.stderr
    assert ollama.pulls == []


def test_a_named_model_is_pulled_with_progress(world, ollama):
    told = run("setup", "--model", "other:1b").stderr
    assert "Downloading other:1b" in told
    assert "pulling layer" in told
    assert ollama.pulls == ["other:1b"]


def test_a_model_that_cannot_be_pulled_is_an_error(world):
    assert "could not download nonesuch" in run("setup", "--model", "nonesuch", code=1).stderr


def test_an_embedding_model_does_not_become_the_one_that_answers(world, ollama):
    world.topology(drafter("direct"))
    run("setup")
    done = run("setup", "--model", "all-minilm", "--ask", "What is 2 plus 2?")
    assert 'embeddings = "all-minilm"' in done.stderr
    assert ollama.pulls == ["all-minilm"]
    assert {call["model"] for call in ollama.calls} == {"tiny:latest"}
    assert local.recorded().model == "tiny:latest"


def test_with_none_running_the_one_on_the_path_is_started_and_stopped(world, ollama, program):
    ollama.stop()
    world.topology(drafter("direct"))
    done = run("setup", "--ask", "q")
    assert f"Starting {program}" in done.stderr
    assert done.stdout == "4\n"
    until(lambda: not world.processes(), timeout=5)
    assert local.recorded() == local.Install(str(program), None, "tiny:latest")


def test_the_prepared_ollama_is_wanted_only_if_no_other_is_named_or_running(
    ollama, program, monkeypatch
):
    local.Install(str(program)).save()
    monkeypatch.setattr(connection, "USUAL_ADDRESS", ollama.host)
    ollama.stop()
    assert local.install_to_start() is None
    monkeypatch.delenv("OLLAMA_HOST")
    assert local.install_to_start() == local.recorded()
    ollama.start()
    assert local.install_to_start() is None
