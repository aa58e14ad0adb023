"""The blackboard's built-in specialists. Those that act or need results put steps in the plan."""

from functools import partial
from typing import Any

from multidraft import Context, InputError, Percept, Plan
from multidraft.base.errors import Error
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import check_graph
from multidraft.formats.schemas import complaints
from multidraft.reason_plan.strategies import calls, closing
from multidraft.reason_plan.strategies.planning import draft_steps
from multidraft.reason_plan.strategies.sources import Board, Source, settle
from multidraft.topology.recipes.board import REQUEST

ANALYSE = "In one or two sentences, say which facts matter for the request. Do not answer it."
TRIAGE = "In one sentence, say what went wrong and what should be done differently."
STANDARD = "The results hold what is needed to answer the request."
MOST_STEPS = 6


def _explore(context: Context, _: Board) -> Any:
    lister = context.tools.get("file_list")
    return (
        context.call(*calls.LISTING)["files"][: calls.MOST_FILES] if lister and lister.free else []
    )


def _noted(given: Board) -> str:
    others = [
        f"{key}: {calls.shown(value)}" for key, value in given.items() if value and key != REQUEST
    ]
    return "\n".join([given[REQUEST], *others])


def _think(context: Context, orders: str, given: Board) -> Any:
    return context.ask(f"{_noted(given)}\n\n{orders}", schema=calls.text(300))


def _plan(context: Context, given: Board) -> Any:
    review = given.pop("review", {})
    text = _noted(given | {"an earlier plan was refused": review.get("problem")})
    return draft_steps(text, context, None, MOST_STEPS, may_ask=False)


def _review(context: Context, given: Board) -> dict[str, Any]:
    """By the tools' own schemas, which needs no model."""
    done = list(context.progress.results) if context.progress else []
    try:
        steps = Plan.from_dict({"steps": given["plan"], "answer": ""}).steps
        check_graph(steps, done, None)
    except InputError as error:
        return {"sound": False, "problem": str(error)}
    for step in (each for each in steps if each.tool):
        if (tool := context.tools.get(step.tool or "")) is None:
            return {"sound": False, "problem": f"there is no tool {step.tool}"}
        for problem in complaints(step.args, tool.schema, lambda v: bool(references.names(v))):
            return {"sound": False, "problem": f"{step.tool}: {problem}"}
    return {"sound": True}


def staffed(percept: Percept, context: Context, board: Board, cycles: int) -> Plan:
    if context.progress:
        board["failure"] = percept.text.removeprefix(context.progress.objective).strip()
    waits = ("triage",) if context.progress else ()
    sources = [
        Source("explorer", "files", partial(_explore, context), (REQUEST,)),
        Source("analyzer", "analysis", partial(_think, context, ANALYSE), (REQUEST, "files")),
        Source(
            "planner",
            "plan",
            partial(_plan, context),
            (REQUEST, "files", "analysis", *waits),
            heeds=("review",),
            when=("missing accepted",),
        ),
        Source("review", "review", partial(_review, context), ("plan",)),
        Source(
            "executor",
            "accepted",
            lambda given: {"steps": given["plan"]},
            ("plan",),
            when=("review.sound is true",),
        ),
        Source("failure_triage", "triage", partial(_think, context, TRIAGE), (REQUEST, "failure")),
        Source("verifier", "standard", lambda _: STANDARD, ("accepted",), when=("accepted.steps",)),
        Source("summarizer", "summary", lambda _: closing.SUMMARIZE, ("accepted",)),
    ]
    if question := settle(sources, board, context, cycles):
        return question
    if "accepted" not in board:
        raise Error(f"its plan did not pass review: {board['review']['problem']}")
    steps, standard = board["accepted"]["steps"], board.get("standard")
    return closing.closed(
        steps, board[REQUEST], context, standard, board["summary"] if steps else ""
    )
