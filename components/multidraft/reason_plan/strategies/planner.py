"""Plan, carry out the steps, verify against a stated standard, and sum up.

A recipe with no steps to run makes the plan itself the deliverable.
"""

from typing import Annotated

from msgspec import Meta

from multidraft import Answer, Context, Percept, Plan
from multidraft.base.errors import Abstain, Error
from multidraft.formats.traits import declare
from multidraft.reason_plan.strategies import calls, closing
from multidraft.reason_plan.strategies.planning import authored_steps, briefed, draft_steps
from multidraft.topology.recipes.contracts import Planning, Say, Verify, one


@declare(uses_model=True)
def planner(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    most_steps: Annotated[int, Meta(ge=1, le=26)] = 6,
    questions: bool = True,
) -> Plan | Answer:
    planning, verify = one(context.recipe, "plan", Planning), one(context.recipe, "verify", Verify)
    summarize = one(context.recipe, "summarize", Say)
    if planning and context.recipe and not (planning.run or "step" in context.recipe.directives):
        if context.progress:
            raise Abstain("its recipe has no steps to run")
        text = briefed(percept.text, planning, context)
        return _deliverable(f"{text}\n\n{planning.prompt}", most_steps, verify, summarize, context)
    verdicts = [
        each for each in (context.progress.steps if context.progress else ()) if each.reason
    ]
    if verify and sum(bool(closing.VERIFYING.fullmatch(e.id)) for e in verdicts) > verify.retries:
        raise Abstain(
            f"its result missed the standard, and its {verify.retries} retries are used up"
        )
    steps = authored_steps(context) or draft_steps(
        briefed(percept.text, planning, context),
        context,
        planning.prompt if planning else prompt,
        most_steps,
        questions,
    )
    if isinstance(steps, Plan):
        return steps
    if not steps:
        raise Abstain("it found no tool that fits")
    standard, summary = verify.standard if verify else None, summarize.prompt if summarize else None
    return closing.closed(steps, calls.objective(percept, context), context, standard, summary)


def _deliverable(
    brief: str, most: int, verify: Verify | None, summarize: Say | None, context: Context
) -> Answer:
    steps = {"type": "array", "items": calls.text(240), "minItems": 1, "maxItems": most}
    said = [{"role": "user", "content": brief}]
    said[0]["content"] += "".join(
        f"\nAn earlier plan was rejected: {why}" for _, why in context.rejected
    )
    verdict = {"meets": True, "assessment": None}
    for _ in range(verify.retries + 1 if verify else 1):
        listed = context.ask(said, schema=calls.record({"steps": steps}))["steps"]
        plan = "\n".join(f"{number}. {step}" for number, step in enumerate(listed, 1))
        said.append({"role": "assistant", "content": plan})
        if verify:
            asked = closing.judging("Look at that plan.", verify.standard)
            verdict = context.ask(
                [*said, {"role": "user", "content": asked}], schema=closing.VERDICT
            )
        if verdict["meets"]:
            break
        said.append({"role": "user", "content": f"{verdict['assessment']} Write the plan again."})
    else:
        raise Error(f"its plan did not meet the standard: {verdict['assessment']}")
    working = plan + (f"\nVerified by the model: {verdict['assessment']}" if verify else "")
    if summarize:
        return Answer(
            context.answer([*said, {"role": "user", "content": summarize.prompt}]), working
        )
    return Answer(plan, working if verify else None)
