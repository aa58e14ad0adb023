"""Methods break tasks down until steps are left. A task that no method settles goes to `react`."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

from multidraft import Answer, Context, Percept, Plan
from multidraft.base.errors import Abstain
from multidraft.base.values import as_text
from multidraft.formats.plan import references
from multidraft.formats.traits import declare
from multidraft.reason_plan.strategies import calls, closing
from multidraft.reason_plan.strategies.decomposing import Domain, Leaf, in_words
from multidraft.story.plan_view import StepView
from multidraft.topology.recipes import contracts as c
from multidraft.topology.recipes import facts
from multidraft.topology.recipes.board import REQUEST
from multidraft.topology.recipes.checking import CLOSING_STEPS

DECOMPOSE = "Split the request into the fewest subtasks that do it, each with all that it needs."
EXAMPLES = [
    (
        "A van carries 6 crates of 12 bottles. How many bottles is that?",
        {"subtasks": ["Work out the bottles in 6 crates of 12 bottles each."]},
    ),
    (
        "A printer has 50 posters to print and has done 20. It prints 5 an hour. How long to go?",
        {"subtasks": ["Work out the posters left of 50 after 20.", "Divide that by 5 an hour."]},
    ),
]
BY_METHOD = "by the method: "


@declare(uses_model=True)
def htn(percept: Percept, context: Context) -> Plan | Answer:
    recipe, progress = context.recipe, context.progress
    text = (progress and progress.objective) or percept.text
    if recipe is None:
        return _by_the_model(percept, context)
    observing = c.every(recipe, "observe", c.Call)
    state: list[facts.Fact] = [(REQUEST, text)]
    with suppress(ValueError, RecursionError):
        state += facts.facts_in(json.loads(text))
    for call in observing:
        state += facts.facts_in(context.call(call.tool, call.args))
    domain, banned = Domain(recipe), set()
    for step in progress.steps if progress else ():
        # Where the world explains a failure, the step may work later. Else it is not tried again.
        if step.state in ("failed", "revised") and step.reason and (task := _task_of(step)):
            last = progress and step == progress.failed
            if not observing or (last and domain.applies(facts.parse(task), state)):
                banned.add(task)
    leaves = domain.solve(list(dict.fromkeys(state)), banned, lambda: context.cancelled)
    steps = _steps(_not_yet_done(leaves, context, bool(observing)), text, context)
    summarize = c.one(recipe, "summarize", c.Say)
    if not steps and not (progress and progress.failed):
        return Answer("There is nothing to do.")
    plan: dict[str, Any] = {"steps": steps}
    if summarize:
        plan = closing.closed(steps, text, context, None, summarize.prompt).to_dict()
    return Plan.from_dict(plan | {"replaces": list(progress.affected)} if progress else plan)


def _task_of(step: StepView) -> str | None:
    is_ours = step.why and step.why.startswith(BY_METHOD) and not CLOSING_STEPS.fullmatch(step.id)
    return (step.goal if step.tool else step.goal.rpartition("\n\n(")[2][:-1]) if is_ours else None


def _not_yet_done(leaves: tuple[Leaf, ...], context: Context, observed: bool) -> list[Leaf]:
    """Finished steps are kept. One whose effect is no longer seen in the world is done anew."""
    steps = context.progress.steps if context.progress else ()
    done = Counter(_task_of(step) for step in steps if step.state == "done")
    left = []
    for leaf in leaves:
        shows = (
            observed and isinstance(leaf.does, c.Primitive) and (leaf.does.add or leaf.does.remove)
        )
        if done[in_words(leaf.task)] and not shows:
            done[in_words(leaf.task)] -= 1
        else:
            left.append(leaf)
    return left


def _steps(leaves: list[Leaf], text: str, context: Context) -> list[dict[str, Any]]:
    taken = {step.id for step in context.progress.steps} if context.progress else set()
    numbers = (str(n) for n in range(1, len(taken) + len(leaves) + 1) if str(n) not in taken)
    steps: list[dict[str, Any]] = []
    for leaf, name in zip(leaves, numbers, strict=False):
        task, does = in_words(leaf.task), leaf.does
        step = {"id": name, "why": BY_METHOD + leaf.method, "after": [s["id"] for s in steps[-1:]]}
        if isinstance(does, c.Task):
            goal = references.escaped(as_text(facts.fill(does.goal, leaf.bound)))
            goal = f"{_with_results(text, steps)}\n\nNow: {goal}\n\n({references.escaped(task)})"
            steps.append(step | {"goal": goal, "delegate": "react"})
        else:
            args, expect = references.escaped(facts.fill([does.args, does.expect], leaf.bound))
            steps.append(step | {"goal": task, "tool": does.tool, "args": args, "expect": expect})
    return steps


def _with_results(text: str, steps: list[dict[str, Any]]) -> str:
    earlier = [f"Result of step {each['id']}: ${{{each['id']}}}" for each in steps[-3:]]
    return "\n".join([references.escaped(text), *earlier])


def _by_the_model(percept: Percept, context: Context) -> Plan:
    """With no recipe there is one method: the model's, all of whose subtasks are open."""
    if context.progress:
        raise Abstain("it has no methods to repair a plan with")
    subtasks = {"type": "array", "items": calls.text(160), "minItems": 1, "maxItems": 3}
    said = calls.turns(DECOMPOSE, EXAMPLES, text := context.briefing(percept.text))
    steps: list[dict[str, Any]] = []
    for goal in context.ask(said, schema=calls.record({"subtasks": subtasks}))["subtasks"]:
        goal = f"{_with_results(text, steps)}\n\nNow: {references.escaped(goal)}"
        steps.append({"id": str(len(steps) + 1), "goal": goal, "delegate": "react"})
    steps[-1]["reply"] = context.task.schema
    return Plan.from_dict({"steps": steps})
