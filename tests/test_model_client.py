"""The model's client, against the scripted server, with no process between."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import multidraft
from multidraft import ModelError
from multidraft.base.errors import Halted, ModelUnavailable
from multidraft.log import open_log
from multidraft.log.caller import Caller
from multidraft.model import client
from multidraft.model.client import ModelClient
from multidraft.model.ollama import grammar, models
from multidraft.topology import load
from tests.fake_ollama import Reply
from tests.world import drafter, until

NUMBER = {"type": "number"}


@pytest.fixture
def new_context(world, monkeypatch):
    """Makes a drafter's context, each with a client of its own, as a process has."""
    monkeypatch.setattr(client, "FIRST_RETRY_SECONDS", 0)
    with closing(open_log(world.home)) as log:

        def make(settings="", model="tiny", halt=None, request="request"):
            topology = load(world.topology(drafter("direct"), settings))
            caller = Caller(request, 1, "percept.1:1", halt or threading.Event(), model)
            model_client = ModelClient("reason_plan_1", world.home, log, topology)
            asked = multidraft.Request(request, "hi")
            return multidraft.Context(model_client, caller, asked, topology.task)

        yield make


def endings(world):
    return [row.record for row in world.rows("call.", "call_ended")]


# A call and its record


def test_a_call_is_on_record_with_its_prompt_digest_and_reply(world, ollama, new_context):
    ollama.play(Reply(("fo", "ur")))
    assert new_context().ask("2 plus 2?") == "four"
    began, ended = world.rows("call.")
    assert began.record.messages == [{"role": "user", "content": "2 plus 2?"}]
    assert (began.record.digest, began.cause) == ("sha-tiny:latest", "percept.1:1")
    assert (ended.cause, ended.record.text, ended.record.output_tokens) == (began.id, "four", 2)


def test_a_call_is_streamed_bounded_and_not_to_be_cut(ollama, new_context):
    new_context().ask("hi")
    [call] = ollama.calls
    assert (call["stream"], call["truncate"], call["shift"]) == (True, False, False)
    assert call["options"]["num_predict"] == 1024


def test_clients_of_one_home_make_one_call_at_a_time_with_one_context_size(ollama, new_context):
    def reply_slowly(call):
        time.sleep(0.01)  # so that calls would overlap if they could
        return "4"

    def ask(number):
        return contexts[number % 3].ask("word " * 100 * (number + 1))

    ollama.script = reply_slowly
    contexts = [new_context(request=f"request-{number}") for number in range(3)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(12))) == ["4"] * 12
    assert {call["options"]["num_ctx"] for call in ollama.calls} == {4096}
    assert ollama.most_under_way == 1


# Replies


@pytest.mark.parametrize("filler", ["word " * 6000, "x" * 24000], ids=["words", "one word"])
def test_a_prompt_beyond_the_context_is_an_error(new_context, filler):
    with pytest.raises(ModelError, match="overflows the model's context of 2048"):
        new_context("[limits]\ncontext = 2048").ask(f"The code is 7. {filler}")


def test_a_server_that_cuts_the_prompt_anyway_is_not_believed(ollama, new_context):
    ollama.play(Reply(prompt_tokens=2048))
    with pytest.raises(ModelError, match="overflows"):
        new_context("[limits]\ncontext = 2048").ask("hi")


@pytest.mark.parametrize(
    ("reply", "thinking"),
    [
        (
            Reply(("<th", 'ink>{"answer": 5}</thi', 'nk>Here:\n```json\n{"answer"', ": 4}\n```")),
            '{"answer": 5}',
        ),
        (Reply(("4",), thinking="maybe 5"), "maybe 5"),
    ],
    ids=["in the text", "in its own field"],
)
def test_thinking_is_kept_apart_from_the_answer(world, ollama, new_context, reply, thinking):
    ollama.play(reply)
    assert new_context().ask("hi", schema=NUMBER) == 4
    [ended] = endings(world)
    assert ended.thinking == thinking
    assert "5" not in ended.text


@pytest.mark.parametrize(
    ("reply", "message"),
    [(Reply(("half",), done_reason="length"), "was cut"), (Reply(("<think>hm",)), "was empty")],
)
def test_a_cut_or_empty_reply_is_no_answer(ollama, new_context, reply, message):
    ollama.play(reply)
    with pytest.raises(ModelError, match=message):
        new_context().ask("hi")


@pytest.mark.parametrize(
    ("pattern", "sent"),
    [(r"^\d{2}\.\d$", "^[0-9]{2}[.][0-9]$"), (r"^[\d-]+$", "^[0-9-]+$"), (r"\d+", None)],
)
def test_a_pattern_is_adapted_for_ollama(pattern, sent):
    assert grammar.fit_schema({"type": "string", "pattern": pattern}).get("pattern") == sent


def test_a_reply_is_validated_against_the_schema_as_written(ollama, new_context):
    ollama.play({"answer": 11})
    with pytest.raises(ModelError, match="greater than the maximum"):
        new_context().ask("hi", schema={"type": "number", "maximum": 10})


# Faults and limits


@pytest.mark.parametrize(
    "fault",
    [Reply(status=500, error="oops"), Reply(("3",), error="oops"), Reply(("3",), done_reason=None)],
    ids=["500", "error in mid-stream", "no done"],
)
def test_a_fault_is_tried_again(world, ollama, new_context, fault):
    ollama.play(fault, "4")
    assert new_context().ask("hi") == "4"
    assert [bool(ended.error) for ended in endings(world)] == [True, False]


def test_each_try_counts_in_the_budget(ollama, new_context):
    ollama.play(Reply(status=500, error="oops"), "4")
    context = new_context("[budget]\ncalls = 2")
    context.ask("hi")
    with pytest.raises(ModelError, match="budget of 2 calls"):
        context.ask("hi")
    assert len(ollama.calls) == 2


def test_retries_are_bounded(ollama, new_context):
    ollama.play(Reply(status=500, error="oops"))
    with pytest.raises(ModelError, match=r"oops \(2 tries\)"):
        new_context("[limits]\nretries = 1").ask("hi")
    assert len(ollama.calls) == 2


def test_a_refusal_is_not_tried_again(ollama, new_context):
    ollama.play(Reply(status=400, error="bad format"))
    with pytest.raises(ModelError, match="refused the call: bad format"):
        new_context().ask("hi")
    assert len(ollama.calls) == 1


def test_the_token_budget_caps_the_reply_and_then_refuses(ollama, new_context):
    context = new_context("[budget]\ntokens = 20")
    context.ask("hi")
    context.ask("hi")
    with pytest.raises(ModelError, match="budget of 20 tokens"):
        context.ask("hi")
    assert [call["options"]["num_predict"] for call in ollama.calls] == [20, 9]


def test_a_call_that_outlasts_its_deadline_is_closed(ollama, new_context):
    ollama.play(Reply(gate=threading.Event()))
    with pytest.raises(ModelError, match="did not finish within 1 s"):
        new_context("[limits]\ncall_timeout = 1").ask("hi")
    until(lambda: ollama.hang_ups)


def test_a_call_can_be_cancelled_before_its_first_token(world, ollama, new_context):
    ollama.play(Reply(gate=threading.Event()))
    halt = threading.Event()
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(new_context(halt=halt).ask, "hi")
        until(lambda: ollama.calls)
        halt.set()
        assert isinstance(asking.exception(10), Halted)
    until(lambda: ollama.hang_ups)
    assert endings(world)[0].error == "cancelled"


# Finding the model


def test_a_missing_model_names_the_fix(new_context):
    with pytest.raises(ModelUnavailable, match="multidraft setup --model nope"):
        new_context(model="nope").ask("hi")


def test_a_missing_server_names_the_fix(ollama, new_context):
    ollama.stop()
    with pytest.raises(ModelUnavailable, match=f"does not answer at {ollama.host}.*ollama serve"):
        new_context().ask("hi")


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
