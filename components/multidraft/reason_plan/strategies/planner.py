"""Plan, carry out the steps, verify against a stated standard, and sum up.

A recipe with no steps to run makes the plan itself, in words, the answer.
"""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Error, Percept, Plan, declare
from multidraft.reason_plan.strategies import closing, shapes, wording
from multidraft.reason_plan.strategies.calling.manners import DIRECTLY
from multidraft.reason_plan.strategies.planning import briefed, steps_for
from multidraft.reason_plan.strategies.steps import earlier_steps
from multidraft.reason_plan.strategies.wording import Message, assistant, user
from multidraft.topology.recipes.contracts import Planning, Verify, directive, prompt_of


@declare(uses_model=True)
def planner(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    most_steps: Annotated[int, Meta(ge=1, le=26)] = 6,
    questions: bool = True,
) -> Plan | Answer:
    recipe = context.recipe
    planning = directive(recipe, "plan", Planning)
    if recipe and planning and not planning.run and "step" not in recipe.directives:
        return _plan_in_words(percept, context, planning, most_steps)

    verify = directive(recipe, "verify", Verify)
    if verify and _missed_standards(context) > verify.retries:
        raise Abstain(
            f"its result missed the standard, and its {verify.retries} retries are used up"
        )
    manner = replace(DIRECTLY, guesses=not questions)
    steps = steps_for(percept.text, context, manner, prompt, most_steps)
    if isinstance(steps, Plan):
        return steps
    if not steps:
        raise Abstain("it found no tool that fits")
    return closing.closed_plan(
        steps,
        wording.objective(percept, context),
        context,
        standard=verify.standard if verify else None,
        summary=prompt_of(recipe, "summarize"),
    )


def _missed_standards(context: Context) -> int:
    failed = [step for step in earlier_steps(context) if step.reason]
    return sum(1 for step in failed if closing.VERIFY_STEP_ID.fullmatch(step.id))


def _plan_in_words(percept: Percept, context: Context, planning: Planning, most: int) -> Answer:
    if context.progress:
        raise Abstain("its recipe has no steps to run")
    brief = f"{briefed(percept.text, planning, context)}\n\n{planning.prompt}"
    for _, reason in context.rejected:
        brief += f"\nAn earlier plan was rejected: {reason}"
    conversation = [user(brief)]

    plan = _write_plan(conversation, context, most)
    working = None
    if verify := directive(context.recipe, "verify", Verify):
        plan, assessment = _revise_until_it_meets(verify, conversation, context, most)
        working = f"{plan}\nVerified by the model: {assessment}"
    if summary := prompt_of(context.recipe, "summarize"):
        return Answer(context.answer([*conversation, user(summary)]), working or plan)
    return Answer(plan, working)


def _write_plan(conversation: list[Message], context: Context, most: int) -> str:
    """Has the model write a numbered list, which is added to the conversation."""
    schema = shapes.record({"steps": shapes.list_of(shapes.text(240), most)})
    steps = context.ask(conversation, schema=schema)["steps"]
    plan = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
    conversation.append(assistant(plan))
    return plan


def _revise_until_it_meets(
    verify: Verify, conversation: list[Message], context: Context, most: int
) -> tuple[str, str]:
    """The conversation's last plan, or a revision of it, with the model's assessment."""
    question = user(closing.verdict_prompt("Look at that plan.", verify.standard))
    retries_left = verify.retries
    while True:
        verdict = context.ask([*conversation, question], schema=closing.VERDICT)
        if verdict["meets"]:
            return conversation[-1]["content"], verdict["assessment"]
        if not retries_left:
            raise Error(f"its plan did not meet the standard: {verdict['assessment']}")
        retries_left -= 1
        conversation.append(user(f"{verdict['assessment']} Write the plan again."))
        _write_plan(conversation, context, most)
