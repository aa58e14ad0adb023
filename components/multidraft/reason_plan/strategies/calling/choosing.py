"""Shortlisting the tools, asking whether any fits, and choosing one. The router does the same.

The request's words give each tool its odds, and the model's own chances are multiplied in. A sure
model so overrules the words, and the words overrule a model that can hardly tell.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from multidraft import Context
from multidraft.reason_plan.strategies import shapes
from multidraft.reason_plan.strategies.calling import replies
from multidraft.reason_plan.strategies.calling.relevance import IN_NAME
from multidraft.reason_plan.strategies.wording import Message

NONE = "none"
SHORTLIST = 5
# An overlap above which a tool is likelier than none: two words of its name; or for a later call,
# one that no call so far accounts for.
FITS_AT_FIRST = 2 * IN_NAME - 0.5
FITS_LATER = IN_NAME - 0.5
LOG_ODDS_A_POINT = 1.0
MOST_AGAINST = 1.5  # a request may be worded quite unlike its tool, or in another language
MOST_FOR = 4.0
AGAINST_MADE_UP = 4.0
LEAST_CHANCE = 1e-4


@dataclass(frozen=True)
class Choice:
    """The likeliest tool, and the log-odds that it fits at all."""

    tool: str
    log_odds: float = math.inf

    def fits(self, made_up: float = 0.0) -> bool:
        """`made_up` is the share of its required arguments that the request does not give."""
        return self.log_odds - AGAINST_MADE_UP * made_up > 0


@dataclass(frozen=True)
class Odds:
    """`overlaps` has the shortlist, in the topology's order."""

    overlaps: Mapping[str, float]
    fits_at: float

    @classmethod
    def of(cls, overlaps: Mapping[str, float], fits_at: float) -> "Odds":
        best = sorted(overlaps, key=lambda name: -overlaps[name])[:SHORTLIST]
        return cls({name: overlap for name, overlap in overlaps.items() if name in best}, fits_at)

    @property
    def beyond_doubt(self) -> str | None:
        """The tool that the words alone settle on, if there is one."""
        ranked = sorted(self.overlaps.values(), reverse=True)
        runner_up = ranked[1] if len(ranked) > 1 else 0
        if ranked[0] > FITS_AT_FIRST + 1 and ranked[0] - runner_up >= IN_NAME:
            return max(self.overlaps, key=lambda name: self.overlaps[name])
        return None

    def choice(self, chances: Mapping[str, float]) -> Choice:
        """Given the model's chances. Some tool must fit, unless NONE is among those."""
        highest = max(self.overlaps.values())

        def log_odds(name: str) -> float:
            behind = LOG_ODDS_A_POINT * (highest - self.overlaps[name])
            return _log(chances.get(name, 0)) - min(behind, MOST_FOR)

        best = max(self.overlaps, key=log_odds)
        if NONE not in chances:
            return Choice(best)
        by_words = LOG_ODDS_A_POINT * (self.overlaps[best] - self.fits_at)
        by_model = _log(1 - chances[NONE]) - _log(chances[NONE])
        return Choice(best, min(max(by_words, -MOST_AGAINST), MOST_FOR) + by_model)


def ask_which(
    context: Context, messages: list[Message], odds: Odds, options: list[str]
) -> Choice | str:
    """The choice; or the reply, if it is something else. Not every server enforces a schema."""
    reply = context.reply(messages, schema=shapes.record({"tool": {"enum": options}}))
    written = replies.read(reply.text) or {}
    if list(written) != ["tool"] or written["tool"] not in options:
        return reply.text
    said = {option: float(option == written["tool"]) for option in options}
    return odds.choice(reply.chances(options, "tool") or said)


def _log(chance: float) -> float:
    return math.log(max(chance, LEAST_CHANCE))
