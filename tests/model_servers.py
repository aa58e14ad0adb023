"""Fixtures for tests of the model's client, on either API, with no process between."""

import threading
from contextlib import closing

import pytest

import multidraft
from multidraft.log import open_log
from multidraft.log.caller import Caller
from multidraft.model import client
from multidraft.model.client import ModelClient
from multidraft.topology import load
from tests.fake_ollama import FakeOllama
from tests.fake_openai import FakeOpenAI
from tests.world import drafter


def table_for(fake, name="box", more=""):
    return f'[[server]]\nname = "{name}"\napi = "{fake.api}"\nurl = "{fake.url}"\n{more}\n'


def endings(world):
    return [row.record for row in world.rows("call.", "call_ended")]


def schema_in(call):
    if "response_format" in call:
        return call["response_format"]["json_schema"]["schema"]
    return call.get("format")


def reply_limit_in(call):
    return call["options"]["num_predict"] if "options" in call else call["max_tokens"]


def thinks(call):
    return call.get("think", call.get("chat_template_kwargs", {}).get("enable_thinking"))


@pytest.fixture(params=[FakeOllama, FakeOpenAI], ids=["ollama", "openai"])
def server(request):
    """A scripted server that is not the one at OLLAMA_HOST."""
    fake = request.param()
    yield fake
    fake.stop()


@pytest.fixture
def new_context(world, server, monkeypatch):
    """Makes a drafter's context, each with a client of its own, as a process has."""
    monkeypatch.setattr(client, "FIRST_RETRY_SECONDS", 0)
    with closing(open_log(world.home)) as log:

        def make(settings="", model="tiny", halt=None, request="request", keys="", **caller_keys):
            file = world.topology(drafter("direct"), table_for(server, more=keys), settings)
            topology = load(file)
            halt = halt or threading.Event()
            caller = Caller(request, 1, "percept.1:1", halt, model, **caller_keys)
            model_client = ModelClient("reason_plan_1", world.home, log, topology)
            asked = multidraft.Request(request, "hi")
            return multidraft.Context(model_client, caller, asked, topology.task)

        yield make
