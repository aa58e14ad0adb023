"""The contract of a model server: each test runs against Ollama's API and against OpenAI's."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from multidraft import ModelError
from multidraft.base.errors import Halted, ModelUnavailable
from multidraft.model.servers import model_server
from multidraft.topology.spec import Server
from tests.fake_ollama import Reply
from tests.model_servers import endings, reply_limit_in, schema_in, thinks
from tests.world import until

NUMBER = {"type": "number"}
KEY = "sk-0123456789abcdef"


# A call and its record


def test_a_call_is_on_record_with_its_prompt_digest_and_reply(world, server, new_context):
    server.play(Reply(("fo", "ur")))
    assert new_context().ask("2 plus 2?") == "four"
    began, ended = world.rows("call.")
    assert began.record.messages == [{"role": "user", "content": "2 plus 2?"}]
    assert (began.record.server, began.cause) == ("box", "percept.1:1")
    assert began.record.digest
    assert (ended.cause, ended.record.text, ended.record.output_tokens) == (began.id, "four", 2)


def test_clients_of_one_home_make_one_call_at_a_time(server, new_context):
    def reply_slowly(call):
        time.sleep(0.01)  # so that calls would overlap if they could
        return Reply(prompt_tokens=1500)

    def ask(number):
        return contexts[number % 3].ask("word " * 100 * (number + 1))

    server.script = reply_slowly
    contexts = [new_context(request=f"request-{number}") for number in range(3)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(12))) == ["4"] * 12
    assert server.most_under_way == 1


# Replies


@pytest.mark.parametrize("filler", ["word " * 6000, "x" * 24000], ids=["words", "one word"])
def test_a_prompt_beyond_the_context_is_an_error(new_context, filler):
    with pytest.raises(ModelError, match=r"overflows the (model|server)'s context"):
        new_context("[limits]\ncontext = 2048").ask(f"The code is 7. {filler}")


def test_a_server_that_cuts_the_prompt_anyway_is_not_believed(server, new_context):
    server.play(Reply(prompt_tokens=2048))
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
def test_thinking_is_kept_apart_from_the_answer(world, server, new_context, reply, thinking):
    server.play(reply)
    assert new_context().ask("hi", schema=NUMBER) == 4
    [ended] = endings(world)
    assert ended.thinking == thinking
    assert "5" not in ended.text


@pytest.mark.parametrize(
    ("reply", "message"),
    [(Reply(("half",), done_reason="length"), "was cut"), (Reply(("<think>hm",)), "was empty")],
)
def test_a_cut_or_empty_reply_is_no_answer(server, new_context, reply, message):
    server.play(reply)
    with pytest.raises(ModelError, match=message):
        new_context().ask("hi")


def test_a_reply_is_validated_against_the_schema_as_written(server, new_context):
    server.play({"answer": 11})
    with pytest.raises(ModelError, match="greater than the maximum"):
        new_context().ask("hi", schema={"type": "number", "maximum": 10})


# Faults and limits


@pytest.mark.parametrize(
    "fault",
    [Reply(status=500, error="oops"), Reply(("3",), error="oops"), Reply(("3",), done_reason=None)],
    ids=["500", "error in mid-stream", "no done"],
)
def test_a_fault_is_tried_again(world, server, new_context, fault):
    server.play(fault, "4")
    assert new_context().ask("hi") == "4"
    assert [bool(ended.error) for ended in endings(world)] == [True, False]


def test_each_try_counts_in_the_budget(server, new_context):
    server.play(Reply(status=500, error="oops"), "4")
    context = new_context("[budget]\ncalls = 2")
    context.ask("hi")
    with pytest.raises(ModelError, match="budget of 2 calls"):
        context.ask("hi")
    assert len(server.calls) == 2


def test_retries_are_bounded(server, new_context):
    server.play(Reply(status=500, error="oops"))
    with pytest.raises(ModelError, match=r"oops \(2 tries\)"):
        new_context("[limits]\nretries = 1").ask("hi")
    assert len(server.calls) == 2


def test_a_refusal_is_not_tried_again(server, new_context):
    server.play(Reply(status=400, error="bad format"))
    with pytest.raises(ModelError, match="refused the call: bad format"):
        new_context().ask("hi")
    assert len(server.calls) == 1


def test_the_token_budget_caps_the_reply_and_then_refuses(server, new_context):
    context = new_context("[budget]\ntokens = 20")
    context.ask("hi")
    context.ask("hi")
    with pytest.raises(ModelError, match="budget of 20 tokens"):
        context.ask("hi")
    assert [reply_limit_in(call) for call in server.calls] == [20, 9]


def test_a_call_that_outlasts_its_deadline_is_closed(server, new_context):
    server.play(Reply(gate=threading.Event()))
    with pytest.raises(ModelError, match="did not finish within 1 s"):
        new_context("[limits]\ncall_timeout = 1").ask("hi")
    until(lambda: server.hang_ups)


def test_a_call_can_be_cancelled_before_its_first_token(world, server, new_context):
    server.play(Reply(gate=threading.Event()))
    halt = threading.Event()
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(new_context(halt=halt).ask, "hi")
        until(lambda: server.calls)
        halt.set()
        assert isinstance(asking.exception(10), Halted)
    until(lambda: server.hang_ups)
    assert endings(world)[0].error == "cancelled"


# Finding the model


def test_a_missing_model_names_the_fix(new_context):
    with pytest.raises(ModelUnavailable, match=r'has no model "nope".*with --model'):
        new_context(model="nope").ask("hi")


def test_a_missing_server_names_the_fix(server, new_context):
    server.stop()
    with pytest.raises(ModelUnavailable, match=f'{server.host}.*Start it.*"box"'):
        new_context().ask("hi")


def test_with_no_model_named_the_only_one_is_used(server, new_context):
    new_context(model=None).ask("hi")
    assert server.calls[0]["model"].removesuffix(":latest") == "tiny"


def test_a_text_is_embedded(server):
    server.embed = lambda text: [len(text), 0.5]
    speaking = model_server(Server(name="box", api=server.api, url=server.url))
    assert list(speaking.embed("tiny", "four").vector) == [4, 0.5]


# Keys


@pytest.fixture
def keyed_context(server, new_context, monkeypatch):
    server.authorization = f"Bearer {KEY}"

    def make(key=KEY):
        monkeypatch.setenv("BOX_KEY", key)
        return new_context(keys='key = "$BOX_KEY"')

    return make


def test_a_key_comes_from_its_variable(keyed_context):
    assert keyed_context(f"{KEY}\n").ask("hi") == "4"


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("sk-wrong-one", "refused the key"),
        ("", "BOX_KEY, which is not set"),
        ("sk-wrong\none", "has a line break"),
        ("sk-wrong-\N{EN DASH}", "character that no key has"),
    ],
)
def test_a_bad_key_is_named_and_not_shown(keyed_context, key, message):
    with pytest.raises(ModelUnavailable, match=message) as raised:
        keyed_context(key).ask("hi")
    assert "sk-" not in str(raised.value)


def test_a_server_that_wants_a_key_says_so(server, new_context):
    server.authorization = f"Bearer {KEY}"
    with pytest.raises(ModelUnavailable, match="wants a key"):
        new_context().ask("hi")


@pytest.mark.parametrize("status", [200, 400, 500])
@pytest.mark.parametrize("before", [0, 290], ids=["at the start", "where the message is cut"])
def test_a_key_that_the_server_repeats_reaches_no_error_and_no_row(
    world, server, keyed_context, status, before
):
    server.play(Reply(status=status, error=f"{'x' * before} {KEY} is over its quota"))
    with pytest.raises(ModelError, match=r"\[key\]") as raised:
        keyed_context().ask("hi")
    assert "sk-" not in f"{raised.value} {[row.record for row in world.rows('call.')]}"


def test_a_key_that_a_reply_repeats_is_taken_out(world, server, keyed_context):
    server.play(Reply(("It is ", KEY[:5], KEY[5:]), thinking=KEY))
    assert keyed_context().ask("hi") == "It is [key]"
    assert endings(world)[0].thinking == "[key]"


# Log-probabilities

COLOURS = {"enum": ["red", "green", "grey"]}
GREEN = Reply(
    ('{"answer":', ' "', "gre", "en", '"}'),
    chances=(
        {'{"answer":': 0.001, "Sure": 0.9},
        {' "': 0.5, " 7": 0.5},
        {"gre": 0.03, "red": 0.01, "blue": 0.9},
        {"en": 0.4, "y": 0.2, "at": 0.4},
        {'"}': 0.9},
    ),
)


def test_a_value_is_weighed_only_against_what_the_schema_allowed(server, new_context):
    server.play(GREEN)
    reply = new_context().reply("Colour?", schema=COLOURS)
    assert reply.value == "green"
    assert reply.likelihood == {"answer": 0.5}
    assert reply.chances(COLOURS["enum"]) == {"red": 0.25, "green": 0.5, "grey": 0.25}


def test_a_server_with_no_log_probabilities_gives_no_likelihood(server, new_context):
    server.play({"answer": "red"})
    reply = new_context().reply("Colour?", schema=COLOURS)
    assert (reply.value, reply.likelihood, reply.chances(COLOURS["enum"])) == ("red", {}, {})


# Quirks

REASONED = {
    "type": "object",
    "properties": {"reasoning": {"type": "string"}, "answer": {"type": "string"}},
    "required": ["reasoning", "answer"],
}


def with_keys_sorted(call):
    """Each field says how many were written before it."""
    names = sorted(schema_in(call)["properties"])
    return json.dumps({name: str(number) for number, name in enumerate(names)})


def test_reasoning_comes_first_on_a_server_that_sorts_keys(server, new_context):
    server.script = with_keys_sorted
    context = new_context()
    for _ in range(2):
        assert context.ask("hi", schema=REASONED) == {"reasoning": "0", "answer": "1"}
    assert len(server.calls) == 3  # only the first call was lost on finding out


def test_a_server_that_keeps_the_order_gets_the_schema_as_written(server, new_context):
    server.play({"reasoning": "so", "answer": "yes"})
    new_context().ask("hi", schema=REASONED)
    assert [schema_in(call) for call in server.calls] == [REASONED]


@pytest.fixture
def thinker(server):
    server.models = {name: ["completion", "thinking"] for name in server.models}
    return server


def test_thinking_is_off_unless_it_is_asked_for_and_then_has_its_own_tokens(thinker, new_context):
    new_context().ask("hi")
    new_context(thinking_tokens=500).ask("hi")
    sent = [(thinks(call), reply_limit_in(call)) for call in thinker.calls]
    assert sent == [(False, 1024), (True, 1524)]


def test_a_model_that_cannot_be_told_not_to_think_gets_tokens_for_it(thinker, new_context):
    def think_for_100_tokens(call):
        if reply_limit_in(call) < 100:
            return Reply((), thinking="hm", done_reason="length")
        return Reply(thinking="hm")

    thinker.script = think_for_100_tokens
    context = new_context()
    assert [context.ask("hi", max_tokens=20) for _ in range(2)] == ["4", "4"]
    assert [reply_limit_in(call) for call in thinker.calls] == [20, 2068, 2068]


def test_as_many_calls_are_under_way_as_the_server_takes(server, new_context):
    gate = threading.Event()
    server.play(Reply(gate=gate))
    context = new_context(keys="concurrent_calls = 3")
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(context.ask, ["hi"] * 6)
        until(lambda: server.under_way == 3)
        gate.set()
        assert list(replies) == ["4"] * 6
    assert server.most_under_way == 3
