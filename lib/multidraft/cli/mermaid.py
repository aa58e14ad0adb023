"""A plan as a Mermaid diagram."""

import re
from collections.abc import Iterator

from multidraft.base.values import preview
from multidraft.story.plan_view import PlanView, StepView

FILLS = {
    "done": "#d3f0d8",
    "running": "#d4e9fb",
    "pending": "#f2f2f2",
    "revised": "#e6dcf5",
    "blocked": "#fdeec2",
    "unknown": "#fdeec2",
    "failed": "#fad4d4",
}
LONGEST_LABEL = 60
_NOT_PLAIN = re.compile(r"[^\w .,:/=+-]")


def flowchart(plan: PlanView) -> str:
    """A node for each step, an arrow for each wait, and a dotted one for each revision."""
    steps = {f"s{number}": step for number, step in enumerate(plan.steps)}
    nodes = _nodes_by_step_id(steps)
    lines = ["flowchart TD"]
    for node, step in steps.items():
        title = f"{_label(step.id)}: {_label(step.goal or step.tool or '')}"
        lines.append(f'  {node}["{title}<br>({step.state})"]:::{step.state}')
    for node, step in steps.items():
        lines += _arrows(node, step, nodes)
    for state in dict.fromkeys(step.state for step in plan.steps):
        lines.append(f"  classDef {state} fill:{FILLS[state]},color:#222,stroke:#777")
    return "\n".join(lines)


def _nodes_by_step_id(steps: dict[str, StepView]) -> dict[str, str]:
    """A revision may use an id again. The id then means the step that was not revised."""
    every = {step.id: node for node, step in steps.items()}
    unrevised = {step.id: node for node, step in steps.items() if step.state != "revised"}
    return every | unrevised


def _arrows(node: str, step: StepView, nodes: dict[str, str]) -> Iterator[str]:
    for earlier in step.after:
        if earlier in nodes:
            yield f"  {nodes[earlier]} --> {node}"
    for replacement in step.replaced_by:
        if replacement in nodes:
            yield f'  {node} -. "{_label(step.reason or "revised")}" .-> {nodes[replacement]}'


def _label(text: str) -> str:
    """All but plain characters go as entities, so that no text can end the label."""
    return _NOT_PLAIN.sub(lambda character: f"#{ord(character[0])};", preview(text, LONGEST_LABEL))
