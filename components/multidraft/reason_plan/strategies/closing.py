"""The steps that end a plan: one that verifies against a standard, and one that sums up.

They are delegated, so that Action's one executor runs them once the results are there.
"""

import re
from typing import Any

from multidraft import Context, Plan
from multidraft.formats.plan import references
from multidraft.reason_plan.strategies import calls
from multidraft.reason_plan.strategies.planning import holding_to_expectations
from multidraft.topology.recipes.board import REQUEST
from multidraft.topology.recipes.checking import CLOSING_STEPS
from multidraft.topology.specialists import ANSWERER

Steps = list[dict[str, Any]]
VERDICT = calls.record({"assessment": calls.text(200), "meets": {"type": "boolean"}})
VERIFYING = re.compile(r"verify(-[0-9]+)?")
SUMMARIZE = "Answer the request from these results."


def judging(work: str, standard: str) -> str:
    return (
        f"{work}\n\nStandard: {standard}\nAssess this in one sentence. Does it meet the standard?"
    )


def _label(step: dict[str, Any]) -> Any:
    """A delegated step's goal holds other results, so its id stands for it."""
    goal = step.get("goal") or ""
    return references.escaped(goal if goal and "\n" not in goal else f"step {step['id']}")


def closed(
    steps: Steps, text: str, context: Context, standard: str | None, summary: str | None
) -> Plan:
    """The plan of these steps. In a repair, new closing steps take the place of the old."""
    progress = context.progress
    old = [
        name for name in (progress.affected if progress else ()) if CLOSING_STEPS.fullmatch(name)
    ]
    if not (progress and progress.failed and progress.failed.id in old):
        steps = holding_to_expectations(steps, context)
    plan: dict[str, Any] = {"steps": steps}
    if REQUEST in references.names(steps):
        plan["inputs"] = {REQUEST: text}
    if progress and not old and progress.failed:  # it mends another voice's plan, which has its end
        return Plan.from_dict(plan)
    earlier = [
        {"id": each.id, "goal": each.goal}
        for each in (progress.steps if progress else ())
        if each.state in ("done", "pending") and not CLOSING_STEPS.fullmatch(each.id)
    ]
    results = [f"- {_label(each)}: ${{{each['id']}}}" for each in (*earlier, *steps)]
    work = "\n".join([references.escaped(text), *(["", "Results:"] if results else []), *results])
    last: list[str] = []
    if standard:
        last = [calls.fresh_id("verify", context)]
        step: dict[str, Any] = {"id": last[0], "delegate": "model", "reply": VERDICT}
        step |= {"goal": judging(work, references.escaped(standard))}
        met = {"properties": {"meets": {"const": True}}, "required": ["meets"]}
        plan["steps"] = [*plan["steps"], step | {"expect": met}]
    if summary is not None:
        goal = (
            f"{work}\n\n{references.escaped(summary or SUMMARIZE)}" if results or summary else work
        )
        step = {"id": calls.fresh_id("summarize", context), "delegate": ANSWERER, "goal": goal}
        plan["steps"] = [*plan["steps"], step | {"after": last}]
        plan["answer"] = f"${{{step['id']}}}"
    elif steps:
        plan["answer"] = f"${{{steps[-1]['id']}}}"
    return Plan.from_dict(plan | ({"replaces": old} if old else {}))
