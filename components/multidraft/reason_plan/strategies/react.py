"""Reason, act, observe. Reads happen here; a write ends the draft, as a plan for Action."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Error, Percept, Plan, ToolError, declare
from multidraft.base.values import as_text, preview
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema
from multidraft.reason_plan.strategies import calls, shapes, wording
from multidraft.reason_plan.strategies.calls import ToolCall
from multidraft.reason_plan.strategies.narrowing import LIST_ALL_FILES, tools_to_offer
from multidraft.reason_plan.strategies.steps import (
    Step,
    failed_step,
    fresh_id,
    held_to_expectation,
)
from multidraft.reason_plan.strategies.wandering import WanderingGuard
from multidraft.reason_plan.strategies.wording import Exchange
from multidraft.story.plan_view import Progress
from multidraft.topology.recipes.contracts import prompt_of

ORDERS = (
    "Work in turns. In each, give a short thought, and then one tool call or, once you know it, "
    "the answer. If no tool fits, answer at once."
)
AGAIN = "You have made that call already. Give the answer now."
LAST = "No more calls can be made. Give the answer now."
NO_ACTION = "That was neither a call nor an answer. Reply with one JSON object and nothing else."
SHORT_REQUEST = 300  # characters


def _calling(thought: str, tool: str, args: dict[str, Any]) -> dict[str, Any]:
    return {"thought": thought, "tool": tool, "args": args}


EXAMPLES_BY_TOOL = {
    "file_read": [
        Exchange(
            "Who signed notes/memo.txt?",
            _calling("I must read it.", "file_read", {"path": "notes/memo.txt"}),
        ),
        Exchange(
            "Observation: Lunch is at noon. Signed, Ines",
            {"thought": "It says so.", "answer": "Ines"},
        ),
    ],
    "calculator": [
        Exchange(
            "A van carries 6 crates of 12 bottles. How many bottles is that?",
            _calling("Bottles = crates * bottles in each.", "calculator", {"expression": "6 * 12"}),
        ),
        Exchange("Observation: 72", {"thought": "That is the number of bottles.", "answer": 72}),
        Exchange(
            "A shelf holds 14 mugs and 9 plates. Nora takes 5 mugs. How many mugs are left?",
            _calling(
                "Mugs left = mugs at first - mugs taken.", "calculator", {"expression": "14 - 5"}
            ),
        ),
        Exchange("Observation: 9", {"thought": "That is the mugs left.", "answer": 9}),
    ],
}
EXAMPLES_FOR_OTHER_TOOLS = [
    Exchange("Who painted the Night Watch?", {"thought": "No tool fits.", "answer": "Rembrandt"}),
    Exchange(
        "Will it rain in Rome?", _calling("I need the forecast.", "forecast", {"city": "Rome"})
    ),
    Exchange(
        "Observation: dry", {"thought": "That is all I need.", "answer": "No, it will be dry."}
    ),
]


@declare(uses_model=True)
def react(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    turns: Annotated[int, Meta(ge=1, le=100)] = 6,
    must_call: bool = False,
) -> Answer | Plan:
    dialogue = _Dialogue(percept, context, prompt, must_call)
    for turn in range(1, turns + 1):
        must_end = turn == turns and turns > 1
        if draft := dialogue.take_turn(must_end):
            return draft
    raise Error(f"it had no answer after {turns} turns. Raise its option turns")


class _Dialogue:
    """One draft's turns with the model."""

    def __init__(
        self, percept: Percept, context: Context, prompt: str | None, must_call: bool
    ) -> None:
        self._context = context
        self._must_call = must_call
        self._guard = WanderingGuard()
        self._thoughts: list[str] = []
        self._last_read: Step | None = None
        self._is_repair = False
        self._turns = [wording.objective(percept, context)]
        if context.progress:
            self._is_repair = context.progress.surprise and context.progress.failed is not None
            self._retell_earlier_rounds(percept, context.progress)
        self._tools = tools_to_offer(context, *self._turns)
        self._orders = wording.lines(
            context.task.instruction,
            prompt_of(context.recipe, "goal"),
            prompt,
            ORDERS,
            "Tools:",
            wording.tool_list(self._tools.values()),
        )
        for draft, reason in context.rejected:
            offered = draft.to_dict() if isinstance(draft, Plan) else {"answer": draft}
            self._turns += [as_text(offered), f"That was rejected ({reason}). Try again."]

    def take_turn(self, must_end: bool) -> Answer | Plan | None:
        """The draft, or None if another turn is needed."""
        reply = self._ask(must_end)
        written = calls.read(reply) or {}
        if written.get("thought"):
            self._thoughts.append(as_text(written["thought"]))
        if call := calls.call_in(written):
            return self._act(call, reply, goal=written.get("thought", call.tool))
        if "answer" not in written:
            self._guard.note_failure("a reply that was neither a call nor an answer")
            self._turns += [reply, NO_ACTION]
            return None
        if self._is_repair:
            return self._repair_by_the_last_read()
        return Answer(written["answer"], " ".join(self._thoughts) or None)

    def _act(self, call: ToolCall, reply: str, goal: Any) -> Plan | None:
        if self._guard.is_repeat(call):
            self._turns += [reply, AGAIN]
            return None
        step = {
            "id": fresh_id("act", self._context),
            "tool": call.tool,
            "goal": preview(goal, 160),
            "args": references.escaped(call.args),
        }
        if call.tool in self._tools and not self._tools[call.tool].free:
            steps = held_to_expectation([step], self._context)
            return Plan.from_dict({"steps": steps, "open": not self._is_repair})
        try:
            observed = self._context.call(call.tool, call.args)
        except ToolError as error:
            observed = str(error)
            self._guard.note_failure(observed)
        else:
            self._last_read = step
            self._guard.note_success()
        self._turns += [reply, _observation(observed)]
        return None

    def _repair_by_the_last_read(self) -> Plan:
        """An answer repairs no step, but the read that led to it may stand in for one that read."""
        failed = failed_step(self._context)
        tool = self._context.tools.get(failed.tool) if failed and failed.tool else None
        if self._last_read is None or tool is None or tool.effect != "read":
            raise Abstain("it found no call to put in the failed step's place")
        return Plan.from_dict({"steps": held_to_expectation([self._last_read], self._context)})

    def _ask(self, must_end: bool) -> str:
        was_told_to_answer = self._guard.has_seen_a_repeat
        if must_end and not was_told_to_answer:
            self._turns[-1] += f"\n{LAST}"
        turns = list(self._turns)
        request = turns[0]
        if len(turns) > 1 and len(request) < SHORT_REQUEST and "file_read" in self._tools:
            turns[-1] += f"\n\nThe request: {request}"  # a long observation would bury it
        schema = self._reply_schema(may_call=not must_end and not was_told_to_answer)
        messages = wording.messages(self._orders, self._examples(), turns)
        reply: str = self._context.ask(messages, schema=schema, raw=True)
        return reply

    def _examples(self) -> list[Exchange]:
        examples = []
        for tool, exchanges in EXAMPLES_BY_TOOL.items():
            if tool in self._tools:
                examples += exchanges
        return examples or EXAMPLES_FOR_OTHER_TOOLS

    def _reply_schema(self, may_call: bool) -> Schema:
        thought = {"thought": shapes.text(160)}
        options = []
        if may_call:
            for name, tool in self._tools.items():
                call = {"tool": {"const": name}, "args": shapes.arguments(tool)}
                options.append(shapes.record(thought | call))
        may_answer = len(self._turns) > 1 or not self._must_call
        if may_answer or not options:
            options.append(shapes.record(thought | {"answer": self._answer_schema()}))
        return {"anyOf": options}

    def _answer_schema(self) -> Schema:
        if self._context.task.schema:
            return shapes.inlined(self._context.task.schema)
        if "calculator" in self._tools:
            return {"type": ["string", "number"]}
        return {"type": "string"}

    def _retell_earlier_rounds(self, percept: Percept, progress: Progress) -> None:
        for past in _past_calls(progress):
            if past.was_step:
                self._guard.note_write(past.call)
            reply = _calling("This is next.", past.call.tool, past.call.args)
            self._turns += [as_text(reply), _observation(past.outcome)]
        if news := _news(percept, progress):
            reply = {"thought": "I need to know how that went."}
            self._turns += [as_text(reply), wording.shown(news)]


class _PastCall(NamedTuple):
    round: int
    was_step: bool
    call: ToolCall
    outcome: Any


def _past_calls(progress: Progress) -> list[_PastCall]:
    """This voice's reads and the plan's steps, in the order in which they happened."""
    past = []
    for read in progress.calls:
        call = ToolCall(read.tool, read.args)
        if call != LIST_ALL_FILES:  # that one narrowed the tools; the model did not choose it
            past.append(_PastCall(read.round, False, call, read.error or read.result))
    for step in progress.steps:
        if step.tool and step.state != "pending":
            outcome = step.result if step.state == "done" else step.reason
            past.append(_PastCall(step.round, True, ToolCall(step.tool, step.args), outcome))
    return sorted(past, key=lambda made: (made.round, made.was_step))


def _news(percept: Percept, progress: Progress) -> str:
    """What Perception read beyond the request, unless the last call's result says it all."""
    if not progress.objective:
        return ""
    news = percept.text.removeprefix(progress.objective).strip()
    went_as_planned = progress.steps[-1].tool and not progress.surprise
    if went_as_planned and news != percept.text:
        return ""
    return news


def _observation(result: Any) -> str:
    return f"Observation: {wording.shown(result)}"
