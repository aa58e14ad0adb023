"""What must hold of one request's rows. Each rule is a pure function of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from multidraft.base.errors import Error
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.story import Story

Rows = Sequence[Row[Any]]


def _unaccounted(story: Story, _: Rows) -> Iterator[str]:
    for round_ in story.decided():
        if not round_.decision or round_.decision.void:
            continue
        absent = {(each.by, each.slot) for each in round_.decision.absent}
        for reader in round_.readers:
            if not round_.has_read(reader) and (reader, None) not in absent:
                yield f"round {round_.number} was decided with no word of {reader}"
        for slot, _seat in round_.slots():
            draft = round_.drafts.get(slot)
            counted = round_.is_suspended or (draft and draft.id in round_.counted)
            ended = counted if draft else slot in round_.no_drafts
            if not ended and (slot.by, slot) not in absent:
                yield f"round {round_.number} has no word of what {slot.by} made of {slot.source}"


def _foreign_reply(story: Story, _: Rows) -> Iterator[str]:
    if not story.reply or story.reply.record.state != "done":
        return
    won, answer = story.draft(story.decision.winner or ""), story.reply.record.answer
    if won is None:
        yield f"the reply {story.reply.id} follows no decision that names a draft"
        return
    plan_state = story.plan_state()
    if plan_state and not plan_state.finished:
        yield f"the reply {story.reply.id} says done, and a step of its plan is not"
    elif answer != (
        plan_state.result() if won.id in plan_state.drafts else story.rounds[won.round].answer(won)
    ):
        yield f"the reply {story.reply.id} is not the answer of the winning draft {won.id}"


def _ungated(story: Story, rows: Rows) -> Iterator[str]:
    rulings = {row.id: row.record for row in rows if isinstance(row.record, r.Gated)}
    step_history = story.step_history
    for call in step_history.calls.values():
        intent, ruling = call.record, rulings.get(call.cause or "")
        same = ruling and (ruling.tool, ruling.binding) == (intent.tool, intent.binding)
        if not (ruling and same and ruling.verdict == "allow"):
            yield f"{call.id} calls {intent.tool} with no decision of the gate that allows it"
            continue
        asked = [
            q for q in step_history.at(intent.place, r.Asked) if q.record.binding == intent.binding
        ]
        replies = [
            step_history.replies[q.id].record.value for q in asked if q.id in step_history.replies
        ]
        if (
            intent.purpose == "step"
            and (ruling.approval or (asked and asked[0].at < call.at))
            and replies != ["yes"]
        ):
            yield f"{call.id} calls {intent.tool} without the approval that was asked for"
        if intent.effect != "read" and (story.submitted.read_only or not intent.place):
            yield f"{call.id} has {intent.tool} write, in drafting or in a read-only request"


def _repeated(story: Story, _: Rows) -> Iterator[str]:
    step_history = story.step_history
    effects = [row for row in step_history.calls.values() if row.record.effect != "read"]
    last: dict[r.StepId | None, Row[r.ToolBegan]] = {}
    for call in sorted(effects, key=lambda row: row.record.attempt):
        earlier, last[call.record.place] = last.get(call.record.place), call
        if earlier is None or call.record.idempotent:
            continue
        looks = [
            step_history.endings.get(c.id)
            for c in step_history.calls.values()
            if c.record.about == earlier.id
        ]
        asked = [q.id for q in step_history.questions.values() if q.record.binding == earlier.id]
        absent = any(look and look.record.result == {"happened": False} for look in looks)
        told = any(
            step_history.replies[q].record.value == "retry"
            for q in asked
            if q in step_history.replies
        )
        if not (absent or told):
            yield f"{call.id} repeats the effect of {earlier.id}, which nothing showed to be absent"


def _doubled(story: Story, rows: Rows) -> Iterator[str]:
    def place(row: Row[Any]) -> object:
        match row.record:
            case r.Submitted() | r.Replied() | r.Cancelled():
                return "submission" if isinstance(row.record, r.Submitted) else "ending"
            case r.Opened() | r.Decided():
                return f"{row.record.kind} row of round {row.round}"
            case r.Perceived():
                return f"percept on {row.topic} in round {row.round}"
            case r.Drafted(slot=slot):
                return f"draft of {slot} in round {row.round}"
            case r.StepEnded(place=at):
                return f"ending of step {at.step} of {at.scope}"
        return None

    for what, count in Counter(filter(None, map(place, rows))).items():
        if count > 1:
            yield f"there are {count} rows for its one {what}"


RULES: dict[str, Callable[[Story, Rows], Iterator[str]]] = {
    "unaccounted": _unaccounted,
    "foreign_reply": _foreign_reply,
    "ungated": _ungated,
    "repeated": _repeated,
    "doubled": _doubled,
}


def breaches(request: str, rows: Rows) -> Iterator[r.Flagged]:
    submission = next((row for row in rows if isinstance(row.record, r.Submitted)), None)
    if submission is None:
        yield r.Flagged("lost", request, "it has rows, but was never submitted")
        return
    story = Story(submission, rows)
    for name, rule in ({"doubled": _doubled} if story.pruned else RULES).items():
        try:
            yield from (r.Flagged(name, request, message) for message in rule(story, rows))
        except (Error, LookupError, TypeError, ValueError) as error:
            yield r.Flagged(name, request, f"its rows do not fit together: {error}")
