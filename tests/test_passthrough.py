"""`passthrough` prompts with a percept's raw words, else its intent, else its text."""

from types import SimpleNamespace

import pytest

from multidraft import Percept, Prompt
from multidraft.perception.readers import intent
from multidraft.reason_plan.strategies.passthrough import passthrough

CONTEXT = SimpleNamespace(briefing=lambda text: text, ask=lambda messages: "restated")


@pytest.mark.parametrize(
    ("percept", "prompt"),
    [
        (Percept("text", raw="raw", intent="intent"), "raw"),
        (Percept("text", intent="intent"), "intent"),
        (Percept("text"), "text"),
    ],
)
def test_passthrough_takes_raw_then_intent_then_text(percept, prompt):
    assert passthrough(percept, CONTEXT) == Prompt(prompt)


def test_the_intent_reader_leaves_no_raw_words_to_pass_through():
    request = SimpleNamespace(text="hello", media=None, data=None)
    assert passthrough(intent(request, CONTEXT), CONTEXT) == Prompt("restated")
