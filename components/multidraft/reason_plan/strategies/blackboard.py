"""Sources contribute to a shared board. A recipe's own replace the default ones."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Percept, Plan, declare
from multidraft.base.values import digest
from multidraft.formats.plan import references
from multidraft.reason_plan.strategies import wording
from multidraft.reason_plan.strategies.board_loop import Board, Source, settle
from multidraft.reason_plan.strategies.default_sources import plan_by_default_sources
from multidraft.reason_plan.strategies.steps import earlier_results, failed_step
from multidraft.topology.recipes import contracts
from multidraft.topology.recipes.board import REQUEST


@declare(uses_model=True)
def blackboard(
    percept: Percept, context: Context, *, cycles: Annotated[int, Meta(ge=1, le=100)] = 8
) -> Answer | Plan:
    board: Board = {REQUEST: wording.objective(percept, context)}
    authored = contracts.directives(context.recipe, "source", contracts.Source)
    if not authored:
        return plan_by_default_sources(percept, context, board, cycles)
    if failed_step(context):
        raise Abstain("its sources do not repair plans")
    sources = [_runnable(source, context, is_last=source is authored[-1]) for source in authored]
    if plan := settle(sources, board, context, cycles):
        return plan
    written = [source.write for source in sources if source.write in board]
    if not written:
        raise Abstain("no source had anything to do")
    return Answer(board[written[-1]], f"The board has: {', '.join(board)}.")


def _runnable(source: contracts.Source, context: Context, is_last: bool) -> Source:
    keys = dict.fromkeys([*source.read, *references.names(source.args)])
    run = partial(_run, source, context, is_last)
    return Source(source.name, source.write, run, read=tuple(keys), when=source.when)


def _run(source: contracts.Source, context: Context, is_last: bool, inputs: Board) -> Any:
    if source.tool:
        return _call(source.name, source.tool, references.filled(source.args, inputs), context)
    if source.prompt:
        seen = [f"{key}: {wording.shown(value)}" for key, value in inputs.items()]
        prompt = "\n\n".join([*seen, source.prompt])
        if is_last and source.schema is None and context.task.schema is not None:
            return context.answer(prompt)
        return context.ask(prompt, schema=source.schema)
    if len(inputs) == 1:
        (only,) = inputs.values()
        return only
    return inputs


def _call(source_name: str, tool: str, args: dict[str, Any], context: Context) -> Any:
    """A read's result. Any other call is a plan in one round, and a result in the next."""
    if tool not in context.tools or context.tools[tool].free:
        return context.call(tool, args)
    step_id = f"source-{digest([source_name, args], 8)}"
    results = earlier_results(context)
    if step_id in results:
        return results[step_id]
    step = {"id": step_id, "goal": source_name, "tool": tool, "args": references.escaped(args)}
    return Plan.from_dict({"steps": [step], "open": True})
