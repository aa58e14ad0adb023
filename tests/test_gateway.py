"""The gateway's protocols, through their official clients, and its guards."""

import asyncio
import json
import os
import re
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from multidraft.gateway import app
from tests.fake_ollama import Reply, said
from tests.plans import appending, lines, tool, write
from tests.serving import Served
from tests.world import drafter, until

USER = [{"role": "user", "content": "q"}]


def client_of(served):
    import openai

    own = openai.DefaultHttpxClient(trust_env=False)
    return openai, openai.OpenAI(base_url=f"{served.url}/v1", api_key=served.token, http_client=own)


def test_the_openai_client(world, ollama):
    ollama.script = lambda call: {"city": "Lima"} if call.get("format") else "4"
    world.topology(drafter("direct"), drafter("direct", prompt="Think."))
    openai, client = client_of(Served(world))
    create = client.chat.completions.create
    assert [each.id for each in client.models.list()] == [client.models.retrieve("job").id]

    roles = ("system", "user", "assistant", "user")
    talk = [
        {"role": r, "content": c}
        for r, c in zip(roles, ("Be kind.", "1+1", "2", "Twice?"), strict=True)
    ]
    reply = create(model="job", messages=talk, temperature=0.3)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("4", 22)
    assert (reply.multidraft["outcome"], reply.multidraft["ignored"]) == ("agreed", ["temperature"])
    assert said(ollama.calls[0]).startswith("So far:\nQ: 1+1\nA: 2\n\nNow: Twice?\n\nBe kind.")
    assert world.json("explain", reply.multidraft["request"])["answer"] == "4"

    chunks = list(
        create(model="job", messages=USER, stream=True, stream_options={"include_usage": True})
    )
    assert "".join(c.choices[0].delta.content or "" for c in chunks if c.choices) == "4"
    assert (chunks[-2].multidraft["outcome"], chunks[-1].usage.prompt_tokens) == ("agreed", 20)

    import pydantic

    class StepId(pydantic.BaseModel):
        city: str

    parsed = client.chat.completions.parse(model="job", messages=USER, response_format=StepId)
    assert parsed.choices[0].message.parsed == StepId(city="Lima")

    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]
    remote = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"$ref": "file:///x"}}}
    tools = [{"type": "function", "function": {"name": "f"}}]
    for more, param in (
        ({"n": 2}, "n"),
        ({"tools": tools}, "tools"),
        ({"messages": image}, "messages[0].content"),
        ({"messages": talk[:3]}, "messages"),
        ({"response_format": remote}, "response_format"),
    ):
        with pytest.raises(openai.BadRequestError) as raised:
            create(**{"model": "job", "messages": USER, **more})
        assert raised.value.param == param
    with pytest.raises(openai.NotFoundError, match='Use "job"'):
        create(model="gpt", messages=USER)
    with pytest.raises(openai.NotFoundError, match="not supported"):
        client.embeddings.create(model="job", input="x")
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()

    ollama.play(Reply(()))
    before = len(world.json("list"))
    with pytest.raises(openai.InternalServerError, match="no draft survived"):
        create(model="job", messages=USER)
    with pytest.raises(openai.APIError, match="no draft survived"):
        list(create(model="job", messages=USER, stream=True))
    assert len(world.json("list")) == before + 2


def test_a_client_that_hangs_up_cancels_its_chat_request(world, ollama):
    ollama.play(Reply(endless=True))
    world.topology(drafter("direct"))
    served = Served(world)
    for count, stream in enumerate((False, True), 1):
        body = json.dumps({"model": "job", "messages": USER, "stream": stream})
        head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Content-Length: {len(body)}\r\n"
        with socket.create_connection(("127.0.0.1", httpx.URL(served.url).port)) as connection:
            connection.sendall(f"{head}Authorization: Bearer {served.token}\r\n\r\n{body}".encode())
            until(lambda: len(ollama.calls) == count)  # noqa: B023
        until(lambda: len(ollama.hang_ups) == count)  # noqa: B023
    assert [each["state"] for each in world.json("list")] == ["cancelled"] * 2
    call = {"json": {"model": "job", "messages": USER}, "headers": {"Idempotency-Key": "k"}}
    with pytest.raises(httpx.TimeoutException):
        served.http.post("/v1/chat/completions", timeout=1, **call)
    until(lambda: [each["state"] for each in world.json("list")] == ["cancelled"] * 3)
    ollama.play("4")
    assert len({served.http.post("/v1/chat/completions", **call).json()["id"] for _ in "ab"}) == 1


def test_every_route_with_data_needs_a_token_and_the_read_only_one_changes_nothing(world):
    world.topology(drafter("mine:say"))
    served = Served(world)
    nobody, auditor = served.client(None), served.client(served.read_token)
    request = served.ask("q")["request"]
    for route in app.DATA_ROUTES:
        path = re.sub(r"\{name.*", "job", route.path.replace("{id}", request))
        assert nobody.request(route.method, f"{path}?token={served.token}").status_code == 401, path
        assert auditor.request(route.method, path).status_code == (
            200 if route.method == "GET" else 403
        )
    for headers, status in (
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": served.url}, 200),
    ):
        assert [served.http.get(p, headers=headers).status_code for p in ("/", "/api/status")] == [
            status
        ] * 2
    for field in ("file", "plan", "tool", "check", "topology"):
        assert "unknown key" in served.ask("q", **{field: "x"})["error"]["message"]
    assert nobody.get("/console/%2e%2e/app.py").status_code == 404
    assert "default-src 'self'" in nobody.get("/").headers["content-security-policy"]
    assert (world.home.path / "token").stat().st_mode & 0o077 == 0
    served.process.send_signal(signal.SIGINT)
    assert (served.process.wait(), until(lambda: not world.processes())) == (0, True)


def writes_when_told_to_act(world):
    world.mine(
        "def acts(percept, context):\n"
        "    return plan(percept, context) if 'act' in percept.text else 4"
    )
    write(world, appending("a"))
    world.topology(drafter("mine:acts"), tool("mine:append", policy="allow"))


def test_the_json_api(world):
    from openapi_spec_validator import validate

    writes_when_told_to_act(world)
    served = Served(world)
    http = served.http
    validate(http.get("/openapi.json").json())
    keyed = [
        http.post("/api/requests", json={"text": t}, headers={"Idempotency-Key": "k"})
        for t in "aab"
    ]
    assert [each.status_code for each in keyed] == [201, 200, 409]
    first = keyed[0].headers["location"]
    assert (keyed[1].headers["location"], http.get(f"{first}?wait=30").json()["answer"]) == (
        first,
        4,
    )
    assert http.post(f"{first}/feedback", json={"answer": 5}).json()["answer"] == 5
    assert http.post(f"{first}/feedback", json={}).status_code == 400

    waiting = served.ask("act")
    (question,) = http.get("/api/questions").json()
    assert question["message"] == "it derives from a caller of the gateway"
    with http.stream("GET", f"/api/requests/{waiting['request']}/events") as stream:
        events = (line for line in stream.iter_lines() if line.startswith(("event", "data")))
        assert (next(events), json.loads(next(events)[6:])["state"]) == (
            "event: progress",
            "waiting",
        )
        replies = [
            http.post(f"/api/questions/{question['id']}", json={"value": v})
            for v in ("eh", "yes", "no")
        ]
        *_, name, data = events
    assert [each.status_code for each in replies] == [400, 200, 409]
    assert (name, json.loads(data[6:])["answer"], lines(world)) == ("event: result", "ok", ["a"])

    page = http.get("/api/requests?limit=1").json()
    older = http.get(f"/api/requests?limit=1&before={page['before']}").json()
    assert ([p["requests"][0]["text"] for p in (page, older)], older["before"]) == (
        ["act", "a"],
        None,
    )
    assert len(http.get("/api/requests?search=ACT+ok").json()["requests"]) == 1
    for bad in (
        b"{",
        b"[]",
        b'{"text": ""}',
        b'{"text": "\\ud800"}',
        b'{"text": 1}',
        b"[" * 100_000,
    ):
        assert http.post("/api/requests", content=bad).status_code == 400, bad[:20]
    assert http.get("/api/requests/none").status_code == 404


def test_limits_and_fifty_clients_at_once(world):
    limits = "[[gateway]]\nport = 0\nopen_requests = 50\n[limits]\ninput_bytes = 100"
    world.topology(drafter("mine:gated"), drafter("mine:echo"), limits)
    served = Served(world, env=os.environ | {"MULTIDRAFT_TOKEN": "my-own"})
    assert served.token == "my-own"
    for body in ({"json": {"text": "x" * 101}}, {"content": iter([b" " * 50_000] * 3)}):
        assert served.http.post("/api/requests", **body).status_code == 413

    def chat(number):
        body = {"model": "job", "messages": [{"role": "user", "content": f"client {number}"}]}
        return served.http.post("/v1/chat/completions", json=body).json()["multidraft"]["request"]

    with ThreadPoolExecutor(50) as pool:
        answers = pool.map(chat, range(50))
        until(lambda: len(world.rows("input")) == 50)
        assert served.http.post("/api/requests", json={"text": "one more"}).status_code == 429
        world.let_go()
        found = [served.http.get(f"/api/requests/{request}").json() for request in answers]
    assert [each["drafts"][1]["answer"] for each in found] == [f"client {n}" for n in range(50)]
    assert len(world.rows("action.", "reply")) == 50


def test_metrics_and_traces(world, ollama):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    from prometheus_client.parser import text_string_to_metric_families

    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.handle_request, daemon=True).start()
        traces = f'traces = "http://127.0.0.1:{collector.server_port}/v1/traces"'
        world.topology(drafter("direct"), f"[[gateway]]\nport = 0\n{traces}")
        served = Served(world)
        request = served.ask("a secret")["request"]
        (sent,) = until(lambda: received)
    spans = ExportTraceServiceRequest.FromString(sent).resource_spans[0].scope_spans[0].spans
    names = ["request", "round 1", "read perception_1", "draft reason_plan_1", "chat tiny:latest"]
    assert [span.name for span in spans] == names and b"secret" not in sent
    assert {span.parent_span_id for span in spans[2:]} == {spans[1].span_id}
    assert [
        json.loads(line)["name"] for line in world.run("trace", request).stdout.splitlines()
    ] == names
    families = text_string_to_metric_families(served.client(served.read_token).get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert samples["multidraft_events_total", "drafts", "reason_plan", "reason_plan_1"] == 1
    assert [value for key, value in samples.items() if key[0] == "multidraft_up"] == [1] * 4


@pytest.mark.slow
def test_the_mcp_client_can_ask_but_not_approve(world):
    from mcp import Client, StdioServerParameters

    writes_when_told_to_act(world)

    async def session():
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "multidraft", "mcp"], env=dict(os.environ)
        )
        async with Client(command) as client:
            assert [each.name for each in (await client.list_tools()).tools] == [
                "ask",
                "explain",
                "status",
            ]
            asked = (await client.call_tool("ask", {"text": "q"})).structured_content
            explained = (
                await client.call_tool("explain", {"request": asked["request"]})
            ).structured_content
            assert (asked["answer"], explained["drafts"][0]["answer"]) == (4, 4)
            assert len((await client.call_tool("status")).structured_content["components"]) == 3
            assert (await client.call_tool("ask", {"text": "act"})).structured_content[
                "state"
            ] == "waiting"
            refused = await client.call_tool("explain", {"request": "none"})
            assert refused.is_error and "there is no request" in refused.content[0].text

    asyncio.run(session())
    assert (lines(world), until(lambda: not world.processes())) == ([], True)


def test_a_taken_port_and_the_token_is_kept_from_tools(world):
    world.topology(tool(name="env", command=["env"], effect="read"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on port" in world.error("serve", "--port", taken.getsockname()[1])
    world.write("plan.json", '{"steps": [{"id": "a", "tool": "env"}]}')
    done = world.run("run", "plan.json", env=os.environ | {"MULTIDRAFT_TOKEN": "hush"})
    assert "PATH=" in done.stdout and "hush" not in done.stdout
