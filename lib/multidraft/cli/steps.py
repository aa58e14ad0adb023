"""A plan's steps and its questions, in words and as a Mermaid diagram."""

import json
import re
from collections.abc import Iterator

from multidraft.base.values import preview
from multidraft.cli import show
from multidraft.story.plan_view import (
    PlanView,
    Prediction,
    Question,
    StepView,
    call_in_words,
    plan_view,
)
from multidraft.story.result import questions_of
from multidraft.story.story import Story

_FILLS = {
    "done": "#d3f0d8",
    "running": "#d4e9fb",
    "pending": "#f2f2f2",
    "revised": "#e6dcf5",
    "blocked": "#fdeec2",
    "unknown": "#fdeec2",
    "failed": "#fad4d4",
}


def prediction_lines(predicted: Prediction | None) -> Iterator[str]:
    if predicted and (predicted.diff or not predicted.unknown):
        yield show.field("predicts", predicted.diff or "the plan changes no file", 10**5)
    if predicted and predicted.failure:
        yield show.field("predicts", f"it fails at {predicted.failure}")
    for step, why in predicted.unknown.items() if predicted else ():
        yield show.field("unknown", why if step == "*" else f"step {step}: {why}")


def question_lines(question: Question) -> Iterator[str]:
    """The arguments are whole and in JSON, so that none can pass for another or hide its end."""
    kind = {"approval": "approve?", "unknown": "did it happen?", "input": "question"}[question.kind]
    yield f"{question.id}  {kind}  request {question.request}, step {question.step}"
    if question.goal:
        yield show.field("goal", preview(question.goal, 200))
    if question.tool:
        yield show.field("tool", f"{question.tool} ({question.effect})")
        for name, value in (question.args or {}).items():
            yield f"    {preview(name)} = {json.dumps(value, ensure_ascii=False)}"
    yield show.field("why" if question.kind == "approval" else "asks", question.message, 10**6)
    yield from prediction_lines(question.predicted)
    options = [preview(each) for each in question.schema.get("enum", ())]
    plain = question.schema == {"type": "string"}
    yield show.field("reply", " or ".join(options) or ("any text" if plain else question.schema))
    if question.expires_at:
        yield show.field("expires", show.when(question.expires_at))


class Announcer:
    """Prints each question once, for a command that waits while someone else replies."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def __call__(self, story: Story) -> None:
        for question in questions_of(story):
            if question.id not in self._told:
                self._told.add(question.id)
                show.say("\n".join(question_lines(question)))


class Steps:
    """Prints each step of the chosen plan once it has ended."""

    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def __call__(self, story: Story) -> None:
        plan_state = story.plan_state()
        for plan_step, step in zip(plan_state.history, plan_view(plan_state).steps, strict=True):
            if (ending := plan_state.ending(plan_step)) and (
                step.id,
                step.round,
            ) not in self._shown:
                self._shown.add((step.id, step.round))
                told = preview(step.reason or step.result, 100)
                show.say(f"  step {step.id} ({preview(step.goal, 50)}) {ending.state}: {told}")


def _step_lines(step: StepView, width: int) -> Iterator[str]:
    def field(name: str, value: object) -> str:
        return show.field(name, value, 600, width + 15)

    yield f"  {step.id:<{width}}  {f'[{step.state}]':<10} {preview(step.goal, 100)}".rstrip()
    if step.why:
        yield field("why", step.why)
    if step.tool or step.delegate:
        yield field("call", call_in_words(step, 300))
    if step.after:
        yield field("after", ", ".join(step.after))
    for ruled in step.gate:
        if not (ruled.verdict == "allow" and ruled.reason.endswith(("allows it", "reads back"))):
            yield field("gate", f"{ruled.verdict}: {ruled.reason}")
    surprised = step.state in ("revised", "failed")
    if step.result is not None:
        yield field("observed" if surprised else "result", step.result)
    if step.reason:
        yield field("trigger" if surprised else "note", step.reason)
    if step.state == "revised":
        yield field("replaced", f"by {', '.join(step.replaced_by) or 'nothing'}")


def plan_lines(plan: PlanView) -> Iterator[str]:
    yield f"plan  {preview(plan.objective, 200)}"
    width = max((len(step.id) for step in plan.steps), default=0)
    for step in plan.steps:
        yield from _step_lines(step, width)


def _label(text: object, width: int) -> str:
    """All but plain characters go as entities, so that no text can end the label."""
    return re.sub(r"[^\w .,:/=+-]", lambda found: f"#{ord(found[0])};", preview(text, width))


def mermaid(plan: PlanView) -> str:
    lines, nodes = ["flowchart TD"], {f"s{n}": step for n, step in enumerate(plan.steps)}
    live = {step.id: node for node, step in nodes.items() if step.state != "revised"}
    named = {step.id: node for node, step in nodes.items()} | live
    for node, step in nodes.items():
        title = f"{_label(step.id, 60)}: {_label(step.goal or step.tool or '', 60)}"
        lines.append(f'  {node}["{title}<br>({step.state})"]:::{step.state}')
    for node, step in nodes.items():
        lines += [f"  {named[name]} --> {node}" for name in step.after if name in named]
        trigger = _label(step.reason or "revised", 60)
        heirs = [named[name] for name in step.replaced_by if name in named]
        lines += [f'  {node} -. "{trigger}" .-> {heir}' for heir in heirs]
    for state in dict.fromkeys(step.state for step in plan.steps):
        lines.append(f"  classDef {state} fill:{_FILLS[state]},color:#222,stroke:#777")
    return "\n".join(lines)
