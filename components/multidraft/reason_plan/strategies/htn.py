"""Methods break tasks down until steps are left. A task that no method settles goes to `react`."""

import itertools
import json
from collections import Counter
from contextlib import suppress
from typing import Any

from multidraft import Abstain, Answer, Context, Percept, Plan, declare
from multidraft.base.values import as_text
from multidraft.formats.plan import references
from multidraft.reason_plan.strategies import shapes, wording
from multidraft.reason_plan.strategies.closing import closed_plan
from multidraft.reason_plan.strategies.htn_search import Domain, Leaf, State
from multidraft.reason_plan.strategies.steps import Step, earlier_steps, failed_step
from multidraft.reason_plan.strategies.wording import Exchange
from multidraft.story.plan_view import StepView
from multidraft.topology.recipes import contracts, facts
from multidraft.topology.recipes.board import REQUEST

DECOMPOSE = "Split the request into the fewest subtasks that do it, each with all that it needs."
EXAMPLES = [
    Exchange(
        "A van carries 6 crates of 12 bottles. How many bottles is that?",
        {"subtasks": ["Work out the bottles in 6 crates of 12 bottles each."]},
    ),
    Exchange(
        "A printer has 50 posters to print and has done 20. It prints 5 an hour. How long to go?",
        {"subtasks": ["Work out the posters left of 50 after 20.", "Divide that by 5 an hour."]},
    ),
]
MOST_SUBTASKS = 3
RESULTS_SHOWN = 3


@declare(uses_model=True)
def htn(percept: Percept, context: Context) -> Plan | Answer:
    if context.recipe is None:
        return _decomposed_by_the_model(percept, context)
    request = wording.request_text(percept, context)
    observations = contracts.directives(context.recipe, "observe", contracts.Call)
    sees_the_world = bool(observations)
    state = _state(request, observations, context)
    domain = Domain(context.recipe)
    banned = _not_to_try_again(domain, state, context, sees_the_world)
    leaves = domain.solve(state, banned, context.stop_if_cancelled)
    steps = _as_steps(_not_yet_done(leaves, context, sees_the_world), request, context)
    if not steps and not failed_step(context):
        return Answer("There is nothing to do.")

    plan: dict[str, Any] = {"steps": steps}
    if summary := contracts.prompt_of(context.recipe, "summarize"):
        plan = closed_plan(steps, request, context, summary=summary).to_dict()
    if context.progress:
        plan["replaces"] = list(context.progress.affected)
    return Plan.from_dict(plan)


def _state(request: str, observations: list[contracts.Call], context: Context) -> State:
    known: list[facts.Fact] = [(REQUEST, request)]
    with suppress(ValueError, RecursionError):  # the request need not be JSON
        known += facts.facts_in(json.loads(request))
    for call in observations:
        known += facts.facts_in(context.call(call.tool, call.args))
    return tuple(dict.fromkeys(known))


def _not_to_try_again(
    domain: Domain, state: State, context: Context, sees_the_world: bool
) -> set[str]:
    """The tasks whose steps failed. Where the world explains a failure, it may work later."""
    banned = set()
    for step in earlier_steps(context):
        has_failed = step.state in ("failed", "revised") and step.reason
        if not has_failed:
            continue
        if not sees_the_world:
            banned.add(_task_of(step))
        elif step.task and step == failed_step(context):
            could_be_begun = domain.applies(facts.parse(step.task), state)
            if could_be_begun:
                banned.add(step.task)
    return banned


def _task_of(step: StepView) -> str:
    """A step that the first release stored has no `task`, and names it at the end of its goal."""
    return step.task or step.goal.rpartition("\n\n(")[2].removesuffix(")")


def _not_yet_done(leaves: tuple[Leaf, ...], context: Context, sees_the_world: bool) -> list[Leaf]:
    """Finished steps are kept. One whose effect is no longer seen in the world is done anew."""
    done = Counter(_task_of(step) for step in earlier_steps(context) if step.state == "done")
    left = []
    for leaf in leaves:
        effect_would_show = sees_the_world and _changes_facts(leaf)
        if done[leaf.name] and not effect_would_show:
            done[leaf.name] -= 1
        else:
            left.append(leaf)
    return left


def _changes_facts(leaf: Leaf) -> bool:
    declared = leaf.declared
    return isinstance(declared, contracts.Primitive) and bool(declared.add or declared.remove)


def _as_steps(leaves: list[Leaf], request: str, context: Context) -> list[Step]:
    taken = {step.id for step in earlier_steps(context)}
    unused_ids = (name for name in map(str, itertools.count(1)) if name not in taken)
    steps: list[Step] = []
    for leaf in leaves:
        steps.append(_as_step(next(unused_ids), leaf, request, before=steps))
    return steps


def _as_step(step_id: str, leaf: Leaf, request: str, before: list[Step]) -> Step:
    after = [before[-1]["id"]] if before else []
    why = f"by the method: {leaf.method}"
    step = {"id": step_id, "why": why, "task": leaf.name, "after": after}
    declared = leaf.declared
    if isinstance(declared, contracts.Task):
        goal = _open_goal(as_text(facts.fill(declared.goal, leaf.bound)), request, before)
        return step | {"goal": f"{goal}\n\n({references.escaped(leaf.name)})", "delegate": "react"}
    return step | {
        "goal": leaf.name,
        "tool": declared.tool,
        "args": references.escaped(facts.fill(declared.args, leaf.bound)),
        "expect": references.escaped(facts.fill(declared.expect, leaf.bound)),
    }


def _open_goal(goal: str, request: str, before: list[Step]) -> str:
    """What `react` is told: the request, the last results, and what to do now."""
    lines = [references.escaped(request)]
    shown = before[-RESULTS_SHOWN:]
    # A small model copies an earlier task's answer, so tools that ran since then are shown alone.
    since_then = list(itertools.takewhile(lambda step: "tool" in step, reversed(shown)))
    for step in since_then[::-1] or shown:
        lines.append(f"Result of step {step['id']}: {references.to(step['id'])}")
    lines += ["", f"Now: {references.escaped(goal)}"]
    return "\n".join(lines)


def _decomposed_by_the_model(percept: Percept, context: Context) -> Plan:
    """With no recipe there is one method: the model's, all of whose subtasks are open."""
    if context.progress:
        raise Abstain("it has no methods to repair a plan with")
    request = context.briefing(percept.text)
    schema = shapes.record({"subtasks": shapes.list_of(shapes.text(160), MOST_SUBTASKS)})
    reply = context.ask(wording.messages(DECOMPOSE, EXAMPLES, [request]), schema=schema)
    steps: list[Step] = []
    for number, subtask in enumerate(reply["subtasks"], 1):
        goal = _open_goal(subtask, request, before=steps)
        steps.append({"id": str(number), "goal": goal, "delegate": "react"})
    steps[-1]["reply"] = context.task.schema
    return Plan.from_dict({"steps": steps})
