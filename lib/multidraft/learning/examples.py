"""The examples that a job may learn from: feedback, taught rows and proofs (rule 21)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log import Log, Row
from multidraft.log.base import PAGE
from multidraft.story.projection import LogProjection, as_json, projection_file
from multidraft.story.story import WITHOUT_CALLS, Story, stories

MOST_EXAMPLES = 10_000  # the newest


class Confirmed(Struct, frozen=True):
    """An input with its right answer."""

    request: str
    answer: Any
    material: r.Retained
    name: str | None = None
    media: str | None = None
    file: str | None = None  # its hash, until it is pruned


class ExampleId(NamedTuple):
    request: str
    digest: str  # of all that it teaches


class Snapshot(NamedTuple):
    """The examples at one moment, oldest first, and how far each topic had been read then."""

    examples: list[ExampleId]
    through: dict[str, int]


class _Ruling(NamedTuple):
    """What one request's feedback or proof says about its input."""

    by_feedback: bool
    position: int  # on the topic `input`
    request: str
    content: str
    key: str | None
    is_right: bool  # else the answer with this key is wrong, and the right one is not known
    digest: str | None  # None if its input is not read yet, or was pruned before the ruling


def confirmed_in(story: Story) -> Confirmed | None:
    """What a request teaches, whatever has been said of other requests with the same input."""
    if story.reply is None or story.told_to_forget or not story.stands_alone:
        return None
    if story.feedback and story.feedback.record.key is not None:
        answer = story.feedback.record.answer
    elif story.feedback is None and story.decision.outcome == "verified":
        answer = story.reply.record.answer
    else:
        return None
    material = story.retained if story.pruned else _material(story)
    if material is None or not material.document.text.strip() or story.step_history.calls:
        return None
    given = story.submitted
    file = given.file.hash if given.file else None
    return Confirmed(story.id, answer, material, given.name, given.media, file)


def _material(story: Story) -> r.Retained | None:
    if story.committed() or (story.submitted.media and not story.round.percepts):
        return None
    round_ = story.round
    drafts = [
        (seat, draft)
        for seat, draft in round_.seated_drafts()
        if draft.id in round_.counted and draft.record.learned is None
        if round_.answer(draft) is not None
    ]
    answers = tuple((seat.voice, round_.answer(draft)) for seat, draft in drafts)
    likelihoods = tuple(draft.record.likelihood for _, draft in drafts)
    return r.Retained(story.source(), answers, likelihoods if any(likelihoods) else ())


class Examples(LogProjection):
    """One job's. An input counts once, however many rows and requests have had it."""

    tables = {
        "rulings": """CREATE TABLE rulings (
            by_feedback, position, request PRIMARY KEY, content, key, is_right, digest)""",
        "confirmed": "CREATE TABLE confirmed (request PRIMARY KEY, body)",
        "forgets": "CREATE TABLE forgets (content PRIMARY KEY, position)",
    }
    topics = (r.INPUT, "action.")
    kinds = (r.Feedback, r.Retracted, r.Forgotten, r.Pruned, r.Decided, r.Replied)

    def __init__(self, home: Home, log: Log, job: str) -> None:
        self._job = job
        super().__init__(projection_file(home, f"examples-{digest(job, 8)}"), log)

    def take(self, rows: Sequence[Row[Any]]) -> None:
        sql = "SELECT request FROM rulings WHERE request IN (SELECT value FROM json_each(?))"
        ruled = {request for (request,) in self.select(sql, as_json([row.request for row in rows]))}
        changing = [row for row in rows if row.request in ruled or _may_teach(row)]
        found = stories(self.log, {row.request for row in changing if row.request}, WITHOUT_CALLS)
        own = {story.id: story for story in found.values() if story.submitted.job == self._job}
        for story in own.values():
            self._note(story)
        for row in changing:
            if isinstance(row.record, r.Forgotten) and row.request in own:
                content = own[row.request].submitted.content
                self.db.execute("REPLACE INTO forgets VALUES (?, ?)", (content, row.offset))

    def snapshot(self) -> Snapshot:
        self.catch_up()
        sql = """SELECT rulings.* FROM rulings LEFT JOIN forgets USING (content)
            WHERE rulings.position > coalesce(forgets.position, 0)"""
        with self.reading():
            rulings = [_Ruling(*columns) for columns in self.select(sql)]
            through = self.positions()
        by_content = defaultdict(list)
        for ruling in sorted(rulings):
            by_content[ruling.content].append(ruling)
        standing = filter(None, map(_in_force, by_content.values()))
        newest = sorted(standing, key=lambda ruling: ruling.position)[-MOST_EXAMPLES:]
        return Snapshot([ExampleId(one.request, one.digest or "") for one in newest], through)

    def load(self, requests: Sequence[str]) -> Iterator[Confirmed]:
        """In no order, and without any that has been forgotten since it was listed."""
        sql = "SELECT body FROM confirmed WHERE request IN (SELECT value FROM json_each(?))"
        for start in range(0, len(requests), PAGE):
            for (body,) in self.select(sql, as_json(requests[start : start + PAGE])):
                yield msgspec.msgpack.decode(body, type=Confirmed)

    def _note(self, story: Story) -> None:
        self.db.execute("DELETE FROM rulings WHERE request = ?", [story.id])
        self.db.execute("DELETE FROM confirmed WHERE request = ?", [story.id])
        if story.told_to_forget or not story.stands_alone:
            return
        if story.feedback is None and story.decision.outcome != "verified":
            return  # its feedback was taken back
        confirmed = confirmed_in(story)
        self.db.execute(
            "INSERT INTO rulings VALUES (?, ?, ?, ?, ?, ?, ?)", _ruling(story, confirmed)
        )
        if confirmed:
            body = msgspec.msgpack.encode(confirmed)
            self.db.execute("INSERT INTO confirmed VALUES (?, ?)", (story.id, body))


def _may_teach(row: Row[Any]) -> bool:
    if isinstance(row.record, r.Decided):
        return row.record.outcome == "verified"
    return isinstance(row.record, r.Feedback | r.Forgotten)


def _ruling(story: Story, confirmed: Confirmed | None) -> _Ruling:
    feedback = story.feedback
    right_key = feedback.record.key if feedback else story.decision.winning_key
    taught = None
    if confirmed:
        material = confirmed.material
        taught = digest([confirmed.answer, material.document.text, material.answers])
    return _Ruling(
        by_feedback=feedback is not None,
        position=(feedback or story.submission).offset,
        request=story.id,
        content=story.submitted.content,
        key=right_key or story.decision.winning_key,
        is_right=right_key is not None,
        digest=taught,
    )


def _in_force(rulings: list[_Ruling]) -> _Ruling | None:
    """Of the rulings on one input, in order: the latest holds, and feedback outranks a proof."""
    standing = None
    for ruling in rulings:
        is_about_the_same_answer = standing is not None and standing.key == ruling.key
        if ruling.is_right and ruling.digest:
            standing = ruling
        elif ruling.is_right != is_about_the_same_answer:
            standing = None  # it was called wrong, or replaced by one whose input is gone
    return standing
