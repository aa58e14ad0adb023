"""What must hold of one request's rows. Each rule is a pure function, and yields its breaches."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from multidraft.base.errors import Error
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.round import Round
from multidraft.story.step_history import StepHistory
from multidraft.story.story import Story

Rows = Sequence[Row[Any]]
Rule = Callable[[Story, Rows], Iterator[str]]


def breaches(request: str, rows: Rows) -> Iterator[r.Flagged]:
    """Every way in which a request's rows break the rules."""
    submissions = [row for row in rows if isinstance(row.record, r.Submitted)]
    if not submissions:
        yield r.Flagged("lost", request, "it has rows, but was never submitted")
        return
    story = Story(submissions[0], rows)
    rules = RULES_AFTER_PRUNING if story.pruned else RULES
    for name, rule in rules.items():
        try:
            for message in rule(story, rows):
                yield r.Flagged(name, request, message)
        except (Error, LookupError, TypeError, ValueError) as error:
            yield r.Flagged(name, request, f"its rows do not fit together: {error}")


def _unaccounted(story: Story, _rows: Rows) -> Iterator[str]:
    """A decision has word of everyone on its round's roster (rule 6)."""
    for round_ in story.decided():
        if round_.decision is None or round_.decision.void:
            continue
        absent = {(absence.by, absence.slot) for absence in round_.decision.absent}
        for reader in round_.readers:
            if not round_.has_read(reader) and (reader, None) not in absent:
                yield f"round {round_.number} was decided with no word of {reader}"
        for slot, _seat in round_.slots():
            if not _has_word_of(round_, slot) and (slot.by, slot) not in absent:
                yield f"round {round_.number} has no word of what {slot.by} made of {slot.source}"


def _has_word_of(round_: Round, slot: r.Slot) -> bool:
    draft = round_.drafts.get(slot)
    if draft is None:
        return slot in round_.no_drafts
    return round_.is_suspended or draft.id in round_.counted


def _foreign_reply(story: Story, _rows: Rows) -> Iterator[str]:
    """The answer is the winning draft's, whole (rule 5)."""
    reply = story.reply
    if reply is None or reply.record.state != "done":
        return
    if story.submitted.taught and reply.record.answer is None:
        return
    winner = story.draft(story.decision.winner or "")
    if winner is None:
        yield f"the reply {reply.id} follows no decision that names a draft"
        return
    plan_state = story.plan_state()
    if plan_state and not plan_state.finished:
        yield f"the reply {reply.id} says done, and a step of its plan is not"
        return

    if winner.id in plan_state.drafts:
        winning_answer = plan_state.result()
    else:
        winning_answer = story.rounds[winner.round].answer(winner)
    if reply.record.answer != winning_answer:
        yield f"the reply {reply.id} is not the answer of the winning draft {winner.id}"


def _ungated(story: Story, rows: Rows) -> Iterator[str]:
    """Only the gate authorises a call (rule 13), and drafting never writes (rule 8)."""
    rulings = {row.id: row.record for row in rows if isinstance(row.record, r.Gated)}
    for call in story.step_history.calls.values():
        intent = call.record
        ruling = rulings.get(call.cause or "")
        if ruling is None or not _allows(ruling, intent):
            yield f"{call.id} calls {intent.tool} with no decision of the gate that allows it"
            continue
        if intent.purpose == "step" and _lacks_approval(call, ruling, story.step_history):
            yield f"{call.id} calls {intent.tool} without the approval that was asked for"
        may_write = intent.place is not None and not story.submitted.read_only
        if intent.effect != "read" and not may_write:
            yield f"{call.id} has {intent.tool} write, in drafting or in a read-only request"


def _allows(ruling: r.Gated, intent: r.ToolBegan) -> bool:
    is_this_call = ruling.tool == intent.tool and ruling.binding == intent.binding
    return is_this_call and ruling.verdict == "allow"


def _lacks_approval(call: Row[r.ToolBegan], ruling: r.Gated, history: StepHistory) -> bool:
    question = history.questions.get(ruling.approval or "")
    if question and question.record.calls:
        asked = question.record
        was_shown = call.record.binding in asked.bindings or call.record.args in asked.calls
        return not was_shown or _replies_to([question], history) != ["yes"]
    at_its_step = history.at(call.record.place, r.Asked)
    questions = [row for row in at_its_step if row.record.binding == call.record.binding]
    was_asked_first = bool(questions) and questions[0].at < call.at
    if not (ruling.approval or was_asked_first):
        return False
    return _replies_to(questions, history) != ["yes"]


def _replies_to(questions: Sequence[Row[r.Asked]], history: StepHistory) -> list[Any]:
    replies = [history.replies.get(question.id) for question in questions]
    return [reply.record.value for reply in replies if reply]


def _repeated(story: Story, _rows: Rows) -> Iterator[str]:
    """No effect is repeated blindly (rule 14)."""
    history = story.step_history
    effects = [call for call in history.calls.values() if call.record.effect != "read"]
    latest_at_step: dict[r.StepId | None, Row[r.ToolBegan]] = {}
    for call in sorted(effects, key=lambda call: call.record.attempt):
        earlier = latest_at_step.get(call.record.place)
        latest_at_step[call.record.place] = call
        if earlier is None or call.record.idempotent:
            continue
        if not (_was_found_absent(earlier, history) or _was_told_to_retry(earlier, history)):
            yield f"{call.id} repeats the effect of {earlier.id}, which nothing showed to be absent"


def _was_found_absent(effect: Row[r.ToolBegan], history: StepHistory) -> bool:
    read_backs = [call for call in history.calls.values() if call.record.about == effect.id]
    endings = [history.endings.get(call.id) for call in read_backs]
    return any(ending.record.result == {"happened": False} for ending in endings if ending)


def _was_told_to_retry(effect: Row[r.ToolBegan], history: StepHistory) -> bool:
    questions = [row for row in history.questions.values() if row.record.binding == effect.id]
    return "retry" in _replies_to(questions, history)


def _doubled(_story: Story, rows: Rows) -> Iterator[str]:
    """What happens once has one row, whatever crashed meanwhile (rules 2 and 11)."""
    counts = Counter(_unique_event(row) for row in rows)
    for event, count in counts.items():
        if event and count > 1:
            yield f"there are {count} rows for its one {event}"


def _unique_event(row: Row[Any]) -> str | None:
    """What the row records, in words, if a request can have only one such."""
    match row.record:
        case r.Submitted():
            return "submission"
        case r.Replied() | r.Cancelled():
            return "ending"
        case r.Opened() | r.Decided():
            return f"{row.record.kind} row of round {row.round}"
        case r.Perceived():
            return f"percept on {row.topic} in round {row.round}"
        case r.Drafted(slot=slot):
            return f"draft of {slot} in round {row.round}"
        case r.Expanded(place=place):
            return f"list of items for step {place.step} of {place.scope}"
        case r.StepEnded(place=place):
            return f"ending of step {place.step} of {place.scope}"
    return None


RULES: dict[str, Rule] = {
    "unaccounted": _unaccounted,
    "foreign_reply": _foreign_reply,
    "ungated": _ungated,
    "repeated": _repeated,
    "doubled": _doubled,
}
RULES_AFTER_PRUNING: dict[str, Rule] = {"doubled": _doubled}  # the others need the bodies
