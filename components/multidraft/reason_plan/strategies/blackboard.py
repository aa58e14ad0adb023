"""Sources contribute to a shared board. A recipe's own replace the built-in specialists."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Answer, Context, Percept, Plan
from multidraft.base.errors import Abstain
from multidraft.base.values import digest
from multidraft.formats.plan import references
from multidraft.formats.traits import declare
from multidraft.reason_plan.strategies import calls
from multidraft.reason_plan.strategies.sources import Board, Source, settle
from multidraft.reason_plan.strategies.staff import staffed
from multidraft.topology.recipes import contracts as c
from multidraft.topology.recipes.board import REQUEST


@declare(uses_model=True)
def blackboard(
    percept: Percept, context: Context, *, cycles: Annotated[int, Meta(ge=1, le=100)] = 8
) -> Answer | Plan:
    board: Board = {REQUEST: calls.objective(percept, context)}
    if not (authored := c.every(context.recipe, "source", c.Source)):
        return staffed(percept, context, board, cycles)
    if context.progress and context.progress.failed:
        raise Abstain("its sources do not repair plans")
    sources = [
        Source(
            each.name,
            each.write,
            partial(_authored, each, context, is_last=each is authored[-1]),
            tuple(dict.fromkeys([*each.read, *references.names(each.args)])),
            when=each.when,
        )
        for each in authored
    ]
    if plan := settle(sources, board, context, cycles):
        return plan
    if not (written := [each.write for each in authored if each.write in board]):
        raise Abstain("no source had anything to do")
    return Answer(board[written[-1]], f"The board has: {', '.join(board)}.")


def _authored(source: c.Source, context: Context, given: Board, is_last: bool) -> Any:
    if source.tool:
        args, tool = references.filled(source.args, given), context.tools.get(source.tool)
        if tool is None or tool.free:
            return context.call(source.tool, args)
        name = f"source-{digest([source.name, args], 8)}"
        if context.progress and name in context.progress.results:
            return context.progress.results[name]
        step: dict[str, Any] = {"id": name, "goal": source.name, "tool": source.tool}
        return Plan.from_dict({"steps": [step | {"args": references.escaped(args)}], "open": True})
    if source.prompt:
        seen = [f"{key}: {calls.shown(value)}" for key, value in given.items()]
        asked = "\n\n".join([*seen, source.prompt])
        if is_last and source.schema is None and context.task.schema is not None:
            return context.answer(asked)
        return context.ask(asked, schema=source.schema)
    return next(iter(given.values())) if len(given) == 1 else given
