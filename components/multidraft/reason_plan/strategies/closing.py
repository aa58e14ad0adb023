"""The steps that end a plan: one that verifies against a standard, and one that sums up.

They are delegated, so that Action's one executor runs them once the results are there.
"""

import re
from typing import Any

from multidraft import Abstain, Context, Plan
from multidraft.formats.plan import references
from multidraft.reason_plan.strategies import shapes
from multidraft.reason_plan.strategies.repairs import repair_of
from multidraft.reason_plan.strategies.steps import (
    Step,
    earlier_steps,
    failed_step,
    fresh_id,
)
from multidraft.topology.recipes.board import REQUEST
from multidraft.topology.recipes.contracts import CLOSING_STEP_ID
from multidraft.topology.specialists import ANSWERER

VERDICT = shapes.record({"assessment": shapes.text(200), "meets": {"type": "boolean"}})
VERIFY_STEP_ID = re.compile(r"verify(-[0-9]+)?")
SUMMARIZE = "Answer the request from these results."
_MEETS = {"properties": {"meets": {"const": True}}, "required": ["meets"]}


def verdict_prompt(work: str, standard: str) -> str:
    return (
        f"{work}\n\nStandard: {standard}\nAssess this in one sentence. Does it meet the standard?"
    )


def closed_plan(
    steps: list[Step],
    request: str,
    context: Context,
    *,
    standard: str | None = None,
    summary: str | None = None,
    summarizer: str = ANSWERER,
) -> Plan:
    """The plan of these steps. In a repair, new closing steps take the place of the old.

    `summary` is the prompt for summing up. An empty one is the default, and None adds no such step.
    """
    affected = context.progress.affected if context.progress else ()
    old_closing = [name for name in affected if CLOSING_STEP_ID.fullmatch(name)]
    failed = failed_step(context)
    plan: dict[str, Any] = {"steps": steps}
    if failed and failed.id not in old_closing:
        plan = repair_of(steps, context)
        steps = plan["steps"]
    if REQUEST in references.names(steps):
        plan["inputs"] = {REQUEST: request}
    if failed and not old_closing:  # it mends another voice's plan, which has its own end
        return Plan.from_dict(plan)

    results = _result_lines(steps, context)
    work = references.escaped(request)
    if results:
        work = "\n".join([work, "", "Results:", *results])
    verifying = [_verify_step(work, standard, context)] if standard else []
    summing_up = []
    if summary is not None:
        if results or summary:
            work += f"\n\n{references.escaped(summary or SUMMARIZE)}"
        summing_up = [_summary_step(work, summarizer, verifying, context)]

    plan["steps"] = steps + verifying + summing_up
    if answering := summing_up or steps:
        plan["answer"] = references.to(answering[-1]["id"])
    if old_closing:
        plan["replaces"] = [*plan.get("replaces", ()), *old_closing]
    return Plan.from_dict(plan)


def _result_lines(new_steps: list[Step], context: Context) -> list[str]:
    """A tool's result that a specialist has worked on would only drown what came of it."""
    lines = []
    for kept in earlier_steps(context):
        if kept.state in ("done", "pending") and not CLOSING_STEP_ID.fullmatch(kept.id):
            lines.append(_result_line(kept.id, kept.goal))
    digested = references.names([step["goal"] for step in new_steps if "delegate" in step])
    for step in new_steps:
        if "delegate" in step or step["id"] not in digested:
            lines.append(_result_line(step["id"], step.get("task") or step.get("goal")))
    return lines


def _result_line(step_id: str, goal: str | None) -> str:
    if not goal or "\n" in goal:  # a delegated step's goal holds other results
        goal = f"step {step_id}"
    return f"- {references.escaped(goal)}: {references.to(step_id)}"


def _verify_step(work: str, standard: str, context: Context) -> Step:
    return {
        "id": fresh_id("verify", context),
        "delegate": "model",
        "reply": VERDICT,
        "goal": verdict_prompt(work, references.escaped(standard)),
        "expect": _MEETS,
    }


def _summary_step(goal: str, specialist: str, after: list[Step], context: Context) -> Step:
    failed = failed_step(context)
    if failed and failed.delegate == specialist and CLOSING_STEP_ID.fullmatch(failed.id):
        raise Abstain(f"summing up would only fail again: {failed.reason}")
    return {
        "id": fresh_id("summarize", context),
        "delegate": specialist,
        "goal": goal,
        "after": [step["id"] for step in after],
    }
