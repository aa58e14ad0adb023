"""The example plans that a model is shown before it plans."""

from collections.abc import Collection
from typing import Any

from multidraft import Context
from multidraft.base.values import as_text
from multidraft.reason_plan.strategies.steps import Step
from multidraft.reason_plan.strategies.wording import RESULT_BYTES, Exchange


def _example(request: str, *steps: Step) -> Exchange:
    return Exchange(request, {"steps": list(steps)})


def _step(name: str, goal: str, tool: str, args: dict[str, Any]) -> Step:
    return {"id": name, "goal": goal, "tool": tool, "args": args}


def _sum(name: str, goal: str, expression: str) -> Step:
    return _step(name, goal, "calculator", {"expression": expression})


def _forecast(name: str, city: str) -> Step:
    return _step(name, "get the forecast", "forecast", {"city": city})


SUMS = (
    _example(
        "Multiply 14 by 6, then take 25 percent of that.",
        _sum("a", "multiply", "14 * 6"),
        _sum("b", "take the percentage", "${a} * 25%"),
    ),
    _example(
        "A shelf holds 14 mugs and 9 plates. Nora takes 5 mugs. How many mugs are left?",
        _sum("a", "mugs at first minus mugs taken", "14 - 5"),
    ),
    _example(
        "Add up parcels of 35, 18, 7 and 60 kg, and share the weight among 4 vans.",
        _sum("a", "add the parcels", "35 + 18 + 7 + 60"),
        _sum("b", "share it", "${a} / 4"),
    ),
)
BY_FILE_TOOL = {
    "file_read": _example(
        "What does notes/todo.txt say?",
        _step("a", "read the file", "file_read", {"path": "notes/todo.txt"}),
    ),
    "file_search": _example(
        "Where is load_user used?",
        _step("a", "find the name", "file_search", {"text": "load_user"}),
    ),
    "file_write": _example(
        "Save the word hello in a.txt",
        _step("a", "write it", "file_write", {"path": "a.txt", "content": "hello"}),
    ),
}
FOR_OTHER_TOOLS = (
    _example(
        "What will the weather be in Lima and in Oslo?",
        _forecast("a", "Lima"),
        _forecast("b", "Oslo"),
    ),
    _example("Who painted the Night Watch?"),
    _example("Will it rain in Rome?", _forecast("a", "Rome")),
)
UNCLEAR = Exchange(
    "Work out the total of those.", {"question": "Which amounts should be added up?"}
)


def built_in_examples(tools: Collection[str], may_ask: bool) -> list[Exchange]:
    examples = [example for tool, example in BY_FILE_TOOL.items() if tool in tools]
    if "calculator" in tools:
        examples += SUMS if len(tools) == 1 else SUMS[:1]
    if not examples:
        examples = list(FOR_OTHER_TOOLS)
    if may_ask:
        examples.insert(-1, UNCLEAR)
    return examples


def proved_examples(context: Context) -> list[Exchange]:
    """Like requests whose plans were proved, with the most similar last."""
    examples = []
    for episode in reversed(context.recall()):
        steps = _tool_steps(episode.plan or {})
        if not steps or any(step["tool"] not in context.tools for step in steps):
            continue
        example = _example(episode.text, *steps)
        if len(example.given) + len(as_text(example.reply)) < RESULT_BYTES:
            examples.append(example)
    return examples


def _tool_steps(plan: dict[str, Any]) -> list[Step]:
    """The plan's tool calls, with only the keys that a model writes."""
    return [
        _step(step.get("id", ""), step.get("goal", ""), step["tool"], step.get("args", {}))
        for step in plan.get("steps", ())
        if "tool" in step
    ]
