"""What a strategy hands to a Caller: its brief, and the calls of the request's earlier rounds."""

from multidraft import Context, Plan
from multidraft.base.values import as_text
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.plan import references
from multidraft.formats.schemas import types_of
from multidraft.reason_plan.strategies import wording
from multidraft.reason_plan.strategies.calling.made import UNKNOWN, Call
from multidraft.reason_plan.strategies.calling.situation import Brief
from multidraft.story.plan_view import StepView


def brief_for(request: str, shown: str, hint: str, context: Context) -> Brief:
    """`hint` is a recipe's or an option's prompt."""
    notes = []
    for draft, reason in context.rejected:
        offered = draft.to_dict().get("steps", []) if isinstance(draft, Plan) else draft
        notes.append(f"This was rejected ({reason}): {wording.shown(as_text(offered))}")
    types = types_of(context.task.schema or {})
    return Brief(
        request=request,
        shown=wording.lines(shown, *notes),
        orders=wording.lines(context.task.instruction, hint),
        hint=hint,
        wants_a_number=bool(types) and types <= {"number", "integer"},
    )


def past_call(step: StepView, context: Context) -> Call | None:
    """None for a step that has not ended, or that is one of a set that went well."""
    is_item = step.id.rpartition("/")[2].isdigit() and "/" in step.id
    if step.state == "pending" or (is_item and step.state == "done"):
        return None
    name = step.tool or step.delegate or "ask_the_operator"
    tool = context.tools.get(name, ToolInfo(name, "", {}, "read", free=False))
    args = step.args if step.for_each is not None else references.escaped(step.args)
    if step.state == "done":
        return Call(step.id, tool, args, step.for_each, result=step.result)
    return Call(step.id, tool, args, step.for_each, UNKNOWN, step.reason or step.state)
