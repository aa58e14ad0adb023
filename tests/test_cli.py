"""The command line with no topology running: wrong calls, init, doctor, and how it prints."""

import subprocess
import sys

import click
import pytest

from multidraft.cli import COMMANDS, cli, show
from tests.command_line import refusal, run
from tests.world import drafter


def fractional_flags():
    """Each command's name with each of its flags that takes a fraction."""
    for name in COMMANDS:
        for parameter in cli.get_command(None, name).params:
            if isinstance(parameter.type, click.types.FloatParamType):
                yield name, parameter.opts[-1]


def test_the_search_for_fractional_flags_finds_the_known_ones():
    known = {("review", "--spot-checks"), ("batch", "--min-confidence")}
    assert known <= set(fractional_flags())


@pytest.mark.parametrize("number", ["nan", "inf", "-inf", "1e999"])
def test_every_fractional_flag_refuses_what_is_not_finite(world, number):
    for command, flag in fractional_flags():
        done = run(command, f"{flag}={number}", code=2)
        assert f"Invalid value for '{flag}'" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "  "], "the input is empty"),
        (["ask", "x" * 101], "101 bytes, over the limit of 100. Split it"),
        (["ask", "caf\udce9"], "not valid Unicode"),
        (["ask", "--file", "nonesuch.txt"], "cannot read nonesuch.txt"),
        (["ask", "q", "-t", "nonesuch.toml"], "cannot read nonesuch.toml"),
        (["ask", "q", "--home", "mine.py/home"], "Choose a writable folder"),
        (["ask", "q", "--conversation", "c"], "Add the table [[short_term]]"),
        (["chat"], "Add the table [[short_term]]"),
        (["tell", "port", "80"], "Add the table [[representation]]"),
        (["forget"], "give one of ID, --fact and --conversation"),
        (["run", "plan.json", "--set", "name"], "--set takes NAME=VALUE"),
        (["explain", "abcd"], "there is no log"),
        (["status", "action_1"], "Nothing is running"),
        (["spawn", "--only", "acton_1"], 'Did you mean "action_1"'),
        (["prune", "--older-than", "30"], '"30" is no age'),
        (["migrate"], "MULTIDRAFT_STORE is not set"),
    ],
)
def test_a_wrong_call_gets_one_line_and_leaves_nothing_behind(world, arguments, message):
    world.topology(drafter("mine:say"), "[limits]\ninput_bytes = 100")
    assert message in refusal(*arguments)
    assert not world.home.path.exists()


def test_the_password_in_an_instances_ollama_host_is_not_shown(world):
    world.topology(drafter("direct", ollama_host="http://me:secret@127.0.0.1:1"))
    assert "secret" not in refusal("ask", "q")


def test_an_unknown_log_level_gets_one_line(world, monkeypatch):
    monkeypatch.setenv("MULTIDRAFT_LOG_LEVEL", "debgu")
    assert 'which is no level. Did you mean "debug"?' in world.error("status")


def imported_by(*arguments):
    """The modules that a command's process has loaded by its end."""
    script = "import sys, multidraft.cli\ntry: multidraft.cli.main()\nfinally: print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return set(printed.splitlines()[-1].split())


def test_status_imports_nothing_that_only_other_commands_need(world):
    imported = imported_by("status")
    assert "multidraft.app.processes" in imported
    slow = {"rich", "ollama", "httpx", "jsonschema", "multidraft.tools.toolbox"}
    assert imported & slow == set()


def test_the_list_of_commands_imports_none_of_them():
    imported = imported_by("--help")
    assert "multidraft.cli" in imported
    assert "multidraft.app" not in imported


def test_help_lists_every_command():
    listed = run("--help").stdout.partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in listed] == list(COMMANDS)


def test_init_writes_a_project_that_lints(world):
    done = run("init", "project")
    assert done.stderr.startswith("Wrote project/multidraft.toml and project/mine.py.\n")
    assert run("lint", "project/multidraft.toml").stderr == "ok: project/multidraft.toml\n"


def test_init_refuses_a_folder_that_has_a_topology(world):
    world.write("project/multidraft.toml", "mine")
    assert "already exists" in refusal("init", "project")
    assert (world.path / "project/multidraft.toml").read_text() == "mine"


def test_init_keeps_the_users_module(world):
    module = world.write("project/mine.py", "mine")
    assert run("init", "project").stderr.startswith("Wrote project/multidraft.toml.\n")
    assert module.read_text() == "mine"


def test_lint_goes_on_after_a_file_with_a_mistake(world):
    world.topology(drafter("driect"), name="bad.toml")
    world.topology(drafter("direct"), drafter("arithmetic"), name="good.toml")
    mistake, verdict = run("lint", "bad.toml", "good.toml", code=2).stderr.splitlines()
    assert 'unknown strategy "driect"' in mistake
    assert verdict == "ok: good.toml"


def test_doctor_names_the_model_that_would_be_used(world):
    world.topology(drafter("direct"))
    assert run("doctor").stdout.splitlines()[-1].startswith("ok      model tiny")


def test_doctor_warns_of_a_reader_of_documents_with_no_ocr(world, monkeypatch):
    world.topology('[[perception]]\nreader = "document"', drafter("direct"))
    assert "OCR" not in run("doctor").stdout
    monkeypatch.setattr("multidraft.documents.ocr.find_spec", lambda _name: None)
    assert 'without OCR. Install the extra "ocr"' in run("doctor").stdout


def test_doctor_names_a_missing_model_and_downloads_nothing(world, ollama):
    world.topology(drafter("direct"))
    assert 'problem Ollama has no model "nope"' in run("doctor", "--model", "nope", code=1).stdout
    assert ollama.pulls == []


def test_the_variable_replaces_the_default_model(world, monkeypatch):
    monkeypatch.setenv("MULTIDRAFT_MODEL", "nope")
    world.topology('model = "tiny"', drafter("direct"))
    assert 'no model "nope"' in run("doctor", code=1).stdout


def test_a_bad_ollama_host_is_named(world, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:port")
    world.topology(drafter("direct"))
    assert "which is no address" in run("doctor", code=1).stdout


def test_doctor_wants_no_server_for_a_topology_with_no_model(world, ollama):
    ollama.stop()
    world.topology(drafter("arithmetic"))
    assert "the topology names no model" in run("doctor").stdout


def test_doctor_names_an_instance_whose_own_ollama_is_down(world, ollama):
    ollama.stop()
    world.topology(drafter("direct", ollama_host=ollama.host))
    assert "problem reason_plan_1: Ollama does not answer" in run("doctor", code=1).stdout


def test_doctor_examines_the_job_though_the_home_is_unusable(world):
    world.topology(drafter("arithmetic"))
    lines = run("doctor", "--home", "mine.py/home", code=1).stdout.splitlines()
    assert "cannot be written" in lines[1]
    assert len(lines) > 2


def test_setup_prints_no_empty_lines_into_a_pipe(world, ollama):
    assert run("setup").stderr.splitlines() == [
        f"Using the Ollama that runs at {ollama.host}.",
        "Using the model tiny:latest.",
    ]


def test_control_codes_are_spelt_out():
    assert show.harmless("a\x1b[2J\u202eb\n") == "a\\x1b[2J\\u202eb\n"


def test_a_tables_columns_line_up_beside_wide_characters():
    table = show.table(("NAME", "N"), [("日本語", 1), ("a", None)])
    assert click.unstyle(table).splitlines() == ["NAME    N", "日本語  1", "a       -"]


def test_a_long_field_is_cut_and_says_where_the_rest_is():
    assert show.field("input", "abcdef", most=3) == "  input    abc… (6 characters; see --json)"
