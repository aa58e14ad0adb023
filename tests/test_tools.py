"""Each kind of tool, called for real: its arguments, its confinement, its time and its output."""

import json
import os
import sys
from contextlib import closing

import pytest

from multidraft import InputError
from multidraft.tools.executor import observe
from multidraft.tools.invocation import Invocation
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import load
from tests.plans import tool
from tests.world import until

FILES = "".join(tool(f"file_{name}") for name in ("read", "list", "search", "write"))
ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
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
def die(line: str) -> str:
    open("out.txt", "a").write(line + "\\n")
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(9)

@server.tool()
def hang() -> str:
    time.sleep(100)

server.run()
"""


@pytest.fixture
def box(world):
    made = []

    def make(*parts):
        made.append(Toolbox(load(world.topology(*parts)), world.home.create()))
        return made[-1]

    yield make
    for each in made:
        each.close()


def call(box, name, /, **args):
    """What the tool returns, or the text of why it did not."""
    found = box.get(name)
    if problem := found.problem(args, box.workspace):
        return problem
    invocation = Invocation(args, box.workspace, found.settings.timeout, 1000, "key-1")
    ended = observe(found.ready()[0], invocation)
    return (
        f"{'unknown' if ended.unknown else 'error'}: {ended.error}" if ended.error else ended.result
    )


def test_the_file_tools(world, box):
    tools = box(FILES)
    assert call(tools, "file_write", path="d/é.txt", content="one\nTwo\n") == {
        "path": "d/é.txt",
        "bytes": 8,
    }
    assert call(tools, "file_read", path="d/é.txt") == "one\nTwo\n"
    assert call(tools, "file_read", path="d/é.txt", start=2, lines=1) == "Two\n"
    assert call(tools, "file_list", path="d") == {"files": ["d/é.txt"], "folders": [], "bytes": [8]}
    assert call(tools, "file_list")["folders"] in (["d"], ["__pycache__", "d"])
    assert call(tools, "file_search", text="two", path="d") == [
        {"path": "d/é.txt", "line": 2, "text": "Two"}
    ]
    world.write("big.txt", "x" * 1001)
    os.mkfifo("pipe")
    assert "over 1,000 bytes" in call(tools, "file_read", path="big.txt")
    assert call(tools, "file_read", path="pipe") == "error: pipe is not a file"
    assert "No such file or directory: 'none'" in call(tools, "file_read", path="none")


def test_paths_stay_in_the_workspace_and_out_of_the_home(world, box):
    secret = world.write("secret.txt", "the secret")
    world.write("work/inside.txt", "fine")
    os.symlink(secret, "work/link")
    os.symlink(world.path, "work/up")
    os.symlink(world.path / "new.txt", "work/dangling")
    tools = box('workspace = "work"', FILES)
    for path in ("../secret.txt", str(secret), "link", "up/secret.txt", "dangling", "a/../../x"):
        refusal = f'is blocked: $.path: "{path}" leads out of the workspace'
        assert call(tools, "file_read", path=path) == f"file_read {refusal}"
        assert call(tools, "file_write", path=path, content="") == f"file_write {refusal}"
    assert call(tools, "file_search", text="secret") == []
    assert call(tools, "file_list", recursive=True)["files"] == ["inside.txt"]
    os.symlink(world.home.path, "alias")
    tools = box(FILES, '[operator]\nnotify = ["sh", "bin/tell.sh"]')
    for path in (".multidraft/log.db", "alias/run", ".MULTIDRAFT/x"):
        assert "leads into the home" in call(tools, "file_read", path=path)
    for path in ("multidraft.toml", "mine.py", "json.py", "mine/__init__.py", "bin/tell.sh"):
        assert "could change the topology" in call(tools, "file_write", path=path, content="")


def test_a_link_that_appears_after_the_gate_is_caught_by_the_tool(world, box):
    world.write("work/.keep", "")
    tools = box('workspace = "work"', FILES)
    os.symlink(world.write("secret.txt", "the secret"), "work/late")
    ended = observe(
        tools.get("file_read").ready()[0], Invocation({"path": "late"}, tools.workspace, 9, 99)
    )
    assert "leads out of the workspace" in ended.error


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        ({}, "$.path required"),
        ({"path": 3}, "$.path: 3 is not of type 'string'"),
        ({"path": "a", "start": 0}, "$.start: 0 is less than the minimum of 1"),
        ({"path": "a", "mode": "w"}, "$.mode is no argument; it takes path, start, lines"),
    ],
)
def test_a_bad_call_is_blocked_with_its_path(box, args, problem):
    assert call(box(FILES), "file_read", **args) == f"file_read is blocked: {problem}"


def test_a_commands_arguments_stay_text(world, box):
    command = [*ECHO, "{one}", "n={n}", "{{x}}", "{idempotency_key}", "--", "{many}"]
    tools = box(
        tool(name="echo", command=command, output="json"),
        'args = { n = { type = "integer", default = 1 }, many = { type = "array" } }',
    )
    sly = "a b; touch hacked $(touch hacked) `touch hacked` {n} '\"\n*"
    given = [sly, "n=1", "{x}", "key-1", "--", "-r", "2"]
    assert call(tools, "echo", one=sly, many=["-r", 2]) == given
    assert not (world.path / "hacked").exists()
    assert "could pass for an option" in call(tools, "echo", one="--help", many=[])
    assert "NUL" in call(tools, "echo", one="a\0", many=[])


def test_a_commands_input_failure_and_endless_output(box):
    tools = box(
        tool(name="cat", command=["cat"], stdin="{text}"),
        tool(name="fail", command=["sh", "-c", "echo bad >&2; exit 3"]),
        tool(name="much", command=["head", "-c", "5000000", "/dev/zero"]),
        tool(name="endless", command=["yes"], timeout=0.3),
    )
    assert call(tools, "cat", text="-n hello") == "-n hello"
    assert call(tools, "fail") == "error: it exited with 3: bad"
    assert call(tools, "much") == "\0" * 1000 + "\n[cut: 4,999,000 more bytes]"
    assert call(tools, "endless") == "unknown: it did not finish within its timeout of 0.3 s"


def test_a_time_out_ends_the_whole_process_group(world, box):
    world.mine("def nest():\n    subprocess.run(['sh', '-c', 'sleep 99 & touch began; wait'])")
    tools = box(tool("mine:nest", timeout=3))
    assert call(tools, "nest") == "unknown: it did not finish within its timeout of 3 s"
    assert (world.path / "began").exists()
    until(lambda: not world.processes(), 5)


def test_a_functions_schema_options_and_results(world, box):
    world.mine("""
        from typing import Literal
        def f(p: pathlib.Path, n: int = 2, mode: Literal["a", "b"] = "a", *, idempotency_key, tag):
            "Does a thing.\\n\\nAnd more."
            print("noise")
            return {"p": p, "n": n, "key": idempotency_key, "tag": tag}
        def raises(): raise ValueError("boom")
        def dies(): os._exit(4)
        def huge(): return ["x" * 2000]
        async def later(): return 5
    """)
    names = ("raises", "dies", "huge", "later")
    tools = box(tool("mine:f", tag="t"), *(tool(f"mine:{name}") for name in names))
    assert (tools.get("f").description, tools.get("f").schema["properties"]) == (
        "Does a thing.",
        {
            "p": {"type": "string", "format": "path"},
            "n": {"type": "integer", "default": 2},
            "mode": {"enum": ["a", "b"], "default": "a"},
        },
    )
    assert call(tools, "f", p="a/../b") == {"p": "b", "n": 2, "key": "key-1", "tag": "t"}
    assert "$.tag is no argument" in call(tools, "f", p="b", tag="mine")
    assert "leads out of the workspace" in call(tools, "f", p="/etc")
    assert call(tools, "raises") == "error: ValueError: boom"
    assert call(tools, "dies") == "unknown: its process exited with 4"
    assert call(tools, "huge").endswith("xx\n[cut: 1,004 more bytes]")
    assert call(tools, "later") == 5


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (tool("file_raed"), 'Did you mean "file_read"?'),
        (tool("mine:append", polcy="deny"), 'Did you mean "policy"?'),
        (tool(name="x", command=["true"], polcy="deny"), 'Did you mean "policy"?'),
        (tool("file_write", effect="read"), "writes"),
        (tool("mine:append", command=["true"]), "both use and command"),
        (tool(name="x", command=["no-such-program"]), "there is no program"),
        (tool(name="x", command=["{program}"]), "its program is a placeholder"),
        (tool(name="x", command=["sh", "-ec", "rm {path}"]), "would run as code"),
        (tool("mine:pretend", read_back="mine:give"), 'read_back needs "value"'),
        (tool("mine:append", min_outcome="agred"), "Use one of: agreed, disputed"),
        (tool(name="x", command="ls -l"), 'such as ["ls", "-l"]'),
        (tool("mine:append") * 2, "two [[tool]] tables"),
        ('workspace = "none"\n' + FILES, "is not a folder"),
    ],
)
def test_a_wrong_tool_table_is_refused(box, table, message):
    with pytest.raises(InputError) as raised:
        box(table)
    assert message in str(raised.value)


@pytest.mark.slow
def test_the_real_time_server(world):
    server = tool(name="time", mcp=[sys.executable, "-m", "mcp_server_time"], effect="read")
    world.topology(server, tool(name="time.get_current_time", policy="deny"))
    args = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    converting = {"id": "a", "tool": "time.convert_time", "args": args}
    world.write("plan.json", json.dumps({"steps": [converting], "answer": "${a.time_difference}"}))
    assert world.json("run", "plan.json")["answer"] == "+9.0h"
    assert world.processes() == []
    with closing(Toolbox(load(world.path / "multidraft.toml"), world.home)) as tools:
        assert {each.name: each.settings.policy for each in tools.every()} == {
            "calculator": "allow",
            "time.get_current_time": "deny",
            "time.convert_time": "allow",
        }
        assert "$.time required" in call(tools, "time.convert_time", source_timezone="UTC")
        assert "Invalid timezone" in call(
            tools, "time.convert_time", **args | {"target_timezone": "X"}
        )
        with pytest.raises(InputError, match=r'Did you mean "time\.convert_time"'):
            tools.get("time.convert")


@pytest.mark.slow
def test_a_servers_tool_writes_whatever_it_claims_and_the_server_comes_back(world, box):
    world.write("server.py", SERVER)
    tools = box(tool(name="s", mcp=[sys.executable, "server.py"]), tool(name="s.hang", timeout=0.5))
    assert (tools.get("s.add").settings.effect, tools.get("s.add").settings.policy) == (
        "write",
        "ask",
    )
    assert call(tools, "s.refuse").startswith("error: ")
    assert call(tools, "s.hang").startswith('unknown: the MCP server "s" was silent for 0.5 s')
    until(lambda: not world.processes(), 5)
    assert call(tools, "s.add", a=2, b=3) == 5


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo no licence >&2; exit 3", "exited with code 3 (stderr: no licence)"),
        ("echo starting >&2; sleep 99", "was silent for 1 s (stderr: starting)"),
    ],
)
def test_case_19_a_server_that_exits_or_is_silent_at_the_start(world, script, message):
    world.topology(tool(name="s", mcp=["sh", "-c", script], timeout=1))
    world.write("plan.json", '{"steps": [{"id": "a", "tool": "s.add"}]}')
    assert f'the MCP server "s" {message}' in world.error("run", "plan.json", code=1)
    until(lambda: not world.processes(), 5)


def test_case_19_a_server_that_dies_in_a_write_leaves_it_unknown(world):
    world.write("server.py", SERVER)
    world.topology(tool(name="s", mcp=[sys.executable, "server.py"], policy="allow"))
    world.write("plan.json", '{"steps": [{"id": "a", "tool": "s.die", "args": {"line": "x"}}]}')
    result = world.json("run", "plan.json", code=3)
    (question,) = result["questions"]
    assert (question["kind"], result["plan"]["steps"][0]["state"]) == ("unknown", "unknown")
    assert "exited with code 9 (stderr: out of cheese)" in question["message"]
    assert (world.path / "out.txt").read_text() == "x\n"
