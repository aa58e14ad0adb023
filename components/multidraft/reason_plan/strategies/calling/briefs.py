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
        is_unfinished=context.progress is not None and context.progress.surprise,
        wants_a_number=bool(types) and types <= {"number", "integer"},
    )


def news_in(text: str, context: Context) -> str:
    """What Perception read beyond the request, unless the calls so far say it all."""
    progress = context.progress
    if progress is None or not progress.objective:
        return ""
    news = text.removeprefix(progress.objective).strip()
    is_the_usual_account = news != text
    about = progress.failed or progress.steps[-1]
    if is_the_usual_account and about.tool:
        return "" if progress.failed or not progress.surprise else progress.trigger
    return wording.shown(news)


def past_calls(context: Context) -> list[tuple[int, Call]]:
    """The plan's calls that have ended, each after its round. Of a set, only the whole is told."""
    progress = context.progress
    if progress is None:
        return []
    calls = []
    for step in progress.steps:
        is_an_item = "/" in step.id and step.id.rpartition("/")[2].isdigit()
        is_told_by_another = step in progress.alike or (is_an_item and step != progress.failed)
        if step.tool and step.state != "pending" and not is_told_by_another:
            calls.append((step.round, _as_call(step, step.tool, context)))
    return calls


def _as_call(step: StepView, name: str, context: Context) -> Call:
    tool = context.tools.get(name, ToolInfo(name, "", {}, "read", free=False))
    args = step.args if step.for_each is not None else references.escaped(step.args)
    is_a_specialists = context.progress is not None and not context.progress.objective
    known_as = step.id.rpartition("/")[2] if is_a_specialists else step.id
    if step.state == "done":
        return Call(known_as, tool, args, step.for_each, result=step.result)
    return Call(known_as, tool, args, step.for_each, UNKNOWN, step.reason or step.state)
