"""What is particular to Ollama: its address, its defaults and its choice of a model."""

import subprocess
import sys
import tomllib

import pytest

from multidraft.base.errors import ModelUnavailable
from multidraft.model import grammar
from multidraft.model.ollama import connection, models
from tests.world import ROOT


@pytest.fixture
def server(ollama):
    return ollama


def test_a_call_is_streamed_bounded_and_not_to_be_cut(ollama, new_context):
    new_context().ask("hi")
    [call] = ollama.calls
    assert (call["stream"], call["truncate"], call["shift"]) == (True, False, False)
    assert (call["options"]["num_predict"], call["options"]["num_ctx"]) == (1024, 4096)


def test_the_repeat_penalty_is_not_left_to_ollamas_version(ollama, new_context):
    new_context().ask("hi")
    new_context().ask("hi", schema={"type": "number"})
    prose = {"type": "object", "properties": {"answer": {"type": "string"}}}
    new_context().ask("hi", schema=prose, raw=True)
    assert [call["options"]["repeat_penalty"] for call in ollama.calls] == [1.1, 1.0, 1.1]


def test_a_model_that_cannot_think_is_not_asked_to(ollama, new_context):
    new_context(thinking_tokens=500).ask("hi")
    assert "think" not in ollama.calls[0]


def test_a_model_that_drops_the_schema_unless_it_thinks_is_let_think(ollama, new_context):
    ollama.models = {"tiny:latest": ["completion", "thinking"]}
    ollama.script = lambda call: {"answer": 4} if call["think"] else "It is four."
    assert new_context().ask("hi", schema={"type": "number"}) == 4


@pytest.mark.parametrize(
    ("pattern", "sent"),
    [(r"^\d{2}\.\d$", "^[0-9]{2}[.][0-9]$"), (r"^[\d-]+$", "^[0-9-]+$"), (r"\d+", None)],
)
def test_a_pattern_is_adapted_to_the_grammar(pattern, sent):
    assert grammar.fit_schema({"type": "string", "pattern": pattern}).get("pattern") == sent


def test_with_no_model_named_one_that_chats_locally_is_picked(world, ollama):
    ollama.models = {
        "embedder:latest": ["embedding"],
        "big:cloud": ["completion"],
        "b:1": ["completion"],
    }
    assert models.find(None).name == "b:1"


def test_the_recommended_model_is_preferred(world, ollama):
    ollama.models[models.RECOMMENDED] = ["completion"]
    assert models.find(None).name == models.RECOMMENDED


def test_a_missing_model_names_the_command_that_gets_it(world):
    with pytest.raises(ModelUnavailable, match="multidraft setup --model nope"):
        models.find("nope")


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("::", "http://[::1]:11434"),
        ("[::]:8000", "http://[::1]:8000"),
        ("fd00::1", "http://[fd00::1]:11434"),
        (' "gpu:8000" ', "http://gpu:8000"),
        ("'http://gpu'", "http://gpu:80"),
        ("https://gpu/ollama/", "https://gpu:443/ollama"),
        ("me:p%40ss@gpu", "http://gpu:11434"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(written, url):
    assert connection.endpoint_at(written).url == url


def test_a_password_in_ollama_host_is_sent_and_never_shown(world, ollama, monkeypatch):
    ollama.authorization = "Basic bWU6cEBzcw=="
    monkeypatch.setenv("OLLAMA_HOST", f"http://me:p%40ss@{ollama.host}")
    assert models.find("tiny").name == "tiny"
    monkeypatch.setenv("OLLAMA_HOST", f"http://me:secret@{ollama.host}")
    with pytest.raises(ModelUnavailable, match="refused the key or password") as raised:
        models.find("tiny")
    assert "secret" not in str(raised.value)


def test_quotes_in_ollama_host_do_not_break_the_librarys_import(world, ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f'"{ollama.host}"')
    code = "from multidraft.model.ollama import models; print(models.find(None).name)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "tiny:latest\n"


def test_the_oldest_library_allowed_has_clients_that_can_be_closed():
    """They are context managers from 0.6.2."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (requirement,) = [name for name in project["dependencies"] if name.startswith("ollama")]
    oldest = requirement.removeprefix("ollama>=").partition(",")[0]
    assert tuple(map(int, oldest.split("."))) >= (0, 6, 2)
