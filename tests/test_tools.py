"""Commands and functions as tools: their tables, their arguments, their time and their output."""

import os

import pytest

from multidraft import InputError
from tests.plans import tool
from tests.tool_calls import failure, loss, observed, problem, returned, toolbox_of
from tests.world import until

PRINT_WORDS = ["printf", "%s|"]
FUNCTIONS = """
from typing import Literal

def typed(p: pathlib.Path, n: int = 2, mode: Literal["a", "b"] = "a", *, idempotency_key, tag: str):
    "Does a thing.\\n\\nAnd more."
    print("noise")
    return {"p": p, "n": n, "key": idempotency_key, "tag": tag}

def raises(): raise ValueError("boom")
def dies(): os._exit(4)
def huge(): return ["x" * 2000]
async def later(): return 5

@multidraft.declare(effect="read", trusted=True, stays_in_workspace=True, pure=True)
def own_pid(): return os.getpid()

def size(path: pathlib.Path, workspace: multidraft.Workspace):
    with workspace.open(path) as file:
        return len(file.read())
"""


@pytest.fixture
def function(world):
    """Makes a toolbox with one of FUNCTIONS."""
    world.mine(FUNCTIONS)
    return lambda name, **keys: toolbox_of(world, tool(f"mine:{name}", **keys))


@pytest.fixture
def command(world):
    """Makes a toolbox whose tool "c" runs these words. `args` is TOML."""

    def make(*words, args="{}", **keys):
        return toolbox_of(world, tool(name="c", command=words, **keys), f"args = {args}")

    return make


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({}, "$.path required"),
        ({"path": 3}, "$.path: 3 is not of type 'string'"),
        ({"path": "a", "start": 0}, "$.start: 0 is less than the minimum of 1"),
        ({"path": "a", "mode": "w"}, "$.mode is no argument; it takes path, start, lines"),
        ({"path": "../a"}, '$.path: "../a" leads out of the workspace'),
    ],
)
def test_a_bad_call_is_blocked_with_its_place(world, args, expected):
    toolbox = toolbox_of(world, tool("file_read"))
    assert problem(toolbox, "file_read", **args) == f"file_read is blocked: {expected}"


def test_a_script_that_the_topology_names_cannot_be_written(world):
    toolbox = toolbox_of(world, tool("file_write"), '[operator]\nnotify = ["sh", "bin/tell.sh"]')
    refusal = problem(toolbox, "file_write", path="bin/tell.sh", content="")
    assert "could change the topology" in refusal


def test_a_commands_arguments_stay_text(world, command):
    text = "a b; touch made $(touch made) `touch made` {n} '\"\n*"
    assert returned(command(*PRINT_WORDS, "{text}"), "c", text=text) == f"{text}|"
    assert not (world.path / "made").exists()


def test_a_command_gets_defaults_braces_the_key_and_a_list_as_several_words(command):
    args = '{ n = { type = "integer", default = 1 }, many = { type = "array" } }'
    words = ["n={n}", "{{x}}", "{idempotency_key}", "--", "{many}"]
    toolbox = command(*PRINT_WORDS, *words, args=args)
    assert returned(toolbox, "c", many=["-r", 2]) == "n=1|{x}|key-1|--|-r|2|"


@pytest.mark.parametrize(("text", "why"), [("--help", "could pass for an option"), ("a\0", "NUL")])
def test_a_value_that_a_program_would_misread_is_blocked(command, text, why):
    assert why in problem(command(*PRINT_WORDS, "{text}"), "c", text=text)


@pytest.mark.parametrize("args", [{"file": "loop/../link/x"}, {}], ids=["given", "default"])
def test_a_commands_path_through_a_link_to_itself_is_blocked(world, command, args):
    (world.path / "loop").symlink_to("loop")
    toolbox = command("cat", "{file}", args='{ file = { format = "path", default = "loop/../x" } }')
    assert "cannot be followed" in problem(toolbox, "c", **args)


def test_a_command_reads_standard_input_and_its_json_is_parsed(command):
    toolbox = command("cat", stdin="{text}", output="json")
    assert returned(toolbox, "c", text="-1") == -1


def test_a_command_fails_with_its_exit_code_and_last_words(command):
    assert failure(command("sh", "-c", "echo bad >&2; exit 3"), "c") == "it exited with 3: bad"


def test_a_commands_long_output_is_cut(command):
    toolbox = command("head", "-c", "5000000", "/dev/zero")
    assert returned(toolbox, "c") == "\0" * 1000 + "\n[cut: 4,999,000 more bytes]"


def test_endless_output_does_not_put_off_the_time_out(command):
    assert loss(command("yes", timeout=0.1), "c") == "it did not finish within its timeout of 0.1 s"


def test_a_time_out_ends_the_whole_process_group(world, command):
    toolbox = command("sh", "-c", "sleep 99 & touch began; wait", timeout=1)
    assert loss(toolbox, "c") == "it did not finish within its timeout of 1 s"
    assert (world.path / "began").exists()
    until(lambda: not world.processes(), 5)


def test_a_functions_schema_and_description_come_from_its_signature(function):
    typed = function("typed", tag="t").get("typed")
    assert typed.description == "Does a thing."
    assert typed.schema["properties"] == {
        "p": {"type": "string", "format": "path"},
        "n": {"type": "integer", "default": 2},
        "mode": {"enum": ["a", "b"], "default": "a"},
    }


def test_a_function_gets_its_options_its_key_and_real_paths(function):
    result = returned(function("typed", tag="t"), "typed", p="a/../b")
    assert result == {"p": "b", "n": 2, "key": "key-1", "tag": "t"}


def test_no_call_can_set_an_option(function):
    assert "$.tag is no argument" in problem(function("typed", tag="t"), "typed", p="b", tag="x")


def test_an_option_of_the_wrong_type_is_refused(function):
    with pytest.raises(InputError, match='tool "typed": option "tag" must be text, not a whole'):
        function("typed", tag=3)


def test_a_functions_own_process_refuses_a_path_that_leads_out(function):
    assert failure(function("size"), "size", path="../x") == '"../x" leads out of the workspace'


def test_a_function_may_ask_for_the_workspace_that_the_file_tools_use(world, function):
    world.write("a.txt", "four")
    assert returned(function("size"), "size", path="a.txt") == 4


def test_a_functions_exception_is_a_failure(function):
    assert failure(function("raises"), "raises") == "ValueError: boom"


def test_a_function_that_dies_gives_no_result(function):
    assert loss(function("dies"), "dies") == "its process exited with 4"


def test_a_functions_long_result_is_cut(function):
    assert returned(function("huge"), "huge").endswith("xx\n[cut: 1,004 more bytes]")


def test_a_function_may_be_async(function):
    assert returned(function("later"), "later") == 5


def test_a_function_declares_its_defaults_and_its_table_outranks_them(function):
    settings = function("own_pid", trusted=False).settings("own_pid")
    assert (settings.effect, settings.policy) == ("read", "allow")
    assert (settings.simulate, settings.trusted) == ("copy", False)


def test_a_pure_function_needs_no_process(function):
    assert observed(function("own_pid"), "own_pid").result == os.getpid()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (tool("file_raed"), 'Did you mean "file_read"?'),
        (tool("mine:append", polcy="deny"), 'Did you mean "policy"?'),
        (tool(name="x", command=["true"], polcy="deny"), 'Did you mean "policy"?'),
        (tool("file_write", effect="read"), "writes"),
        (tool("mine:append", command=["true"]), "both use and command"),
        (tool("mine:append", stdin="x"), "goes only with command"),
        (tool(name="x", command=["no-such-program"]), "there is no program"),
        (tool(name="x", command=["{program}"]), "its program is a placeholder"),
        (tool(name="x", command=["sh", "-ec", "rm {path}"]), "would run as code"),
        (tool("mine:pretend", read_back="mine:give"), 'read_back needs "value"'),
        (tool("mine:append", min_outcome="agred"), 'cannot be "agred"'),
        (tool(name="x", command="ls -l"), "as a list"),
        (tool("mine:append") + tool("mine:append"), "two [[tool]] tables"),
        ('workspace = "none"\n' + tool("file_read"), "is not a folder"),
    ],
)
def test_a_wrong_tool_table_is_refused(world, table, message):
    with pytest.raises(InputError) as raised:
        toolbox_of(world, table)
    assert message in str(raised.value)
