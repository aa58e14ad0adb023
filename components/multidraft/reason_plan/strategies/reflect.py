"""After each result a critic reads it, with what the checks really found, and may send it back."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from multidraft import Answer, Context, Percept, Plan, declare
from multidraft.base.values import as_text
from multidraft.reason_plan.strategies import closing, wording
from multidraft.reason_plan.strategies.direct import direct
from multidraft.reason_plan.strategies.react import react
from multidraft.topology.recipes.contracts import Verify, directive, prompt_of

STANDARD = "The answer is correct, and answers what was asked."


@dataclass(frozen=True)
class _Attempt:
    answer: Answer
    objections: list[str]  # of the checks
    assessment: str  # the critic's
    meets_standard: bool

    def as_rejection(self) -> tuple[object, str]:
        return self.answer.value, "; ".join([*self.objections, self.assessment])

    def in_words(self) -> str:
        lines = [f"{self.answer.working or ''} Answer: {as_text(self.answer.value)}.".strip()]
        lines += [f"Check: {objection}." for objection in self.objections]
        lines.append(f"Critic: {self.assessment}")
        return "\n".join(lines)


@declare(uses_model=True)
def reflect(
    percept: Percept,
    context: Context,
    *,
    over: Literal["direct", "react"] = "direct",
    prompt: str | None = None,
    retries: Annotated[int, Meta(ge=0, le=5)] = 2,
) -> Answer | Plan:
    """Gives the last answer that passed the checks or, if none did, the last of all."""
    default_critic = Verify(standard=STANDARD, retries=retries)
    critic = directive(context.recipe, "critic", Verify) or default_critic
    attempts: list[_Attempt] = []
    for _ in range(critic.retries + 1):
        informed = context.after([attempt.as_rejection() for attempt in attempts])
        draft = _draft(percept, informed, over, prompt)
        if isinstance(draft, Plan):  # its result comes in the next round, and the critic with it
            return draft
        attempt = _criticised(draft, percept, context, critic.standard)
        attempts.append(attempt)
        if attempt.meets_standard and not attempt.objections:  # a critic cannot overrule a check
            break
    sound = [attempt for attempt in attempts if not attempt.objections]
    best = (sound or attempts)[-1]
    return Answer(best.answer.value, "\n".join(attempt.in_words() for attempt in attempts))


def _draft(percept: Percept, context: Context, over: str, prompt: str | None) -> Answer | Plan:
    if over == "react":  # which reads the recipe's goal itself
        return react(percept, context, prompt=prompt)
    goal = prompt_of(context.recipe, "goal")
    return direct(percept, context, prompt=goal or prompt, reasoning=True)


def _criticised(answer: Answer, percept: Percept, context: Context, standard: str) -> _Attempt:
    objections = context.check(answer.value)
    lines = [f"Request: {percept.text}"]
    if answer.working:
        lines.append(f"Working: {wording.shown(answer.working)}")
    lines.append(f"Answer: {wording.shown(answer.value)}")
    lines += [f"A check rejected it: {objection}" for objection in objections]
    if not objections:
        lines.append("No check rejected it.")
    question = closing.verdict_prompt("\n".join(lines), standard)
    verdict = context.ask(question, schema=closing.VERDICT)
    return _Attempt(answer, objections, verdict["assessment"], verdict["meets"])
