"""Who on a round's roster has answered, who is still to, and who never will (rule 6)."""

from collections.abc import Mapping

from multidraft.deciding.vote import Entrant
from multidraft.formats import records as r
from multidraft.story.round import Round

_UNJUDGED = r.Judged(error="the round ended before it was answered and checked")


class Attendance:
    """`down` says why each instance that will not come back is down."""

    def __init__(self, round_: Round, down: Mapping[str, str]) -> None:
        self._round = round_
        self._down = down
        self._unread = {*round_.no_percepts, *down} - round_.percepts.keys()
        self._pending_readers: list[str] = []
        self._pending_slots: list[r.Slot] = []
        self.entrants: list[Entrant] = []
        self.awaited: list[str] = []  # the voice of each draft or finding that is to come
        self.absent: list[r.Absence] = []
        self.redrafts: dict[str, r.Slot] = {}  # for a rejected draft, the slot to ask for next
        self.next_tier: int | None = None
        for reader in round_.readers:
            self._note_reader(reader)
        for slot, seat in round_.slots():
            if draft := round_.drafts.get(slot):
                self._note_draft(draft.id, slot, seat)
            elif slot not in round_.no_drafts:
                self._note_empty_slot(slot, seat)

    @property
    def is_complete(self) -> bool:
        return not (self._pending_readers or self.awaited)

    def give_up(self, state: r.Ending, reason: str) -> None:
        """Count as absent whoever has not answered."""
        self.absent += [r.Absence(reader, state, reason) for reader in self._pending_readers]
        self.absent += [r.Absence(slot.by, state, reason, slot) for slot in self._pending_slots]

    def _note_reader(self, reader: str) -> None:
        if self._round.has_read(reader):
            return
        if reader in self._down:
            self.absent.append(r.Absence(reader, "failed", self._down[reader]))
        else:
            self._pending_readers.append(reader)

    def _note_draft(self, draft: str, slot: r.Slot, seat: r.Seat) -> None:
        judged = self._round.judged.get(draft)
        self.entrants.append(Entrant(draft, seat.voice, judged or _UNJUDGED))
        if judged is None:
            self.awaited.append(seat.voice)
            return
        if judged.imaginer:
            self.awaited.append(seat.voice)
        deserves_another = slot.attempt < seat.redrafts and judged.objection and not judged.error
        if deserves_another and slot.again not in self._round.redrafts:
            self.redrafts[draft] = slot.again
            self.awaited.append(seat.voice)

    def _note_empty_slot(self, slot: r.Slot, seat: r.Seat) -> None:
        if slot.source in self._unread:
            reason = f"{slot.source} gave no percept"
            self.absent.append(r.Absence(slot.by, "skipped", reason, slot))
        elif seat.tier > self._round.tier:
            reason = f"tier {seat.tier} was not called"
            self.absent.append(r.Absence(slot.by, "skipped", reason, slot))
            if self.next_tier is None or seat.tier < self.next_tier:
                self.next_tier = seat.tier
        elif slot.by in self._down:
            self.absent.append(r.Absence(slot.by, "failed", self._down[slot.by], slot))
        else:
            self._pending_slots.append(slot)
            self.awaited.append(seat.voice)
