"""[[server]] in a topology, and what is particular to servers with the OpenAI API."""

import io
import threading

import pytest
from PIL import Image

from multidraft import InputError, ModelError
from multidraft.base.errors import ModelUnavailable
from multidraft.model.servers import with_default_models
from multidraft.topology import load
from tests.fake_ollama import Reply
from tests.fake_openai import FakeOpenAI
from tests.model_servers import table_for
from tests.pipeline import Pipeline, ask_once
from tests.plans import plan, step
from tests.world import drafter, until

BOX = '[[server]]\nname = "box"\napi = "openai"\n'
URL = 'url = "http://127.0.0.1:1/v1"\n'


@pytest.fixture
def server():
    fake = FakeOpenAI()
    yield fake
    fake.stop()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOX, 'needs a url like "http://127.0.0.1:8080/v1"'),
        (BOX + 'url = "127.0.0.1:8080/v1"', "needs a url like"),
        (BOX + 'url = "http://me:secret@box/v1"', "with no password"),
        (BOX + 'url = "http://box/v1?key=secret"', "with no password"),
        (BOX + URL + 'key = "secret"', "must name an environment variable"),
        (BOX + URL + 'api_key = "secret"', "api_key"),
        (BOX + URL + BOX + URL, 'two servers named "box"'),
        (BOX + URL + drafter("direct", server="bux"), 'unknown server "bux". Did you mean "box"'),
        (drafter("direct", server="box"), "Add a [[server]] of that name"),
        (BOX + URL + drafter("direct", server="box", ollama_host="gpu"), "Remove one"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(world, text, message):
    with pytest.raises(InputError) as raised:
        load(world.topology(drafter("direct"), text))
    assert message in str(raised.value)
    assert "secret" not in str(raised.value).replace(str(world.path), "")


def test_with_no_server_table_an_own_function_keeps_its_option_named_server(world):
    topology = load(world.topology(drafter("mine:say", server="mail")))
    assert topology.reason_plan[0].options == {"server": "mail"}


def test_the_first_server_is_the_default_and_an_instance_may_pick_another(world, ollama, server):
    server.play("from the box")
    ollama.play("from Ollama")
    local = '[[server]]\nname = "local"\napi = "ollama"'
    drafters = [drafter("direct"), drafter("direct", server="local")]
    world.topology(table_for(server), local, *drafters)
    assert [draft.answer for draft in ask_once(world).drafts] == ["from the box", "from Ollama"]


def test_a_prompt_is_answered_on_its_drafters_server(world, ollama, server):
    server.play("from the box")
    tables = [table_for(ollama, "local"), table_for(server)]
    world.topology(*tables, drafter("passthrough", server="box"))
    assert ask_once(world).answer == "from the box"


def test_a_specialist_may_pick_a_server(world, ollama, server):
    server.play("from the box")
    specialist = '[[specialist]]\nname = "s"\nserver = "box"'
    world.topology(table_for(ollama, "local"), table_for(server), specialist, drafter("direct"))
    with Pipeline(world) as pipeline:
        assert pipeline.run(plan(step("a", delegate="s"))).answer == "from the box"


def test_each_servers_default_model_goes_to_its_own_instances(world, ollama, server):
    server.models = {"boxed": ["completion"]}
    drafters = [drafter("direct"), drafter("direct", server="box")]
    topology = load(world.topology(table_for(ollama, "local"), table_for(server), *drafters))
    models = [instance.model for instance in with_default_models(topology).reason_plan]
    assert models == ["tiny:latest", "boxed"]


def test_among_several_models_none_is_picked_unasked(server, new_context):
    server.models = {"cheap": [], "dear": [], "text-embed": []}
    with pytest.raises(ModelUnavailable, match=r"several models: cheap, dear\. Name one"):
        new_context(model=None).ask("hi")


def test_a_url_without_v1_names_the_fix(world, server):
    world.topology(table_for(server).replace("/v1", ""), drafter("direct", model="tiny"))
    assert 'Most end in "/v1"' in ask_once(world).error


def test_a_tool_cannot_print_a_servers_key(world, server, monkeypatch):
    monkeypatch.setenv("BOX_KEY", "sk-secret")
    printing = '[[tool]]\nname = "env"\ncommand = ["env"]\neffect = "read"'
    world.topology(table_for(server, more='key = "${BOX_KEY}"'), printing)
    with Pipeline(world) as pipeline:
        printed = pipeline.run(plan(step("a", tool="env"))).answer
    assert "PATH=" in printed
    assert "sk-secret" not in printed


def test_fields_that_a_server_refuses_are_left_out_or_renamed(server, new_context):
    server.unknown_fields = {
        "chat_template_kwargs": "Unrecognized request argument supplied: chat_template_kwargs",
        "max_tokens": "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        "logprobs": "logprobs are not supported with this model",
    }
    assert new_context().reply("hi").value == "4"
    assert server.calls[0]["max_completion_tokens"] == 1024


def test_a_refused_schema_is_not_left_out(server, new_context):
    server.unknown_fields = {"response_format": "response_format is not supported"}
    with pytest.raises(ModelError, match="refused the call: response_format"):
        new_context().ask("hi", schema={"type": "number"})


def test_a_prompt_that_the_server_cut_in_silence_gives_no_answer(server, new_context):
    server.play(Reply(prompt_tokens=50))
    with pytest.raises(ModelError, match="read only 50 tokens of a prompt of 300 words"):
        new_context().ask("word " * 300)


def test_an_image_is_sent_with_its_type(server, new_context):
    image = io.BytesIO()
    Image.new("L", (1, 1)).save(image, "JPEG")
    new_context().ask([{"role": "user", "content": "Read it.", "images": [image.getvalue()]}])
    picture, words = server.calls[0]["messages"][0]["content"]
    assert picture["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")
    assert words == {"type": "text", "text": "Read it."}


def test_one_drafter_fills_the_slots_that_the_server_tells_of(world, server):
    server.slots = 3
    gate = threading.Event()
    server.play(Reply(gate=gate))
    world.topology(table_for(server), drafter("direct", samples=5))

    def open_gate_when_full():
        try:
            until(lambda: server.under_way == 3)
        finally:
            gate.set()

    threading.Thread(target=open_gate_when_full).start()
    assert [draft.answer for draft in ask_once(world).drafts] == ["4"] * 5
    assert server.most_under_way == 3
