"""The command that is told of each question: `[operator] notify`."""

import json
import sys

import pytest

from tests.plans import appending, plan, tool

RESPOND = f'"{sys.executable}" -m multidraft respond "$MULTIDRAFT_QUESTION" yes --no-wait'


@pytest.fixture(scope="module")
def world(module_world):
    module_world.topology(tool("mine:append"), '[operator]\nnotify = ["sh", "hook.sh"]')
    return module_world


@pytest.fixture(scope="module")
def mind(world):
    with world.open() as mind:
        yield mind


def test_the_hook_is_told_once_and_may_reply(world, mind):
    world.write("hook.sh", f"cat >> told.json; {RESPOND}")
    assert mind.run(plan(appending("a"))).state == "done"
    assert json.loads((world.path / "told.json").read_text())["args"] == {"line": "a"}


def test_a_hook_that_fails_is_on_record_and_the_question_stays(world, mind):
    world.write("hook.sh", "exit 1")
    result = mind.run(plan(appending("a")))
    assert len(result.questions) == 1
    (notified,) = [
        row for row in world.rows("action.", "notified") if row.request == result.request
    ]
    assert "exited with 1" in notified.record.error
