"""The vote: evidence first, then voices by their weight. One whole draft wins (rules 5 and 12)."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from multidraft.formats.records import Ballot, Judged, Outcome

DIGITS = 9  # weights are rounded, so that three thirds tie with one


class Entrant(Struct, frozen=True):
    """A draft in the vote, with what the checks found."""

    draft: str
    voice: str
    judged: Judged

    @property
    def proved(self) -> bool:
        return self.judged.proof is not None


class Tally(Struct, frozen=True):
    ballots: tuple[Ballot, ...]
    winner: Ballot | None = None
    outcome: Outcome | None = None
    reason: str = "no draft survived"


@dataclass
class _Group:
    """The surviving drafts that gave one answer."""

    entrants: list[Entrant]
    weight: float
    proved: bool
    score: float


def vote(
    entrants: Sequence[Entrant],
    weight_of: Callable[[str], float],
    quorum: int,
    scores: Mapping[str, float] = {},
) -> Tally:
    """`entrants` come in roster order, which breaks ties: timing never changes a result.

    `scores` are the answers' learned scores, by key. They pick the winner ahead of the weights.
    """
    survivors = _survivors(entrants)
    if not survivors:
        return Tally(tuple(_rejected_ballot(entrant) for entrant in entrants))
    count = _Count(survivors, weight_of, scores)
    ballots = {entrant.draft: count.ballot(entrant) for entrant in entrants}
    outcome, reason = count.outcome(quorum)
    return Tally(tuple(ballots.values()), ballots[count.winner.draft], outcome, reason)


def _survivors(entrants: Sequence[Entrant]) -> list[Entrant]:
    """A plan that cannot finish survives only if nothing else does."""
    unrejected = [entrant for entrant in entrants if entrant.judged.objection is None]
    sound = [entrant for entrant in unrejected if not entrant.judged.setback]
    return sound or unrejected


def _rejected_ballot(entrant: Entrant) -> Ballot:
    judged = entrant.judged
    if judged.error:
        reason = judged.error
    elif judged.objection:
        reason = f"rejected by {judged.objection}"
    else:
        reason = f"its plan cannot finish: {judged.setback}"
    return Ballot(entrant.draft, entrant.voice, judged.key, rejected=True, lost_because=reason)


class _Count:
    """The weights of the surviving drafts, and the winner that they give."""

    def __init__(
        self,
        survivors: list[Entrant],
        weight_of: Callable[[str], float],
        scores: Mapping[str, float],
    ) -> None:
        self._scores = scores
        drafts_of = Counter(entrant.voice for entrant in survivors)
        self._shares = {
            entrant.draft: weight_of(entrant.voice) / drafts_of[entrant.voice]
            for entrant in survivors
        }
        self._groups = self._by_answer(survivors)
        self._leading = max(
            self._groups.values(), key=lambda group: (group.proved, group.score, group.weight)
        )
        self.winner = max(
            self._leading.entrants, key=lambda entrant: (entrant.proved, entrant.judged.exact)
        )
        self._noun = "plan" if self.winner.judged.pending else "answer"

    def ballot(self, entrant: Entrant) -> Ballot:
        if entrant.draft not in self._shares:
            return _rejected_ballot(entrant)
        return Ballot(
            entrant.draft,
            entrant.voice,
            entrant.judged.key,
            round(self._shares[entrant.draft], 4),
            proved=entrant.proved,
            lost_because=self._lost_because(entrant),
        )

    def outcome(self, quorum: int) -> tuple[Outcome, str]:
        """The support that the winner has, and that in words."""
        if self.winner.proved:
            return "verified", f"the check {self.winner.judged.proof} proved it"
        voices = len({entrant.voice for entrant in self._leading.entrants})
        weight = self._leading.weight
        against = round(sum(group.weight for group in self._groups.values()) - weight, DIGITS)
        has_rivals = len(self._groups) > 1
        supporters = "1 voice" if voices == 1 else f"{voices} voices"
        reason = f"{supporters} gave this {self._noun}, and the quorum is {quorum}"
        if has_rivals:
            reason += f"; weight {weight:.2f} against {against:.2f} for other answers"
        if voices >= quorum and weight > against + 1e-8:
            return self._agreed_unless_in_doubt(quorum, reason)
        if has_rivals:
            return "disputed", reason
        return "unconfirmed", reason

    def _agreed_unless_in_doubt(self, quorum: int, reason: str) -> tuple[Outcome, str]:
        """A shared blind spot is no agreement (rule 20)."""
        entrants = self._leading.entrants
        doubts = [entrant.judged.doubt for entrant in entrants if entrant.judged.doubt]
        sure_voices = {entrant.voice for entrant in entrants if not entrant.judged.doubt}
        if len(sure_voices) >= quorum:
            return "agreed", reason
        return "unconfirmed", f"{reason}; but {doubts[0]}"

    def _by_answer(self, survivors: list[Entrant]) -> dict[str | None, _Group]:
        by_key: dict[str | None, list[Entrant]] = {}
        for entrant in survivors:
            by_key.setdefault(entrant.judged.key, []).append(entrant)
        return {key: self._group(entrants) for key, entrants in by_key.items()}

    def _group(self, entrants: list[Entrant]) -> _Group:
        weight = sum(self._shares[entrant.draft] for entrant in entrants)
        proved = any(entrant.proved for entrant in entrants)
        score = self._scores.get(entrants[0].judged.key or "", 0.0)
        return _Group(entrants, round(weight, DIGITS), proved, round(score, DIGITS))

    def _lost_because(self, entrant: Entrant) -> str | None:
        if entrant is self.winner:
            return None
        own = self._groups[entrant.judged.key]
        leading = self._leading
        if own is leading:
            return f"it gave the same {self._noun} as {self.winner.draft}, which stands for both"
        if leading.proved and not own.proved:
            return "another answer was proved"
        if own.score < leading.score:
            return f"outscored, {own.score:.2f} against {leading.score:.2f}"
        if own.weight == leading.weight:
            return f"tied at weight {own.weight:.2f}, and the winner is earlier in the topology"
        return f"outweighed, {own.weight:.2f} against {leading.weight:.2f}"
