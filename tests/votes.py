"""Plain builders for drafts in a vote, and for the decisions that they come to."""

from msgspec.structs import replace

from multidraft.deciding.vote import Entrant, vote
from multidraft.formats import records as r


def ballot(voice, answer):
    """A draft that no check has anything to say of."""
    return Entrant("", voice, r.Judged(str(answer)))


def proved(voice, answer):
    return Entrant("", voice, r.Judged(str(answer), (r.Finding("proof", True, proves=True),)))


def rejected(voice, answer):
    return Entrant("", voice, r.Judged(str(answer), (r.Finding("sum", False, reason="too low"),)))


def decide(*entrants, weights=None):
    """The drafts are named "draft 0", "draft 1" and so on. A voice weighs 1 unless told."""
    named = [replace(entrant, draft=f"draft {number}") for number, entrant in enumerate(entrants)]
    tally = vote(named, lambda voice: (weights or {}).get(voice, 1), quorum=2)
    winner = tally.winner.draft if tally.winner else None
    return r.Decided(tally.reason, winner, tally.outcome, ballots=tally.ballots)
