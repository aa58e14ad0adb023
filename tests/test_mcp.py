"""`multidraft mcp`, through the official client."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.plans import appending, lines, tool, write
from tests.world import drafter, until

ACTS_WHEN_TOLD = """
def acts(percept, context):
    return plan(percept, context) if percept.text == "act" else 4
"""


async def ask_explain_and_act(client):
    async def call(name, **arguments):
        return (await client.call_tool(name, arguments)).structured_content

    offered = await client.list_tools()
    assert [tool.name for tool in offered.tools] == ["ask", "explain", "status"]

    asked = await call("ask", text="q")
    assert asked["answer"] == 4
    assert asked["accepted"] is False  # one voice confirms nothing
    explained = await call("explain", request=asked["request"])
    assert explained["drafts"][0]["answer"] == 4
    status = await call("status")
    assert len(status["components"]) == 3

    refused = await client.call_tool("explain", {"request": "none"})
    assert refused.is_error
    assert "there is no request" in refused.content[0].text

    acted = await call("ask", text="act")
    assert acted["state"] == "waiting"


@pytest.mark.slow
def test_a_slow_ask_reports_its_progress(world):
    from mcp import Client, StdioServerParameters

    heard = []

    async def hear(progress, total, message):
        heard.append(progress)
        if len(heard) == 2:
            assert message.endswith("is running, with 0 drafts so far.")
            world.let_go()

    async def session():
        arguments = ["-m", "multidraft", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            return await client.call_tool("ask", {"text": "q"}, progress_callback=hear)

    world.topology(drafter("mine:gated"))
    assert asyncio.run(session()).structured_content["answer"] == 4
    assert heard[:2] == [1, 2]


@pytest.mark.slow
def test_an_mcp_client_can_ask_but_not_approve(world):
    from mcp import Client, StdioServerParameters  # slow to import, and the test is seldom run

    async def session():
        arguments = ["-m", "multidraft", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            await ask_explain_and_act(client)

    world.mine(ACTS_WHEN_TOLD)
    write(world, appending("a"))
    world.topology(drafter("mine:acts"), tool("mine:append", policy="allow"))
    asyncio.run(session())
    assert lines(world) == []
    until(lambda: not world.processes())


@pytest.mark.slow
@pytest.mark.parametrize("pings", [1, 300], ids=["idle", "busy"])
def test_sigterm_ends_the_server_at_once_although_its_input_is_open(world, pings):
    world.topology(tool("calculator"))
    server = world.start("multidraft", "mcp", stdin=subprocess.PIPE)
    for number in range(pings):
        print(json.dumps({"jsonrpc": "2.0", "id": number, "method": "ping"}), file=server.stdin)
    server.stdin.flush()
    assert json.loads(server.stdout.readline())["result"] == {}
    server.terminate()
    assert server.wait(timeout=10) == -signal.SIGTERM
    until(lambda: not world.processes())
