"""Each job's track record, as a projection of the log's feedback and proofs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.deciding.track import (
    Lesson,
    Marks,
    Score,
    TrackRecord,
    case_of,
    feedback_lesson,
    marks_in_force,
    proof_lesson,
)
from multidraft.formats import records as r
from multidraft.learning.renaming import Renaming
from multidraft.log import Log, Row
from multidraft.story.projection import LogProjection, as_json, projection_file
from multidraft.story.story import Story, stories
from multidraft.topology import Topology
from multidraft.topology.voices import Voices

# `prune` leaves all of these.
_OUTLINE = (r.Submitted, r.Opened, r.Decided, r.Replied, r.Feedback, r.Retracted)


class Forecast(NamedTuple):
    """The confidence that a decision had, and whether feedback then found it right."""

    confidence: float
    right: bool


def teaches(row: Row[Any]) -> bool:
    """Whether a row may change a track record."""
    if isinstance(row.record, r.Decided):
        return row.record.outcome == "verified"
    return isinstance(row.record, r.Feedback | r.Retracted)


class TrackRecords(LogProjection):
    tables = {
        "lessons": "CREATE TABLE lessons (job, case_, request, lesson,"
        " PRIMARY KEY (job, case_, request)) WITHOUT ROWID",
        "scores": "CREATE TABLE scores (job, name, right_, wrong, PRIMARY KEY (job, name))",
        "forecasts": "CREATE TABLE forecasts (request PRIMARY KEY, job, case_, offset_,"
        " confidence, right_)",
    }
    topics = (r.INPUT, "action.")
    kinds = (r.Feedback, r.Retracted, r.Decided)

    def __init__(self, home: Home, log: Log, renamed: Mapping[str, str] = {}) -> None:
        """`renamed` is for Renaming. It changes the scores, so they get a file of their own."""
        self._renaming = Renaming(log, renamed)
        name = f"track-records-{digest(renamed, 8)}" if renamed else "track-records"
        super().__init__(projection_file(home, name), log)

    def of(self, job: str) -> TrackRecord:
        self.catch_up()
        rows = self.select("SELECT name, right_, wrong FROM scores WHERE job = ?", job)
        return TrackRecord({name: Score(right, wrong) for name, right, wrong in rows})

    def forecasts(self, job: str) -> list[Forecast]:
        """One for each case whose latest feedback is on a decision that had a confidence."""
        self.catch_up()
        latest = """SELECT max(offset_), confidence, right_ FROM forecasts
            WHERE job = ? GROUP BY case_"""
        sql = f"SELECT confidence, right_ FROM ({latest}) WHERE confidence IS NOT NULL"
        rows = self.select(sql, job)
        return [Forecast(confidence, bool(right)) for confidence, right in rows]

    def take(self, rows: Sequence[Row[Any]]) -> None:
        requests = {row.request for row in rows if row.request and teaches(row)}
        for story in stories(self.log, requests, _OUTLINE).values():
            self._learn(story, self._lesson(story))
            self._note_forecast(story)

    def _lesson(self, story: Story) -> Lesson | None:
        decided = story.decided()
        if story.feedback and decided:
            decision = self._renaming.decision(decided[-1])
            return feedback_lesson(decision, story.feedback.record, story.feedback.offset)
        for round_ in decided:
            if lesson := proof_lesson(self._renaming.decision(round_), story.submission.offset):
                return lesson
        return None

    def _learn(self, story: Story, lesson: Lesson | None) -> None:
        """In place of whatever the request taught before."""
        job = story.submitted.job
        case = case_of(story.id, story.submitted)
        self._count(job, self._marks(job, case), times=-1)
        place = (job, case, story.id)
        self.db.execute("DELETE FROM lessons WHERE (job, case_, request) = (?, ?, ?)", place)
        if lesson:
            self.db.execute("INSERT INTO lessons VALUES (?, ?, ?, ?)", (*place, as_json(lesson)))
        self._count(job, self._marks(job, case), times=1)

    def _marks(self, job: str, case: str) -> Marks:
        rows = self.select("SELECT lesson FROM lessons WHERE job = ? AND case_ = ?", job, case)
        return marks_in_force(msgspec.json.decode(lesson, type=Lesson) for (lesson,) in rows)

    def _count(self, job: str, marks: Marks, times: int) -> None:
        sql = "SELECT right_, wrong FROM scores WHERE job = ? AND name = ?"
        for name, mark in marks.items():
            stored = self.select(sql, job, name)
            before = Score(*stored[0]) if stored else Score()
            after = before.plus(mark, times)
            values = (job, name, after.right, after.wrong)
            self.db.execute("REPLACE INTO scores VALUES (?, ?, ?, ?)", values)

    def _note_forecast(self, story: Story) -> None:
        self.db.execute("DELETE FROM forecasts WHERE request = ?", [story.id])
        if story.feedback is None:
            return
        decision = story.decision
        is_right = story.feedback.record.key == decision.winning_key
        case = case_of(story.id, story.submitted)
        place = (story.id, story.submitted.job, case, story.feedback.offset)
        self.db.execute(
            "INSERT INTO forecasts VALUES (?, ?, ?, ?, ?, ?)",
            (*place, decision.confidence, is_right),
        )


class LiveTrackRecord:
    """One job's record for a process that follows the log, and so can tell when it is stale."""

    def __init__(self, home: Home, log: Log, topology: Topology) -> None:
        self._job = topology.name
        self._records = TrackRecords(home, log, Voices(topology).renamed_by_defaults())
        self._track = self._records.of(self._job)
        self._is_stale = False

    def notice(self, row: Row[Any]) -> None:
        if teaches(row):
            self._is_stale = True

    def current(self) -> TrackRecord:
        if self._is_stale:
            self._track = self._records.of(self._job)
            self._is_stale = False
        return self._track

    def close(self) -> None:
        self._records.close()
