"""A row that is drafted again keeps the drafts that a model made for it, so no call is repeated."""

from msgspec.structs import replace

from multidraft.base.errors import Abstain
from multidraft.formats import records as r
from multidraft.log import Log
from multidraft.story.round import KINDS, Round
from multidraft.story.story import Story, stories


def carried_draft(
    log: Log, story: Story, round_: Round, seat: r.Seat, slot: r.Slot
) -> r.Drafted | None:
    """What this voice drafted for the same reading in an earlier request of the row, if it did.

    Raises Abstain if it abstained then.
    """
    reading = round_.percepts[slot.source].record
    for earlier in stories(log, story.submitted.redraft_of, [r.Submitted, *KINDS]).values():
        then = earlier.round
        seat_then = then.seats.get(slot.by)
        percept = then.percepts.get(slot.source)
        if not (seat_then and seat_then.voice == seat.voice and percept):
            continue
        if percept.record != reading:
            continue
        draft = then.drafts.get(slot)
        if draft and draft.record.form == "answer":
            return replace(draft.record, copy_of=draft.record.copy_of or draft.id)
        ending = then.no_drafts.get(slot)
        if ending and ending.record.state == "passed":
            raise Abstain(ending.record.reason or "it had nothing to offer for this input")
    return None
