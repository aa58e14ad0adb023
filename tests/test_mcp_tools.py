"""MCP servers as tools, with real servers: their settings, their silences and their deaths."""

import sys
from contextlib import closing

import pytest

from multidraft import Error, InputError
from tests.plans import step, tool, write
from tests.tool_calls import failure, loss, problem, returned, toolbox_of
from tests.world import until

SERVER = """
import os, sys, time
from mcp.server import MCPServer
server = MCPServer("test")

@server.tool(annotations={"readOnlyHint": True})
def add(a: int, b: int) -> int:
    return a + b

@server.tool()
def refuse() -> str:
    raise ValueError("no")

@server.tool()
def die() -> str:
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(9)

@server.tool()
def hang() -> str:
    time.sleep(100)

@server.tool(structured_output=False)
def content(kind: str):
    from mcp import types
    note = types.TextResourceContents(uri="file:///note.txt", text="the code is 7")
    return {
        "resource": types.EmbeddedResource(type="resource", resource=note),
        "link": types.ResourceLink(type="resource_link", uri="file:///a.pdf", name="a"),
        "empty": types.TextContent(type="text", text=""),
    }[kind]

server.run()
"""


@pytest.fixture(scope="module")
def toolbox(module_world):
    module_world.write("server.py", SERVER)
    server = tool(name="s", mcp=[sys.executable, "server.py"])
    with closing(toolbox_of(module_world, server, tool(name="s.hang", timeout=0.5))) as made:
        yield made


def test_a_servers_tool_writes_whatever_it_claims(toolbox):
    settings = toolbox.get("s.add").settings
    assert (settings.effect, settings.policy) == ("write", "ask")


def test_a_call_is_checked_against_the_servers_schema(toolbox):
    assert problem(toolbox, "s.add", a=1) == "s.add is blocked: $.b required"


@pytest.mark.parametrize(
    ("kind", "result"),
    [
        ("resource", "the code is 7"),
        ("link", {"type": "resource_link", "uri": "file:///a.pdf", "name": "a"}),
        ("empty", ""),
    ],
)
def test_a_result_is_its_content_whatever_kind_of_block_has_it(toolbox, kind, result):
    assert returned(toolbox, "s.content", kind=kind) == result


def test_a_misspelled_tool_is_named_with_its_fix(toolbox):
    with pytest.raises(InputError, match=r'Did you mean "s\.add"'):
        toolbox.get("s.ad")


def test_a_tools_error_is_a_failure(toolbox):
    assert "refuse" in failure(toolbox, "s.refuse")


def test_a_server_that_dies_in_a_call_gives_no_result(toolbox):
    error = loss(toolbox, "s.die")
    assert error.startswith('the MCP server "s" exited with code 9')
    assert error.endswith("out of cheese)")


@pytest.mark.slow
def test_a_silent_server_is_ended_and_started_anew(module_world, toolbox):
    assert loss(toolbox, "s.hang").startswith('the MCP server "s" was silent for 0.5 s')
    until(lambda: not module_world.processes(), 5)
    assert returned(toolbox, "s.add", a=2, b=3) == 5


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo no licence >&2; exit 3", "exited with code 3 (stderr: no licence)"),
        ("echo starting >&2; sleep 99", "was silent for 1 s (stderr: starting)"),
    ],
)
def test_a_server_that_does_not_start_says_why(world, script, message):
    toolbox = toolbox_of(world, tool(name="s", mcp=["sh", "-c", script], timeout=1))
    with pytest.raises(Error) as raised:
        toolbox.get("s.add")
    assert str(raised.value) == f'the MCP server "s" {message}. Check the server\'s command.'
    until(lambda: not world.processes(), 5)


@pytest.mark.slow
def test_the_real_time_server_serves_a_plan_under_each_tools_own_policy(world):
    server = tool(name="time", mcp=[sys.executable, "-m", "mcp_server_time"], effect="read")
    with closing(
        toolbox_of(world, server, tool(name="time.get_current_time", policy="deny"))
    ) as box:
        policies = {tool.name: tool.settings.policy for tool in box.every()}
    assert policies == {
        "calculator": "allow",
        "time.get_current_time": "deny",
        "time.convert_time": "allow",
    }
    args = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    write(world, step("a", "time.convert_time", args), answer="${a.time_difference}")
    assert world.json("run", "plan.json")["answer"] == "+9.0h"
    assert world.processes() == []
