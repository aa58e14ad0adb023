"""The model door, against the scripted server, with no process between."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import multidraft
from multidraft.base.errors import Halted, ModelUnavailable
from multidraft.log import open_log
from multidraft.log.caller import Caller
from multidraft.model import replies, server
from multidraft.model.client import ModelClient
from multidraft.topology import load
from tests.fake_ollama import Reply
from tests.world import drafter, until

NUMBER = {"type": "number"}


@pytest.fixture
def context(world):
    with closing(open_log(world.home)) as log:

        def make(settings="", model="tiny", halt=None):
            topology = load(world.topology(drafter("direct"), settings))
            caller = Caller("request", 1, "percept.1:1", halt or threading.Event(), model)
            model_client = ModelClient("reason_plan_1", world.home, log, topology)
            return multidraft.Context(
                model_client, caller, multidraft.Request("id", "hi"), topology.task
            )

        yield make


def endings(world):
    return [row.record for row in world.rows("call.", "call_ended")]


def test_a_call_is_streamed_and_on_record_with_its_prompt_and_digest(world, ollama, context):
    ollama.play(Reply(("fo", "ur")))
    assert context().ask("2 plus 2?") == "four"
    began, ended = world.rows("call.")
    assert began.record.messages == [{"role": "user", "content": "2 plus 2?"}]
    assert (began.record.digest, began.cause) == ("sha-tiny:latest", "percept.1:1")
    assert (ended.cause, ended.record.text, ended.record.output_tokens) == (began.id, "four", 2)
    (call,) = ollama.calls
    assert (call["stream"], call["truncate"], call["shift"]) == (True, False, False)
    assert call["options"]["num_predict"] == 1024


@pytest.mark.parametrize("filler", ["word " * 6000, "x" * 24000], ids=["words", "one word"])
def test_case_5_a_prompt_beyond_the_context_is_an_error(context, filler):
    with pytest.raises(multidraft.ModelError, match="overflows the model's context of 2048"):
        context("[limits]\ncontext = 2048").ask(f"The code is 7. {filler}")


def test_case_5_a_server_that_cuts_the_prompt_anyway_is_not_believed(ollama, context):
    ollama.play(Reply(prompt_tokens=2048))
    with pytest.raises(multidraft.ModelError, match="overflows"):
        context("[limits]\ncontext = 2048").ask("hi")


@pytest.mark.parametrize(
    "fault",
    [Reply(status=500, error="oops"), Reply(("3",), error="oops"), Reply(("3",), done_reason=None)],
    ids=["500", "error in mid-stream", "no done"],
)
def test_case_6_a_fault_is_tried_again_and_counted(world, ollama, context, fault):
    ollama.play(fault, "4")
    asking = context("[budget]\ncalls = 2")
    assert asking.ask("hi") == "4"
    assert [bool(each.error) for each in endings(world)] == [True, False]
    with pytest.raises(multidraft.ModelError, match="budget of 2 calls"):
        asking.ask("hi")
    assert len(ollama.calls) == 2


def test_case_6_retries_are_bounded(ollama, context):
    ollama.play(Reply(status=500, error="oops"))
    with pytest.raises(multidraft.ModelError, match=r"oops \(2 tries\)"):
        context("[limits]\nretries = 1").ask("hi")
    assert len(ollama.calls) == 2


def test_a_refusal_is_not_tried_again(ollama, context):
    ollama.play(Reply(status=400, error="bad format"))
    with pytest.raises(multidraft.ModelError, match="refused the call: bad format"):
        context().ask("hi")
    assert len(ollama.calls) == 1


def test_case_7_thinking_is_kept_apart_from_the_answer(world, ollama, context):
    chunks = ("<th", 'ink>{"answer": 5}</thi', 'nk>Here:\n```json\n{"answer"', ": 4}\n```")
    ollama.play(Reply(chunks), Reply(("4",), thinking="maybe 5"))
    assert [context().ask("hi", schema=NUMBER) for _ in range(2)] == [4, 4]
    assert [each.thinking for each in endings(world)] == ['{"answer": 5}', "maybe 5"]
    assert "5" not in endings(world)[0].text


@pytest.mark.parametrize(
    ("reply", "message"),
    [(Reply(("half",), done_reason="length"), "was cut"), (Reply(("<think>hm",)), "was empty")],
)
def test_a_cut_or_empty_reply_is_no_answer(ollama, context, reply, message):
    ollama.play(reply)
    with pytest.raises(multidraft.ModelError, match=message):
        context().ask("hi")


def test_the_token_budget_caps_the_reply_and_then_refuses(ollama, context):
    asking = context("[budget]\ntokens = 20")
    asking.ask("hi")
    asking.ask("hi")
    with pytest.raises(multidraft.ModelError, match="budget of 20 tokens"):
        asking.ask("hi")
    assert [call["options"]["num_predict"] for call in ollama.calls] == [20, 9]


def test_a_call_that_outlasts_its_deadline_is_closed(ollama, context):
    ollama.play(Reply(gate=threading.Event()))
    with pytest.raises(multidraft.ModelError, match=r"did not finish within 1 s"):
        context("[limits]\ncall_timeout = 1").ask("hi")
    until(lambda: ollama.hang_ups)


def test_a_call_can_be_cancelled_before_its_first_token(world, ollama, context):
    ollama.play(Reply(gate=threading.Event()))
    halt = threading.Event()
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(context(halt=halt).ask, "hi")
        until(lambda: ollama.calls)
        halt.set()
        assert isinstance(asking.exception(10), Halted)
    until(lambda: ollama.hang_ups)
    assert endings(world)[0].error == "cancelled"


def test_a_missing_model_and_a_missing_server_name_the_fix(ollama, context):
    with pytest.raises(ModelUnavailable, match="multidraft setup --model nope"):
        context(model="nope").ask("hi")
    ollama.stop()
    with pytest.raises(ModelUnavailable, match=f"does not answer at {ollama.host}.*ollama serve"):
        context().ask("hi")


def test_with_no_model_named_one_that_chats_locally_is_picked(world, ollama):
    ollama.models = {
        "embedder:latest": ["embedding"],
        "big:cloud": ["completion"],
        "b:1": ["completion"],
    }
    assert server.find(None)[0] == "b:1"
    ollama.models[server.RECOMMENDED] = ["completion"]
    assert server.find(None)[0] == server.RECOMMENDED


@pytest.mark.parametrize(
    ("pattern", "sent"),
    [(r"^\d{2}\.\d$", "^[0-9]{2}[.][0-9]$"), (r"^[\d-]+$", "^[0-9-]+$"), (r"\d+", None)],
)
def test_a_pattern_is_adapted_for_ollama(pattern, sent):
    assert replies.for_ollama({"type": "string", "pattern": pattern}).get("pattern") == sent


def test_a_reply_is_validated_against_the_schema_as_written(ollama, context):
    ollama.play({"answer": 11})
    with pytest.raises(multidraft.ModelError, match="greater than the maximum"):
        context().ask("hi", schema={"type": "number", "maximum": 10})


def test_case_9_one_context_size_and_one_call_at_a_time_across_processes(world, ollama):
    ollama.script = lambda call: time.sleep(0.01) or {"expression": "2+3"}
    world.topology(
        "[[perception]]\n[[perception]]\nreader = 'intent'",
        *(drafter(name, sources=["1"]) for name in ("direct", "compute", "passthrough")),
    )
    with world.open() as mind:
        tickets = [mind.submit("2 and 3 " + "word " * 100 * n) for n in range(20)]
        assert {mind.result(ticket).usage.model_calls for ticket in tickets} == {4}
    assert {call["options"]["num_ctx"] for call in ollama.calls} == {4096}
    assert (len(ollama.calls), ollama.most_under_way) == (80, 1)
