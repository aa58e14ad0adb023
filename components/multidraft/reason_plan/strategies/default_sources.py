"""The sources of a blackboard with no recipe. Those that act or need results add plan steps."""

from functools import partial
from typing import Any

from multidraft import Context, Error, InputError, Percept, Plan
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import check_graph
from multidraft.formats.schemas import complaints
from multidraft.reason_plan.strategies import closing, shapes, wording
from multidraft.reason_plan.strategies.board_loop import Board, Source, settle
from multidraft.reason_plan.strategies.calling.briefs import brief_for
from multidraft.reason_plan.strategies.calling.manners import DIRECTLY
from multidraft.reason_plan.strategies.calling.places import MOST_FILES
from multidraft.reason_plan.strategies.calling.workspace import WorkspaceView
from multidraft.reason_plan.strategies.planning import draft_steps
from multidraft.reason_plan.strategies.steps import Step, earlier_results
from multidraft.topology.recipes.board import REQUEST

ANALYSE = "In one or two sentences, say which facts matter for the request. Do not answer it."
TRIAGE = "In one sentence, say what went wrong and what should be done differently."
STANDARD = "The results hold what is needed to answer the request."
MOST_STEPS = 6


def plan_by_default_sources(percept: Percept, context: Context, board: Board, cycles: int) -> Plan:
    if context.progress:
        board["failure"] = percept.text.removeprefix(context.progress.objective).strip()
    if question := settle(_sources(context), board, context, cycles):
        return question
    if "accepted" not in board:
        raise Error(f"its plan did not pass review: {board['review']['problem']}")
    steps = board["accepted"]["steps"]
    summary = board["summary"] if steps else ""
    return closing.closed_plan(
        steps, board[REQUEST], context, standard=board.get("standard"), summary=summary
    )


def _sources(context: Context) -> list[Source]:
    planner_reads = [REQUEST, "files", "analysis"]
    if context.progress:
        planner_reads.append("triage")
    return [
        Source(
            name="explorer",
            read=(REQUEST,),
            run=lambda inputs: WorkspaceView(context).files[:MOST_FILES],
            write="files",
        ),
        Source(
            name="analyzer",
            read=(REQUEST, "files"),
            run=partial(_think, context, ANALYSE),
            write="analysis",
        ),
        Source(
            name="planner",
            when=("missing accepted",),
            read=tuple(planner_reads),
            read_if_there=("review",),
            run=partial(_plan, context),
            write="plan",
        ),
        Source(
            name="review",
            read=("plan",),
            run=partial(_review, context),
            write="review",
        ),
        Source(
            name="executor",
            when=("review.sound is true",),
            read=("plan",),
            run=lambda inputs: {"steps": inputs["plan"]},
            write="accepted",
        ),
        Source(
            name="failure_triage",
            read=(REQUEST, "failure"),
            run=partial(_think, context, TRIAGE),
            write="triage",
        ),
        Source(
            name="verifier",
            when=("accepted.steps",),
            read=("accepted",),
            run=lambda inputs: STANDARD,
            write="standard",
        ),
        Source(
            name="summarizer",
            read=("accepted",),
            run=lambda inputs: closing.SUMMARIZE,
            write="summary",
        ),
    ]


def _request_with_notes(inputs: Board) -> str:
    lines = [inputs[REQUEST]]
    for key, value in inputs.items():
        if value and key != REQUEST:
            lines.append(f"{key}: {wording.shown(value)}")
    return "\n".join(lines)


def _think(context: Context, orders: str, inputs: Board) -> Any:
    return context.ask(f"{_request_with_notes(inputs)}\n\n{orders}", schema=shapes.text(300))


def _plan(context: Context, inputs: Board) -> list[Step] | Plan:
    notes = dict(inputs)
    review = notes.pop("review", {})
    notes["an earlier plan was refused"] = review.get("problem")
    brief = brief_for(inputs[REQUEST], _request_with_notes(notes), "", context)
    return draft_steps(brief, context, DIRECTLY, MOST_STEPS)


def _review(context: Context, inputs: Board) -> dict[str, Any]:
    problem = _problem_with(inputs["plan"], context)
    if problem is None:
        return {"sound": True}
    return {"sound": False, "problem": problem}


def _problem_with(steps: list[Step], context: Context) -> str | None:
    """Judged by the tools' own schemas, which needs no model."""
    try:
        plan = Plan.from_dict({"steps": steps, "answer": ""})
        check_graph(plan.steps, list(earlier_results(context)), None)
    except InputError as error:
        return str(error)
    for step in plan.steps:
        if not step.tool:
            continue
        if step.tool not in context.tools:
            return f"there is no tool {step.tool}"
        problems = list(complaints(step.args, context.tools[step.tool].schema, _has_reference))
        if problems:
            return f"{step.tool}: {problems[0]}"
    return None


def _has_reference(value: Any) -> bool:
    return bool(references.names(value))
