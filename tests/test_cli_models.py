"""One `ask --model`, in a project that `init` wrote, with drafters that call the model."""

import os
import re
from pathlib import Path

import pytest

from tests.command_line import run, run_json
from tests.world import drafter


def suggested_by_init():
    """The tables that `init` writes as comments, without their comment marks."""
    os.remove("mine.py")
    run("init")
    written = Path("multidraft.toml").read_text()
    return re.findall(r"(?m)^# ((?:\[\[|id =|strategy =|use =).*)", written)


@pytest.fixture(scope="module")
def asked(module_world, module_ollama):
    module_ollama.models |= {"own:latest": ["completion"], "flag:latest": ["completion"]}
    module_world.topology(
        'model = "tiny"',
        drafter("direct", model="own", prompt="Be exact."),
        drafter("direct", model="missing"),
        *suggested_by_init(),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MULTIDRAFT_MODEL", "variable")
        return run("ask", "2 and 2 are 4", "--model", "flag")


def test_the_flag_beats_the_variable_and_replaces_only_the_default_model(module_ollama, asked):
    assert {call["model"] for call in module_ollama.calls} - {"missing"} == {"flag", "own"}


def test_a_missing_model_is_named_and_not_downloaded(module_ollama, asked):
    assert 'warning: reason_plan_2: Ollama has no model "missing"' in asked.stderr
    assert module_ollama.pulls == []


def test_the_strategy_and_the_check_that_init_suggests_work(asked):
    draft = run_json("explain", "input:1")["drafts"][-1]
    assert (draft["by"], draft["answer"]) == ("reason_plan_5", "4")
    assert [check["passed"] for check in draft["checks"]] == [True]


def test_explain_in_full_shows_the_prompt_and_the_models_digest(asked):
    words = " ".join(run("explain", "input:1", "--full").stdout.split())
    assert "user 2 and 2 are 4 Be exact." in words
    assert "digest sha-own:latest" in words
