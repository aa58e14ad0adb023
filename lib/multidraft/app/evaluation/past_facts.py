"""The facts that a check finds when it judges a stored draft again."""

from collections.abc import Callable

from multidraft.base.errors import Unanswered
from multidraft.formats import records as r
from multidraft.log import Log, Row

FactsAbout = Callable[[str], list[r.Fact]]


class PastFacts:
    """`request.known` for one stored draft.

    A question that was put for its request gets the reply on record. Any other is answered from
    `present`, less what was first said after the draft: a later fact may stem from its answer.
    """

    def __init__(self, log: Log, draft: Row[r.Drafted], present: FactsAbout) -> None:
        self._log = log
        self._draft = draft
        self._present = present

    def known(self, *names: str) -> list[r.Fact]:
        reply = self._reply_on_record(names)
        if reply and reply.note:
            raise Unanswered(reply.note)
        facts = reply.facts if reply else self._said_before(names)
        return [fact for fact in facts if fact.standing]

    def _reply_on_record(self, names: tuple[str, ...]) -> r.Recalled | None:
        """The first that came after the draft, since the facts may have changed in the round."""
        rows = self._log.about([self._draft.request or ""], [r.Consulted, r.Recalled])
        questions = [row for row in rows if isinstance(row.record, r.Consulted)]
        alike = {row.id for row in questions if names and row.record.names == names}
        replies: list[Row[r.Recalled]] = [row for row in rows if row.cause in alike]
        later = [reply for reply in replies if reply.at >= self._draft.at]
        first = min(later or replies, key=lambda reply: reply.at, default=None)
        return first.record if first else None

    def _said_before(self, names: tuple[str, ...]) -> tuple[r.Fact, ...]:
        facts = []
        for name in names:
            for fact in self._present(name):
                if any(witness.at <= self._draft.at for witness in fact.support):
                    facts.append(fact)
        return tuple(facts)
