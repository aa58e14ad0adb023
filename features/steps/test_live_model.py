"""Steps for live_model.feature, which runs on a real Ollama."""

import os
import re

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from multidraft.base.errors import ModelUnavailable
from multidraft.model.ollama import downloads, local, models, setup
from tests import llama_cpp
from tests.plans import tool
from tests.world import drafter, need, until

scenarios("live_model.feature")
pytestmark = [pytest.mark.timeout(400), pytest.mark.usefixtures("real_host")]
MODEL = os.environ.get("MULTIDRAFT_LIVE_MODEL", downloads.STARTER_MODEL)


def need_model(name):
    try:
        models.find(name)
    except ModelUnavailable as error:
        need(False, str(error))


@pytest.fixture(scope="module")
def real_host():
    """The Ollama that set-up prepared, on a loopback port of its own."""
    install = local.recorded()
    need(install and install.program, "no Ollama is set up: run scripts/quickstart first")
    with setup.serving(install):
        need_model(MODEL)
        yield os.environ["OLLAMA_HOST"]


@given("a real Ollama with a small model")
def real_ollama(real_host, world, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", real_host)
    monkeypatch.setenv("MULTIDRAFT_MODEL", MODEL)


@pytest.fixture
def mind(world):
    with world.open() as opened:
        yield opened


@given("the built-in topology")
def built_in(world):
    assert not (world.path / "multidraft.toml").exists()


@given('a topology in which the model restates the intent and must answer "yes" or "no"')
def restating(world):
    task = '[task]\nschema = { enum = ["yes", "no"] }'
    world.topology(task, '[[perception]]\nreader = "intent"', drafter("passthrough"))


@given(parsers.parse("a topology with one direct voice and a context of {tokens:d} tokens"))
def one_voice(world, tokens):
    world.topology(drafter("direct"), f"[limits]\ncontext = {tokens}")


@given("a topology whose Episodic Memory has a real embedding model")
def embedding(world):
    need_model(downloads.STARTER_EMBEDDER)
    world.topology(
        drafter("arithmetic"), f'[[episodic]]\nembeddings = "{downloads.STARTER_EMBEDDER}"'
    )


@when(parsers.parse('a text too long for that model, "{one}" and "{other}" are remembered'))
def remember(world, mind, one, other):
    for text in ("漢字ü" * 600, one, other):
        mind.ask(text)
    until(lambda: len(world.rows("episodic.", "embedded")) == 3, timeout=120)


@then(parsers.parse('recalling "{query}" finds "{text}" first'))
def recalled(world, query, text):
    assert world.json("recall", query)[0]["text"] == text


@when(parsers.parse('"{text}" is asked'), target_fixture="result")
def ask(mind, text):
    return mind.ask(text)


@when("an input of 300 long words is asked", target_fixture="result")
def ask_too_much(mind):
    return mind.ask("The code is 7. " + "x9q7z5k3 " * 300 + "What is the code?")


@when("a long reply is cancelled while the model writes it")
def cancel(world, mind):
    ticket = mind.submit("Write a story of 2,000 words about a lighthouse.")
    until(lambda: world.rows("call."))
    assert mind.cancel(ticket)


@then("exactly 4 drafters have ended, and the answer is one draft's, whole")
def one_wins(result):
    assert [draft.by for draft in result.drafts] == [f"reason_plan_{n}" for n in (1, 2, 3, 4)]
    [winner] = [draft for draft in result.drafts if draft.id == result.winner]
    assert winner.answer == result.answer


@then("the compute voice used only the numbers 6 and 7")
def own_numbers(result):
    assert re.fullmatch(r"[67][-+*/][67]", result.drafts[1].working)


@then("every model call is on record with its prompt, its tokens and the model's digest")
def on_record(world, result):
    began = world.rows("call.", "call")
    ended = world.rows("call.", "call_ended")
    assert len(began) == len(ended) == result.usage.model_calls > 1
    assert {row.record.digest for row in began} == {models.find(MODEL).digest}
    assert all(row.record.messages for row in began)
    assert all(row.record.prompt_tokens and row.record.output_tokens for row in ended)


@then('the answer is "yes" or "no"')
def yes_or_no(result):
    assert result.answer in ("yes", "no")
    assert result.drafts[0].prompt == result.percepts[0].text


@then(parsers.parse('the request has failed with "{message}"'))
def failed(world, result, message):
    assert result.state == "failed"
    assert message in result.error
    assert len(world.rows("call.", "call")) == 1  # it was the server that refused


@then("the first call is on record as cancelled, and the second request is done")
def cancelled(world, result):
    assert [row.record.error for row in world.rows("call.", "call_ended")] == ["cancelled", None]
    assert result.state == "done"


@given("a planner with file_list, file_read and a function that appends a line to a file")
def planner_with_three_tools(world):
    world.topology(drafter("planner"), tool("file_list"), tool("file_read"), tool("mine:append"))


@then(parsers.parse('the operator is asked to approve a call of "{name}" with "{value}"'))
def asked_to_approve(result, name, value):
    (question,) = result.questions
    assert question.tool == name
    assert value in str(question.args or question.calls)


@pytest.fixture
def llama_url(real_host):
    """One for each scenario, since a world ends the processes that were started within it."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("OLLAMA_HOST", real_host)
        with llama_cpp.serving(MODEL) as url:
            monkeypatch.undo()
            yield url


@given('a real llama.cpp with the same model, and a voice that must answer "yes" or "no"')
def on_llama_cpp(world, llama_url, monkeypatch):
    monkeypatch.setenv("BOX_KEY", llama_cpp.KEY)
    monkeypatch.delenv("MULTIDRAFT_MODEL")
    server = f'[[server]]\nname = "box"\napi = "openai"\nurl = "{llama_url}"\nkey = "$BOX_KEY"'
    world.topology('[task]\nschema = { enum = ["yes", "no"] }', server, drafter("direct"))


@then('each draft is "yes" or "no", with a likelihood, from a call to a server of 2 slots')
def weighed_on_llama_cpp(world, result):
    (draft,) = result.drafts
    assert draft.answer in ("yes", "no")
    assert 0 < draft.likelihood["answer"] < 1
    (call,) = world.rows("call.", "call")
    assert (call.record.server, call.record.model, call.record.slots) == ("box", MODEL, 2)
    assert call.record.digest
    assert result.usage.prompt_tokens > 0


@then("the server's key is nowhere in the home")
def no_key(world):
    files = [path for path in world.home.path.rglob("*") if path.is_file()]
    assert files
    assert [path for path in files if llama_cpp.KEY.encode() in path.read_bytes()] == []
