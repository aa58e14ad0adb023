"""The gateway's guards, limits and binding, in process. Nothing drafts, so requests stay queued."""

import re

import pytest
from openapi_spec_validator import validate

from multidraft import InputError
from multidraft.base import tokens
from multidraft.gateway import waiters
from multidraft.gateway.app import PUBLIC_ROUTES
from multidraft.gateway.logins import Logins
from multidraft.gateway.pages import ROUTES as PAGE_ROUTES
from multidraft.gateway.pages import UPLOAD
from tests.command_line import run
from tests.serving import bearer, gateway_in_process
from tests.world import drafter

DATA_ROUTES = (*PUBLIC_ROUTES, *PAGE_ROUTES)
NO_TOKEN = {"Authorization": ""}
SETTINGS = """
[[gateway]]
hosts = ["proxy.example"]
open_requests = 3

[limits]
input_bytes = 100
"""


@pytest.fixture
def http(world):
    world.topology(drafter("mine:say"), SETTINGS)
    with gateway_in_process(world) as client:
        yield client


def submit(http, text, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return http.post("/api/requests", json={"text": text}, headers=headers)


def message_of(response):
    return response.json()["error"]["message"]


def listed_texts(page):
    return [summary["text"] for summary in page["requests"]]


def calls_of(routes, request):
    """A method and a path for each route."""
    for route in routes:
        (method,) = route.http_methods
        (path,) = route.paths
        path = path.replace("{id:str}", request).replace("{name:path}", "job")
        path = path.replace("{id:path}", "a")
        yield method, re.sub(r"\{\w+:int\}", "1", path)


def test_every_route_with_data_needs_a_token_in_the_header(world, http):
    request = submit(http, "q").json()["request"]
    in_the_query = {"token": tokens.FULL.value(world.home)}
    for method, path in calls_of([*DATA_ROUTES, UPLOAD], request):
        response = http.request(method, path, params=in_the_query, headers=NO_TOKEN)
        assert response.status_code == 401, path


def test_the_read_only_token_reads_everything_and_changes_nothing(world, http):
    request = http.post("/api/requests", json={"text": "q", "id": "a"}).json()["request"]
    http.post(f"/api/requests/{request}/cancel")  # so that its event stream ends
    read_only = bearer(tokens.READ_ONLY.value(world.home))
    for method, path in calls_of([*DATA_ROUTES, UPLOAD], request):
        is_allowed = http.request(method, path, headers=read_only).status_code != 403
        assert is_allowed == (method == "GET"), path
    for method, path in calls_of(PUBLIC_ROUTES, request):
        status = http.request(method, path, headers=read_only).status_code
        assert status == (200 if method == "GET" else 403), path


def test_a_reviewer_may_upload_and_review_but_not_ask_approve_or_cancel(world, http):
    reviewer = bearer(run("user", "add", "clerk", "--role", "reviewer").stdout.strip())
    refused = [
        path
        for method, path in calls_of([*DATA_ROUTES, UPLOAD], "ID")
        if http.request(method, path, headers=reviewer).status_code == 403
    ]
    assert refused == [
        "/api/requests",
        "/api/requests/ID/cancel",
        "/api/questions/ID",
        "/api/files",
        "/api/batches",
        "/v1/chat/completions",
        "/v1/responses",
        "/pages/questions/ID",
    ]


def test_a_misspelt_key_in_the_query_is_refused(http):
    assert 'Did you mean "search"?' in message_of(http.get("/api/requests?serch=x"))
    assert message_of(http.get("/api/requests?state=dne")).startswith("the query: state cannot be")


def test_a_generated_token_is_kept_for_its_owner_alone(world):
    token = tokens.FULL.value(world.home)
    assert tokens.FULL.value(world.home) == token
    assert (world.home.path / "token").stat().st_mode & 0o077 == 0


def test_a_token_that_no_header_can_hold_is_refused(world, monkeypatch):
    monkeypatch.setenv("MULTIDRAFT_TOKEN", "two words")
    with pytest.raises(InputError, match="MULTIDRAFT_TOKEN cannot be sent in a header"):
        Logins(world.home, None)


def test_the_two_tokens_must_differ(world, monkeypatch):
    monkeypatch.setenv("MULTIDRAFT_TOKEN", "same")
    monkeypatch.setenv("MULTIDRAFT_READ_TOKEN", "same")
    with pytest.raises(InputError, match="are the same"):
        Logins(world.home, None)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "rebound.example@localhost"}, 403),
        ({"Host": "[::1"}, 400),
        ({"Host": "proxy.example"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "https://proxy.example"}, 200),
    ],
)
def test_only_its_own_hosts_and_origins_are_served(http, headers, status):
    assert http.get("/", headers=headers).status_code == status
    assert http.get("/api/status", headers=headers).status_code == status


def test_the_console_may_load_nothing_from_elsewhere(http):
    page = http.get("/", headers=NO_TOKEN)
    assert "default-src 'self'" in page.headers["content-security-policy"]


def test_no_file_outside_the_console_is_served(http):
    assert http.get("/console/%2e%2e/app.py").status_code == 404


def test_anyone_gets_a_valid_openapi_document(http):
    validate(http.get("/openapi.json", headers=NO_TOKEN).json())


def test_a_caller_cannot_give_a_path_or_code(http):
    for key in ("file", "plan", "tool", "check", "topology"):
        response = http.post("/api/requests", json={"text": "q", key: "x"})
        assert message_of(response).startswith(f'the body has the unknown key "{key}".')


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param(b"{", "the body is not JSON", id="cut off"),
        pytest.param(b"[" * 100_000, "the body is not JSON", id="nested without end"),
        pytest.param(b"[]", "the body must be keys with values, not a list", id="a list"),
        pytest.param(b'{"text": 1}', "the body: text must be text", id="a number"),
        pytest.param(b'{"text": ""}', "the input is empty", id="empty"),
        pytest.param(b'{"text": "\\ud800"}', "the body is not JSON", id="a lone surrogate"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(http, body, cause):
    response = http.post("/api/requests", content=body)
    assert response.status_code == 400
    assert cause in message_of(response)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/requests", '{"text": "q", "min_confidence": NaN}'),
        ("/api/requests", '{"text": "q", "min_confidence": 1e999}'),
        ("/api/requests?wait=nan", '{"text": "q"}'),
        ("/api/requests/any/feedback", '{"answer": [NaN]}'),
        ("/api/questions/any", '{"value": NaN}'),
        ("/v1/chat/completions", '{"model": "job", "messages": [], "temperature": NaN}'),
    ],
)
def test_nan_is_refused_over_http(world, http, path, body):
    response = http.post(path, content=body)
    assert response.status_code == 400
    assert re.search("with no NaN in it|the query: wait", message_of(response))
    assert world.rows("input") == []


def test_an_input_over_the_limit_is_too_large(http):
    assert submit(http, "x" * 100).status_code == 201
    assert submit(http, "x" * 101).status_code == 413


def test_a_body_over_the_limit_is_too_large_with_or_without_its_length(http):
    padding = b" " * 150_000
    assert http.post("/api/requests", content=padding).status_code == 413
    assert http.post("/api/requests", content=iter([padding])).status_code == 413


def test_a_request_beyond_the_open_ones_is_told_to_come_back(http):
    responses = [submit(http, text) for text in "abcd"]
    assert [response.status_code for response in responses] == [201, 201, 201, 429]
    assert responses[-1].headers["retry-after"] == "1"


def test_a_caller_beyond_the_waiting_ones_leaves_no_request_behind(world, http, monkeypatch):
    monkeypatch.setattr(waiters, "MOST_WAITERS", 0)
    assert http.post("/api/requests?wait=1", json={"text": "q"}).status_code == 429
    assert world.rows("input") == []


def test_the_same_idempotency_key_gives_the_same_request(http):
    first = submit(http, "a", key="k")
    again = submit(http, "a", key="k")
    assert first.status_code == 201
    assert again.status_code == 200
    assert again.headers["location"] == f"/api/requests/{first.json()['request']}"


def test_an_idempotency_key_cannot_serve_another_body(http):
    submit(http, "a", key="k")
    assert submit(http, "b", key="k").status_code == 409


def test_requests_are_listed_newest_first_a_page_at_a_time(http):
    submit(http, "older")
    submit(http, "newer")
    first = http.get("/api/requests", params={"limit": 1}).json()
    second = http.get("/api/requests", params={"limit": 1, "before": first["before"]}).json()
    assert listed_texts(first) == ["newer"]
    assert listed_texts(second) == ["older"]
    assert second["before"] is None


def test_the_topology_page_joins_each_drafter_to_its_sources_and_to_action(http):
    page = http.get("/pages/topology").json()
    assert page["roles"] == {"perception_1": "verbatim", "reason_plan_1": "mine:say"}
    assert page["edges"] == [["perception_1", "reason_plan_1"], ["reason_plan_1", "action_1"]]


def test_a_cancel_stops_a_request(http):
    location = submit(http, "q").headers["location"]
    assert http.post(f"{location}/cancel").json()["state"] == "cancelled"


def test_an_unknown_request_or_question_is_not_found(http):
    assert http.get("/api/requests/none").status_code == 404
    assert http.get("/api/requests/none/events").status_code == 404
    assert http.post("/api/questions/none", json={"value": "yes"}).status_code == 404


@pytest.mark.parametrize("body", [{}, {"right": True, "wrong": True}, {"answer": 1, "pick": "x"}])
def test_feedback_says_just_one_thing(http, body):
    response = http.post("/api/requests/any/feedback", json=body)
    assert message_of(response) == "give one of answer, right, wrong and pick."


def test_feedback_on_an_undecided_request_is_refused(http):
    location = submit(http, "q").headers["location"]
    response = http.post(f"{location}/feedback", json={"right": True})
    assert response.status_code == 400
    assert "is queued" in message_of(response)


@pytest.mark.parametrize(
    ("host", "status"),
    [("192.0.2.7:8750", 200), ("host.docker.internal:8750", 200), ("rebound.example", 403)],
)
def test_beyond_loopback_any_address_is_served_but_no_foreign_name(world, host, status):
    world.topology(drafter("mine:say"), '[[gateway]]\nlisten = "0.0.0.0"')
    with gateway_in_process(world) as http:  # which opens no socket
        assert http.get("/v1/models", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(("host", "status"), [("127.0.0.2:8750", 200), ("192.0.2.7:8750", 403)])
def test_another_loopback_address_serves_only_loopback(world, host, status):
    world.topology(drafter("mine:say"), '[[gateway]]\nlisten = "127.0.0.2"')
    with gateway_in_process(world) as http:
        assert http.get("/v1/models", headers={"Host": host}).status_code == status
