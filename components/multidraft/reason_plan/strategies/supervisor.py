"""A plan in words first, and then one call a turn, to specialists or to the operator."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from multidraft import Answer, Context, Error, Percept, Plan, ToolError, declare
from multidraft.base.values import as_text, digest
from multidraft.reason_plan.strategies import shapes, wording
from multidraft.reason_plan.strategies.calling import replies
from multidraft.reason_plan.strategies.calling.choosing import Odds, ask_which
from multidraft.reason_plan.strategies.calling.replies import ToolCall
from multidraft.reason_plan.strategies.steps import failed_step, fresh_id
from multidraft.reason_plan.strategies.supervisor_calls import (
    ASK,
    DESCRIPTIONS,
    FAN_OUT,
    FINISH,
    INVOKE,
    ROUTE,
    Team,
)
from multidraft.reason_plan.strategies.wandering import WanderingGuard
from multidraft.reason_plan.strategies.wording import Exchange
from multidraft.story.plan_view import Call, Progress
from multidraft.topology.recipes import templates
from multidraft.topology.recipes.contracts import Instruction, directive

TEMPLATE = """You supervise specialists, and work unattended. {task}
First state your plan. Then make one call a turn, until you call finish_task with the answer.
Specialists:
{roster}
Calls, whose input is the user's request unless you give another:
{tools}"""
PLAN = "plan"  # the key in the model's first reply, and the name of that turn on record
GO_ON = "Go on."
EXAMPLES = [
    Exchange(
        "Who signed the memo?", {PLAN: "Have the specialist that fits do it, then give its reply."}
    ),
    Exchange(GO_ON, {"tool": ROUTE, "args": {}}),
    Exchange("Result: Ines", {"tool": FINISH, "args": {"answer": "Ines"}}),
]


def _validate(instruction: str = TEMPLATE, **other_options: object) -> None:
    templates.check_template(instruction)


@declare(uses_model=True, validate=_validate)
def supervisor(
    percept: Percept,
    context: Context,
    *,
    instruction: str = TEMPLATE,
    turns: Annotated[int, Meta(ge=1, le=100)] = 8,
) -> Answer | Plan:
    if authored := directive(context.recipe, "instruction", Instruction):
        instruction = authored.template
    dialogue = _Dialogue(percept, context, instruction)
    if not dialogue.has_plan:
        dialogue.state_plan()
    for turn in range(1, turns + 1):
        must_end = turn == turns and turns > 1
        if draft := dialogue.take_turn(must_end):
            return draft
    raise Error(f"it had not finished after {turns} turns. Raise its option turns")


class _Dialogue:
    """One draft's turns with the model. The first is the request, and the second the plan."""

    def __init__(self, percept: Percept, context: Context, template: str) -> None:
        self._context = context
        self._team = Team(context)
        self._guard = WanderingGuard()
        self._orders = templates.filled(
            template,
            roster=self._team.in_words(),
            tools="\n".join(f"- {name}{what}" for name, what in DESCRIPTIONS.items()),
            task=context.task.instruction or "",
        )
        self._turns = [wording.objective(percept, context)]
        if context.progress:
            self._retell_earlier_rounds(context.progress)

    @property
    def has_plan(self) -> bool:
        return len(self._turns) > 1

    def state_plan(self) -> None:
        for _, reason in self._context.rejected:
            self._turns[0] += f"\nA draft was rejected: {reason}"
        plan = self._context.turn(PLAN, {}, self._ask_for_plan)
        self._turns += [as_text({PLAN: plan}), GO_ON]

    def take_turn(self, must_end: bool) -> Answer | Plan | None:
        """The draft, or None if another turn is needed."""
        reply = self._ask_for_call(must_end)
        try:
            call = self._new_call_in(reply)
            carry_out = partial(self._team.carry_out, call, default_input=self._turns[0])
            result = self._context.turn(call.tool, call.args, carry_out)
        except ToolError as error:
            self._guard.note_failure(str(error))
            self._turns += [reply, f"Result: {error}"]
            return None
        self._guard.note_success()
        if call.tool == FINISH:
            return Answer(result, working=self._turns[1])
        if isinstance(result, Plan):
            return _as_own(result, call, self._context)
        self._turns += [reply, f"Result: {wording.shown(result)}"]
        return None

    def _ask_for_plan(self) -> Any:
        messages = wording.messages(self._orders, EXAMPLES, self._turns)
        return self._context.ask(messages, schema=shapes.record({PLAN: shapes.text(300)}))[PLAN]

    def _ask_for_call(self, must_end: bool) -> str:
        """The call is chosen first, and then only its own arguments are asked for."""
        messages = wording.messages(self._orders, EXAMPLES, self._turns)
        # At first, a request that names its specialists is for them alone.
        has_a_result = self._turns[-1] != GO_ON
        named = [] if has_a_result else self._team.named_in(self._turns[0])
        name = FINISH
        if not must_end and not self._guard.has_seen_a_repeat:
            options = list(DESCRIPTIONS)
            if named:
                options = [INVOKE, ASK] if len(named) == 1 else [INVOKE, FAN_OUT, ASK]
            chosen = ask_which(self._context, messages, Odds(dict.fromkeys(options, 0), 0), options)
            if isinstance(chosen, str):
                return chosen
            name = chosen.tool
        schema = shapes.record({"tool": {"const": name}, "args": self._team.arguments(name, named)})
        reply: str = self._context.ask(messages, schema=schema, raw=True)
        return reply

    def _new_call_in(self, reply: str) -> ToolCall:
        call = replies.call_in(replies.read(reply) or {})
        if call is None or call.tool not in DESCRIPTIONS:
            raise ToolError(f"that was no call. Make one of: {', '.join(DESCRIPTIONS)}")
        if self._guard.is_repeat(call):
            raise ToolError("you have made that call already. Finish now")
        return call

    def _retell_earlier_rounds(self, progress: Progress) -> None:
        """The latest plan on record, and the calls since."""
        for past in progress.calls:
            if past.tool == PLAN and past.result:
                self._turns[1:] = [as_text({PLAN: past.result}), GO_ON]
            if past.tool not in DESCRIPTIONS:
                continue
            ended_its_round = past.result is None and not past.error
            if ended_its_round:
                self._guard.note_write(ToolCall(past.tool, past.args))
            if self.has_plan:
                reply = as_text({"tool": past.tool, "args": past.args})
                self._turns += [reply, f"Result: {wording.shown(_outcome(past, progress))}"]


def _outcome(past: Call, progress: Progress) -> Any:
    """What came of a call. One that ended its round has the outcome of its last step."""
    if past.error:
        return past.error
    prefix = _step_id_prefix(ToolCall(past.tool, past.args))
    of_its_round = [step for step in progress.steps if step.round == past.round]
    steps = [step for step in of_its_round if step.id.startswith(prefix)]
    if steps:
        return steps[-1].result if steps[-1].state == "done" else steps[-1].reason
    return "it was not carried out" if past.result is None else past.result


def _step_id_prefix(call: ToolCall) -> str:
    kind = "ask" if call.tool == ASK else "turn"
    return f"{kind}-{digest([call.tool, call.args], 4)}"


def _as_own(plan: Plan, call: ToolCall, context: Context) -> Plan:
    """A specialist's steps or a question, under ids by which the next round finds them."""
    prefix = _step_id_prefix(call)
    new_ids = {}
    for number, step in enumerate(plan.steps, 1):
        new_ids[step.id] = fresh_id(f"{prefix}-{number}", context)
    steps = tuple(replace(step.renamed(new_ids), id=new_ids[step.id]) for step in plan.steps)
    return replace(plan, steps=steps, answer=None, open=failed_step(context) is None)
