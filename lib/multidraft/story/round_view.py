"""A round's percepts and drafts, as a result shows them."""

from collections.abc import Iterator
from typing import Any

from msgspec import field
from msgspec.structs import replace

from multidraft.formats import records as r
from multidraft.formats.item import Item
from multidraft.log import Row
from multidraft.story.plan_view import Prediction, prediction_of
from multidraft.story.round import Round
from multidraft.story.story import Story


class Reading(Item, frozen=True, kw_only=True):
    id: str | None
    round: int
    by: str
    state: str
    text: str | None = None
    error: str | None = None


class Draft(Item, frozen=True, kw_only=True):
    id: str | None
    round: int
    by: str
    source: str = field(name="from")
    state: str
    kind: str | None = None
    answer: Any = None
    checks: tuple[r.Finding, ...] = ()
    lost_because: str | None = None
    voice: str
    recipe: str | None = None
    recipe_reason: str | None = None
    weight: float | None = None
    sample: int = 0
    attempt: int = 0
    prompt: str | None = None
    plan: dict[str, Any] | None = None
    working: str | None = None
    sureness: dict[str, float] = {}
    likelihood: dict[str, float] = {}
    learned: str | None = None
    copy_of: str | None = None
    recalled: tuple[r.Recall, ...] = ()
    predicted: Prediction | None = None
    error: str | None = None


class Support(Item, frozen=True, kw_only=True):
    """Of the voices with a surviving draft, how many gave the winner's value for one field."""

    voices: int
    of: int
    others: list[Any]
    score: float | None = None


def readings_of(story: Story, round_: Round) -> Iterator[Reading]:
    """One entry for each reader that has ended."""
    for reader in round_.readers:
        blank = Reading(id=None, round=round_.number, by=reader, state="cancelled")
        if percept := round_.percepts.get(reader):
            yield replace(blank, id=percept.id, state="read", text=percept.record.words)
        elif absence := _absence(round_, reader, None):
            yield replace(blank, state=absence.state, error=absence.reason)
        elif ending := round_.no_percepts.get(reader):
            yield replace(
                blank, id=ending.id, state=ending.record.state, error=ending.record.reason
            )
        elif story.cancelled:
            yield blank


def drafts_of(story: Story, round_: Round) -> Iterator[Draft]:
    """One entry for each slot that has ended, and for drafts from outside the roster."""
    voices = {slot: seat.voice for slot, seat in round_.slots()}
    voices |= {slot: draft.record.voice for slot, draft in round_.drafts.items()}
    for slot, voice in voices.items():
        blank = _blank_draft(round_, slot, voice)
        ending = round_.no_drafts.get(slot)
        ending_id = ending.id if ending else None
        if draft := round_.drafts.get(slot):
            yield _drafted(story, round_, draft, blank)
        elif absence := _absence(round_, slot.by, slot):
            yield _not_drafted(blank, ending_id, absence.state, absence.reason)
        elif ending:
            yield _not_drafted(blank, ending_id, ending.record.state, ending.record.reason)
        elif story.cancelled:
            yield _not_drafted(blank, None, "cancelled", "it was cancelled")


def support_of(round_: Round, decision: r.Decided) -> dict[str, Support]:
    """For each field of the winning answer, if that is an object."""
    winner = round_.judged.get(decision.winner or "")
    if winner is None:
        return {}
    surviving = [ballot for ballot in decision.ballots if not ballot.rejected]
    found = {}
    for name, key in winner.fields.items():
        support = _field_support(round_, surviving, name, key)
        found[name] = replace(support, score=decision.field_scores.get(name))
    return found


def _field_support(round_: Round, ballots: list[r.Ballot], name: str, winning_key: str) -> Support:
    supporters = set()
    rival_values = {}  # by key
    for ballot in ballots:
        key = round_.judged[ballot.draft].fields.get(name)
        draft = round_.draft(ballot.draft)
        if key == winning_key:
            supporters.add(ballot.voice)
        elif key is not None and draft is not None:
            rival_values[key] = round_.answer(draft).get(name)
    voices = {ballot.voice for ballot in ballots}
    return Support(voices=len(supporters), of=len(voices), others=list(rival_values.values()))


def _absence(round_: Round, by: str, slot: r.Slot | None) -> r.Absence | None:
    for absence in round_.decision.absent if round_.decision else ():
        if absence.by == by and absence.slot == slot:
            return absence
    return None


def _blank_draft(round_: Round, slot: r.Slot, voice: str) -> Draft:
    """With all that the slot and the roster tell."""
    seat = round_.seats.get(slot.by)
    return Draft(
        id=None,
        round=round_.number,
        by=slot.by,
        source=slot.source,
        state="drafted",
        voice=voice,
        recipe=seat.recipe if seat else None,
        recipe_reason=seat.recipe_reason if seat else None,
        sample=slot.sample,
        attempt=slot.attempt,
    )


def _not_drafted(blank: Draft, row: str | None, state: r.Ending, reason: str | None) -> Draft:
    return replace(
        blank,
        id=row,
        state=state,
        lost_because=reason or "it had nothing to offer for this input",
        error=reason if state == "failed" else None,
    )


def _drafted(story: Story, round_: Round, draft: Row[r.Drafted], blank: Draft) -> Draft:
    record = draft.record
    judged = round_.judged.get(draft.id) or r.Judged()
    view = replace(
        blank,
        id=draft.id,
        state="failed" if judged.error else "drafted",
        kind=record.form,
        answer=round_.answer(draft),
        checks=judged.checks,
        prompt=record.value if record.form == "prompt" else None,
        plan=record.value if record.form == "plan" else None,
        working=record.working,
        sureness=record.sureness,
        likelihood=record.likelihood,
        learned=record.learned,
        copy_of=record.copy_of,
        recalled=record.recalled,
        predicted=prediction_of(story, draft.id) if record.form == "plan" else None,
        error=judged.error,
    )
    if round_.decision is None:
        return view
    for ballot in round_.decision.ballots:
        if ballot.draft == draft.id:
            return replace(view, weight=ballot.weight, lost_because=ballot.lost_because)
    if record.slot.by in round_.seats:
        return replace(view, state="late", lost_because="it came after the decision")
    return replace(view, state="late", lost_because="its instance was not on the round's roster")
