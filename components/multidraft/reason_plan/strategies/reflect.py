"""After each result a critic reads it, with what the checks really found, and may send it back."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from multidraft import Answer, Context, Percept, Plan
from multidraft.base.values import as_text
from multidraft.formats.traits import declare
from multidraft.reason_plan.strategies import calls, closing
from multidraft.reason_plan.strategies.direct import direct
from multidraft.reason_plan.strategies.react import react
from multidraft.topology.recipes.contracts import Say, Verify, one

STANDARD = "The answer is correct, and answers what was asked."


@declare(uses_model=True)
def reflect(
    percept: Percept,
    context: Context,
    *,
    over: Literal["direct", "react"] = "direct",
    prompt: str | None = None,
    retries: Annotated[int, Meta(ge=0, le=5)] = 2,
) -> Answer | Plan:
    goal, critic = one(context.recipe, "goal", Say), one(context.recipe, "critic", Verify)
    critic = critic or Verify(standard=STANDARD, retries=retries)
    rejected: list[tuple[Any, str]] = []
    best, is_sound = Answer(None), False  # the last result, unless only an earlier one passed
    notes = []
    for _ in range(critic.retries + 1):
        again = context.after(rejected)
        if over == "react":  # which reads the recipe's goal itself
            result = react(percept, again, prompt=prompt)
        else:
            result = direct(percept, again, prompt=goal.prompt if goal else prompt, reasoning=True)
        if isinstance(result, Plan):  # its result comes in the next round, and the critic with it
            return result
        findings = context.check(result.value)
        verdict = context.ask(
            _for_the_critic(percept, result, findings, critic), schema=closing.VERDICT
        )
        notes += [f"{result.working or ''} Answer: {as_text(result.value)}.".strip()]
        notes += [f"Check: {each}." for each in findings] + [f"Critic: {verdict['assessment']}"]
        best = best if findings and is_sound else result
        is_sound |= not findings
        if verdict["meets"] and not findings:  # a critic cannot overrule a check
            break
        rejected.append((result.value, "; ".join([*findings, verdict["assessment"]])))
    return Answer(best.value, "\n".join(notes))


def _for_the_critic(percept: Percept, result: Answer, findings: list[str], critic: Verify) -> str:
    lines = [f"Request: {percept.text}"]
    lines += [f"Working: {calls.shown(result.working)}"] if result.working else []
    lines.append(f"Answer: {calls.shown(result.value)}")
    lines += [f"A check rejected it: {each}" for each in findings] or ["No check rejected it."]
    return closing.judging("\n".join(lines), critic.standard)
