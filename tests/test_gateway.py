"""The gateway's protocols, through their official clients, on one running topology."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import openai
import pydantic
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.fake_ollama import Reply, said
from tests.plans import appending, lines, plan, step, tool, write
from tests.serving import Served, bearer
from tests.trace_collector import TraceCollector
from tests.world import drafter, until

TOKEN = "my-own-token"
QUESTION = [{"role": "user", "content": "q"}]
NO_REPLY = Reply(())
SECOND_VOICE = """
def second(percept, context):
    if percept.text == "act":
        return plan(percept, context)
    if percept.text.startswith("client"):
        return gated(percept, context, percept.text)
    return context.answer(percept.text, "Think.")
"""


@pytest.fixture(scope="module")
def collector():
    with closing(TraceCollector()) as collector:
        yield collector


@pytest.fixture(scope="module")
def world(module_world, collector):
    module_world.mine(SECOND_VOICE)
    write(module_world, appending("a"))
    module_world.topology(
        drafter("direct"),
        drafter("mine:second"),
        tool("mine:append", policy="allow"),
        tool(name="env", command=["env"], effect="read"),
        f'[[gateway]]\nport = 0\nopen_requests = 50\ntraces = "{collector.url}"',
    )
    return module_world


@pytest.fixture(scope="module")
def served(world):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("MULTIDRAFT_TOKEN", TOKEN)
        return Served(world)


@pytest.fixture(autouse=True)
def ollama(module_ollama):
    module_ollama.play("4")
    module_ollama.calls.clear()
    module_ollama.hang_ups.clear()
    return module_ollama


@pytest.fixture(scope="module")
def client(served):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{served.url}/v1", api_key=TOKEN, http_client=direct)


def newest(served):
    return served.http.get("/api/requests?limit=1").json()["requests"][0]


def submitted_count(world):
    return len(world.rows("input", "submitted"))


# OpenAI's API.


def test_the_one_model_is_the_topology(client):
    assert [model.id for model in client.models.list()] == ["job"]
    assert client.models.retrieve("job").id == "job"


def test_a_completion_has_the_answer_its_outcome_and_the_usage_of_all_drafts(client, served):
    reply = client.chat.completions.create(model="job", messages=QUESTION, temperature=0.3)
    assert reply.choices[0].message.content == "4"
    assert reply.usage.total_tokens == 22
    assert reply.multidraft["outcome"] == "agreed"
    assert reply.multidraft["accepted"] is True
    assert reply.multidraft["ignored"] == ["temperature"]
    assert reply.multidraft["request"] == newest(served)["request"]


def test_earlier_turns_and_system_messages_reach_the_model(client, ollama):
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "1+1"},
        {"role": "assistant", "content": "2"},
        {"role": "user", "content": "Twice?"},
    ]
    client.chat.completions.create(model="job", messages=messages)
    (direct,) = [said(call) for call in ollama.calls if "Think." not in said(call)]
    assert direct.startswith("So far:\nQ: 1+1\nA: 2\n\nNow: Twice?\n\nBe kind.")


def test_a_stream_has_the_answer_then_the_outcome_then_the_usage(client):
    _, answer, finish, usage = client.chat.completions.create(
        model="job", messages=QUESTION, stream=True, stream_options={"include_usage": True}
    )
    assert answer.choices[0].delta.content == "4"
    assert finish.multidraft["outcome"] == "agreed"
    assert usage.usage.prompt_tokens == 20


def test_a_pydantic_model_shapes_the_answer(client, ollama):
    class Place(pydantic.BaseModel):
        city: str

    ollama.script = lambda call: {"city": "Lima"} if call.get("format") else "4"
    reply = client.chat.completions.parse(model="job", messages=QUESTION, response_format=Place)
    assert reply.choices[0].message.parsed == Place(city="Lima")


def test_the_answer_ends_at_a_stop(client, ollama):
    ollama.play("Four.\nUser: and five?")
    reply = client.chat.completions.create(model="job", messages=QUESTION, stop=["\nUser:"])
    assert reply.choices[0].message.content == "Four."


def test_a_response_has_the_answer_and_can_be_gone_on_from(client, ollama):
    first = client.responses.create(model="job", input="2 + 2?", instructions="Be brief.")
    assert (first.output_text, first.multidraft["outcome"]) == ("4", "agreed")
    client.responses.create(model="job", input="Twice that?", previous_response_id=first.id)
    assert "Q: 2 + 2?\nA: 4" in said(ollama.calls[-1])


def test_a_response_is_streamed_and_an_item_of_it_can_be_referred_to(client, ollama):
    with client.responses.stream(model="job", input="2 + 2?") as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        (item,) = stream.get_final_response().output
    assert deltas == ["4"]
    turns = [*QUESTION, {"type": "item_reference", "id": item.id}, *QUESTION]
    client.responses.create(model="job", input=turns)
    assert "Q: q\nA: 4" in said(ollama.calls[-1])


def test_a_streamed_response_with_no_answer_ends_in_an_error(client, ollama):
    ollama.play(NO_REPLY)
    with pytest.raises(openai.APIError, match="no draft survived"):
        list(client.responses.create(model="job", input="q", stream=True))


def test_refusals_become_the_errors_of_the_openai_client(client):
    with pytest.raises(openai.BadRequestError) as raised:
        client.chat.completions.create(model="job", messages=QUESTION, n=2)
    assert raised.value.param == "n"
    with pytest.raises(openai.NotFoundError, match='Use "job"'):
        client.chat.completions.create(model="gpt", messages=QUESTION)
    with pytest.raises(openai.NotFoundError, match="not supported"):
        client.embeddings.create(model="job", input="x")
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_a_request_with_no_answer_is_an_error_that_the_client_does_not_retry(world, client, ollama):
    ollama.play(NO_REPLY)
    before = submitted_count(world)
    with pytest.raises(openai.InternalServerError, match="no draft survived"):
        client.chat.completions.create(model="job", messages=QUESTION)
    assert submitted_count(world) == before + 1


def test_a_stream_with_no_answer_ends_in_an_error(client, ollama):
    ollama.play(NO_REPLY)
    with pytest.raises(openai.APIError, match="no draft survived"):
        list(client.chat.completions.create(model="job", messages=QUESTION, stream=True))


@contextmanager
def chat_connection(served, key, stream=False):
    """A chat call whose reply is never read. Leaving the block hangs up."""
    body = json.dumps({"model": "job", "messages": QUESTION, "stream": stream})
    head = [
        "POST /v1/chat/completions HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {TOKEN}",
        f"Idempotency-Key: {key}",
        f"Content-Length: {len(body)}",
    ]
    with socket.create_connection(("127.0.0.1", httpx.URL(served.url).port)) as connection:
        connection.sendall("\r\n".join([*head, "", body]).encode())
        yield


def hang_up_while_drafting(served, ollama, key, stream=False):
    ollama.play(Reply(endless=True))
    with chat_connection(served, key, stream):
        until(lambda: ollama.calls)
    until(lambda: ollama.hang_ups and not ollama.under_way)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_cancels_its_request(served, ollama, stream):
    hang_up_while_drafting(served, ollama, f"stream-{stream}", stream)
    assert newest(served)["state"] == "cancelled"


def test_a_call_that_is_repeated_after_hanging_up_is_drafted_once_more(served, client, ollama):
    hang_up_while_drafting(served, ollama, "again")
    ollama.play("4")
    key = {"Idempotency-Key": "again"}
    second = client.chat.completions.create(model="job", messages=QUESTION, extra_headers=key)
    third = client.chat.completions.create(model="job", messages=QUESTION, extra_headers=key)
    assert second.choices[0].message.content == "4"
    assert third.id == second.id


def test_fifty_clients_at_once_each_get_their_own_request(world, served):
    def chat(text):
        body = {"model": "job", "messages": [{"role": "user", "content": text}]}
        return served.http.post("/v1/chat/completions", json=body).json()["multidraft"]["request"]

    texts = [f"client {number}" for number in range(50)]
    before = submitted_count(world)
    replies_before = len(world.rows("action.", "reply"))
    with ThreadPoolExecutor(len(texts)) as pool:
        requests = pool.map(chat, texts)
        until(lambda: submitted_count(world) == before + 50)
        one_more = served.http.post("/api/requests", json={"text": "one more"})
        world.let_go()
        results = [served.http.get(f"/api/requests/{request}").json() for request in requests]
    assert one_more.status_code == 429
    assert [result["drafts"][1]["answer"] for result in results] == texts
    assert len(world.rows("action.", "reply")) == replies_before + 50


# The JSON API.


def test_a_result_can_be_waited_for_at_its_location(served):
    location = served.http.post("/api/requests", json={"text": "q"}).headers["location"]
    assert served.http.get(f"{location}?wait=30").json()["answer"] == "4"


def test_a_search_finds_words_of_the_input_and_of_the_answer(served, ollama):
    ollama.play("Lima")
    request = served.ask("the capital of Peru")["request"]
    page = served.http.get("/api/requests", params={"search": "PERU lima"}).json()
    assert [summary["request"] for summary in page["requests"]] == [request]


@pytest.mark.parametrize(
    ("body", "recorded"),
    [
        ({"answer": 5}, {"answer": 5, "wrong": False}),
        ({"right": True}, {"answer": "4", "wrong": False}),
        ({"wrong": True}, {"answer": None, "wrong": True}),
    ],
)
def test_feedback_is_recorded_and_shown_on_the_page_of_its_request(served, body, recorded):
    request = served.ask("q")["request"]
    response = served.http.post(f"/api/requests/{request}/feedback", json=body)
    assert response.json() == {"request": request, **recorded}
    assert served.http.get(f"/pages/requests/{request}").json()["feedback"] == recorded


def test_a_disputed_answer_waits_for_review_until_a_draft_is_picked(served, ollama):
    def review_queue():
        rows = served.http.get("/pages/rows", params={"status": "to review"}).json()["rows"]
        views = [served.http.get(f"/pages/rows/{row['number']}").json()["row"] for row in rows]
        return {view["request"]: view["why"] for view in views}

    ollama.script = lambda call: "7" if "Think." in said(call) else "8"
    result = served.ask("a dispute")
    request = result["request"]
    assert review_queue()[request] == "disputed"
    pick = {"pick": result["drafts"][1]["id"]}
    assert served.http.post(f"/api/requests/{request}/feedback", json=pick).json()["answer"] == "7"
    assert request not in review_queue()


@pytest.fixture
def question(world, served, ollama):
    """The approval that a caller's text has led to."""
    (world.path / "out.txt").unlink(missing_ok=True)
    ollama.play(NO_REPLY)
    request = served.ask("act")["request"]
    (question,) = served.http.get("/api/questions").json()
    yield question
    served.http.post(f"/api/requests/{request}/cancel")


def respond(served, question, value):
    return served.http.post(f"/api/questions/{question['id']}", json={"value": value})


def test_a_write_that_derives_from_a_callers_text_asks(world, question):
    assert question["message"] == "it derives from a caller of the gateway"
    assert lines(world) == []


def test_the_first_reply_that_fits_stands(served, question):
    assert respond(served, question, "eh").status_code == 400
    assert respond(served, question, "no").status_code == 200
    assert respond(served, question, "yes").status_code == 409


def server_sent_events(response):
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


def test_events_follow_a_request_through_its_approval(world, served, question):
    with served.http.stream("GET", f"/api/requests/{question['request']}/events") as response:
        events = server_sent_events(response)
        first_name, first = next(events)
        respond(served, question, "yes")
        last_name, last = list(events)[-1]
    assert (first_name, first["state"]) == ("progress", "waiting")
    assert (last_name, last["answer"]) == ("result", "ok")
    assert lines(world) == ["a"]


# Metrics and traces.


def metrics(served):
    """Each sample's value, by its metric, its component and any counter's name."""
    text = served.http.get("/metrics", headers=bearer(served.read_token)).text
    values = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = sample.labels
            values[sample.name, labels.get("name"), labels.get("counter")] = sample.value
    return values


def test_metrics_say_that_each_component_is_up(served):
    up = {key[1]: value for key, value in metrics(served).items() if key[0] == "multidraft_up"}
    names = ["perception_1", "reason_plan_1", "reason_plan_2", "action_1", "gateway_1"]
    assert up == dict.fromkeys(names, 1)


def test_metrics_count_drafts(world, served):
    served.ask("q")
    drafts = len(world.rows("candidate.1", "draft"))
    assert metrics(served)["multidraft_events_total", "reason_plan_1", "drafts"] == drafts


def test_a_finished_request_is_sent_as_a_trace(served, collector):
    request, round_, *work = collector.spans_of(served.ask("q")["request"])
    assert (request.name, round_.name) == ("request", "round 1")
    assert sorted(span.name for span in work) == [
        "chat tiny:latest",
        "chat tiny:latest",
        "draft reason_plan_1",
        "draft reason_plan_2",
        "read perception_1",
    ]
    assert {span.parent_span_id for span in work} == {round_.span_id}


def test_a_trace_holds_no_input(served, collector):
    assert b"secret" not in collector.body_of(served.ask("a secret")["request"])


def test_the_trace_command_prints_the_spans_that_were_sent(world, served, collector):
    request = served.ask("q")["request"]
    printed = [json.loads(line) for line in world.run("trace", request).stdout.splitlines()]
    sent = collector.spans_of(request)
    assert {span["context"]["span_id"]: span["name"] for span in printed} == {
        f"0x{span.span_id.hex()}": span.name for span in sent
    }


# The token.


def test_the_token_of_the_environment_is_in_the_login_link(served):
    assert served.operator_link == f"{served.url}/#token={TOKEN}"


def test_the_token_is_kept_from_tools(world, served):
    with world.open() as mind:
        environment = str(mind.run(plan(step("a", "env"))).answer)
    assert "PATH=" in environment
    assert TOKEN not in environment
