"""The vote: evidence first, then voices by their weight. One whole draft wins."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

from multidraft.formats.records import Ballot, Judged, Outcome


class Entrant(Struct, frozen=True):
    draft: str
    voice: str
    judged: Judged

    @property
    def proved(self) -> bool:
        checks = self.judged.checks
        return bool(checks) and any(check.proves and check.passed for check in checks)


class Tally(Struct, frozen=True):
    ballots: tuple[Ballot, ...]
    winner: Ballot | None = None
    outcome: Outcome | None = None
    reason: str = "no draft survived"


def vote(entrants: Sequence[Entrant], weight_of: Callable[[str], float], quorum: int) -> Tally:
    """`entrants` come in roster order, which breaks ties: timing never changes a result."""
    survivors = [each for each in entrants if each.judged.objection is None]
    survivors = [each for each in survivors if not each.judged.setback] or survivors
    drafts_of = Counter(each.voice for each in survivors)
    share = {each.draft: weight_of(each.voice) / drafts_of[each.voice] for each in survivors}
    camps: dict[str | None, list[Entrant]] = defaultdict(list)
    for each in survivors:
        camps[each.judged.key].append(each)
    # Rounded, so that three thirds tie with one.
    weight = {key: round(sum(share[e.draft] for e in camp), 9) for key, camp in camps.items()}
    proved = {key for key, camp in camps.items() if any(each.proved for each in camp)}
    key = max(camps, key=lambda k: (k in proved, weight[k]), default=None)
    camp = camps.get(key, [])
    best = max(camp, key=lambda each: (each.proved, each.judged.exact), default=None)

    given = "plan" if best and best.judged.pending else "answer"

    def lost_because(each: Entrant) -> str | None:
        if each.judged.objection:
            return each.judged.error or f"rejected by {each.judged.objection}"
        if each.draft not in share:
            return f"its plan cannot finish: {each.judged.setback}"
        if best is None or each is best:
            return None
        if each.judged.key == key:
            return f"it gave the same {given} as {best.draft}, which stands for both"
        if key in proved and each.judged.key not in proved:
            return "another answer was proved"
        if weight[each.judged.key] == weight[key]:
            return f"tied at weight {weight[key]:.2f}, and the winner is earlier in the topology"
        return f"outweighed, {weight[each.judged.key]:.2f} against {weight[key]:.2f}"

    ballots = tuple(
        Ballot(
            each.draft,
            each.voice,
            each.judged.key,
            round(share.get(each.draft, 0.0), 4),
            rejected=each.draft not in share,
            proved=each.proved and each.draft in share,
            lost_because=lost_because(each),
        )
        for each in entrants
    )
    if best is None:
        return Tally(ballots)
    winner = next(ballot for ballot in ballots if ballot.draft == best.draft)
    if best.proved:
        proof = next(c.name for c in best.judged.checks if c.proves and c.passed)
        return Tally(ballots, winner, "verified", f"the check {proof} proved it")
    voices = len({each.voice for each in camp})
    against = round(sum(weight.values()) - weight[key], 9)
    reason = f"{voices} voice{'s' * (voices > 1)} gave this {given}, and the quorum is {quorum}"
    if len(camps) > 1:
        reason += f"; weight {weight[key]:.2f} against {against:.2f} for other answers"
    if voices >= quorum and weight[key] > against + 1e-8:
        return Tally(ballots, winner, "agreed", reason)
    return Tally(ballots, winner, "disputed" if len(camps) > 1 else "unconfirmed", reason)
