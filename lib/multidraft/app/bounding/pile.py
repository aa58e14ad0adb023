"""One job's waiting rows, audits and spot checks, as the row index has them."""

from array import array
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec

from multidraft.app.rows.index import WAITS, RowIndex
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats import records as r
from multidraft.log.base import PAGE
from multidraft.story.projection import as_json

# What stands in for a learned score. It only orders rows: labels soon correct its scale.
_SCORE_OF_OUTCOME: dict[r.Outcome | None, float] = {
    None: 0.0,
    "disputed": 0.5,
    "unconfirmed": 0.8,
    "agreed": 0.95,
    "verified": 0.99,
}
MOST_SPOT_CHECKS = 2000  # older ones have no say on drift

# As Correction.feedback_for: a right answer judges every request of its row, "wrong" only its own.
_WRONG = """(
    SELECT CASE
        WHEN key IS NOT NULL THEN key IS NOT requests.winning_key
        WHEN dismissed OR judged.winning_key IS requests.winning_key THEN 1
    END
    FROM requests judged JOIN feedback ON feedback.request = judged.id
    WHERE judged.row = requests.row AND judged.content = requests.content
    ORDER BY feedback.position DESC LIMIT 1
)"""
_ANSWER = f"""requests.id, rows.id, rows.name, outcome, score, panel, doubted, auditable,
    asked_outcome, required_confidence, max_error, reassessed, {_WRONG},
    rows.request IS requests.id, learned"""
_CURRENT = "FROM rows JOIN requests ON requests.id = rows.request WHERE rows.job = ?1"
_ANY = "FROM requests JOIN rows ON rows.id = requests.row"
_WANTED = "(SELECT key AS place, value FROM json_each(?2)) wanted"


def score_of(outcome: r.Outcome | None, learned_score: float | None) -> float:
    return _SCORE_OF_OUTCOME[outcome] if learned_score is None else learned_score


class Answer(NamedTuple):
    """A request's answer, with what is known of it."""

    request: str
    row_id: int
    name: str
    outcome: r.Outcome | None
    learned_score: float | None
    panel: str
    doubted: bool
    auditable: bool
    asked_outcome: r.Outcome | None
    required_confidence: float | None
    max_error: float | None
    reassessed: int | None
    label: int | None  # 1 if a person found it wrong, and 0 if right
    current: bool  # it is its row's answer
    version: str | None = None  # the log row of what had been learned when it was decided

    @property
    def score(self) -> float:
        return score_of(self.outcome, self.learned_score)

    @property
    def wrong(self) -> bool | None:
        return None if self.label is None else bool(self.label)

    @property
    def is_unseen(self) -> bool:
        return bool(self.current) and self.label is None

    def rule(self, max_error: float) -> AcceptanceRule:
        return AcceptanceRule.bounded(max_error, self.asked_outcome, self.required_confidence)


class GoneAnswer(NamedTuple):
    """It has left an audit's pile: it was drawn, or taken out before a draw or the certificate."""

    answer: Answer
    drawn: bool


class UnseenAnswers:
    """Those of an audit that were unseen at one moment. They are many, so only numbers are held."""

    def __init__(self, pile: "Pile") -> None:
        self._pile = pile
        self._positions = array("q")  # of their requests
        self.row_ids = array("q")
        self.scores = array("d")

    def add(self, position: int, row_id: int, score: float) -> None:
        self._positions.append(position)
        self.row_ids.append(row_id)
        self.scores.append(score)

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[Answer]:
        return self._pile.of_requests_at(self._positions)

    def at(self, places: Sequence[int]) -> Iterator[Answer]:
        return self._pile.of_requests_at([self._positions[place] for place in places])


class FrozenAnswers(NamedTuple):
    """Each of an audit's answers is in one of these."""

    gone: list[GoneAnswer]  # in the order in which they left
    chosen: list[Answer]  # someone chose to label these, or their rows have been drafted again
    unseen: UnseenAnswers


class AuditEntry(NamedTuple):
    position: int
    id: str
    at: float
    size: int
    max_error: float
    assurance: float
    attempt: int
    risk: float
    state: Literal["open", "certified", "withdrawn"]
    certificate_json: str | None
    certified_at: int | None
    reason: str | None

    @property
    def certificate(self) -> r.Certified:
        return msgspec.json.decode(self.certificate_json or "", type=r.Certified)


class Drift(NamedTuple):
    position: int
    checked: int
    wrong: int


class Pile:
    def __init__(self, index: RowIndex, job: str) -> None:
        self.index = index
        self.job = job

    def waiting(self) -> Iterator[Answer]:
        """The rows with no label that are neither accepted nor held for a check, oldest first.

        Only these may be drafted again.
        """
        sql = "SELECT id FROM rows WHERE status = 'to review' AND job = ? AND reviewable = 1"
        found = self.index.tables.select(f"{sql} ORDER BY position", self.job)
        return self.waiting_among([row_id for (row_id,) in found])

    def waiting_among(self, row_ids: Sequence[int]) -> Iterator[Answer]:
        return self._in_pages(row_ids, WAITS)

    def not_waiting_among(self, row_ids: Sequence[int]) -> Iterator[Answer]:
        return self._in_pages(row_ids, f"NOT ({WAITS})")

    def arrivals(self, after: int) -> list[Answer]:
        """The waiting rows that came after a position, and that no audit has had a say on."""
        where = f"{WAITS} AND rows.position > ?2 AND reassessed IS NULL"
        return self._answers(f"{_CURRENT} AND {where} ORDER BY rows.position", after)

    def of_rows(self, row_ids: Sequence[int]) -> Iterator[Answer]:
        """The answers that these rows have now."""
        return self._in_pages(row_ids, "TRUE")

    def accepted_by(self, audit: str) -> list[Answer]:
        """The unseen rows that rest on an audit: its own, and those that were carried over."""
        where = "status = 'accepted' AND audit = ?2"
        return self._answers(f"{_CURRENT} AND {where}", audit)

    def accepted_beyond(self, max_error: float) -> list[Answer]:
        """The unseen rows that were accepted under a looser bound, or under none."""
        where = "status = 'accepted' AND coalesce(max_error, 1) > ?2"
        return self._answers(f"{_CURRENT} AND {where}", max_error)

    def carried_since(self, position: int) -> list[Answer]:
        """The rows that were carried over after a position, seen or not, oldest first."""
        where = "grounds = 'carried' AND requests.job = ?1 AND reassessed > ?2"
        return self._answers(f"{_ANY} WHERE {where} ORDER BY reassessed", position)

    def count_carried_and_wrong(self, position: int) -> int:
        """How many of `carried_since` a person has called wrong, or corrected."""
        where = """status IN ('wrong', 'corrected', 'dismissed')
            AND grounds = 'carried' AND reassessed > ?2"""
        sql = f"SELECT count(*) {_CURRENT} AND {where}"
        return int(self.index.tables.select(sql, self.job, position)[0][0])

    def position_of_carried(self, before: int, count: int) -> int:
        """A position after which `count` rows were carried over before that one, or all were."""
        sql = """SELECT reassessed FROM requests WHERE grounds = 'carried' AND job = ?
            AND reassessed < ? ORDER BY reassessed DESC LIMIT 1 OFFSET ?"""
        found = self.index.tables.select(sql, self.job, before, count)
        return int(found[0][0]) if found else 0

    def spot_checks(self) -> list[Answer]:
        """Those since the last drift, in the order in which they were drawn."""
        drift = self.last_drift()
        where = "grounds = 'spot check' AND requests.job = ?1 AND reassessed > ?2"
        newest = f"{_ANY} WHERE {where} ORDER BY reassessed DESC LIMIT {MOST_SPOT_CHECKS}"
        return self._answers(newest, drift.position if drift else 0)[::-1]

    def tried(self, most: int) -> list[Answer]:
        """The newest answers that were labelled, and scored before that. Oldest first."""
        first_labels = """SELECT min(feedback.position) AS at, request
            FROM feedback JOIN requests ON requests.id = feedback.request
            WHERE job = ?1 GROUP BY row, content"""
        sql = f"""{_ANY} JOIN ({first_labels}) first ON first.request = requests.id
            WHERE auditable ORDER BY first.at DESC LIMIT ?2"""
        return self._answers(sql, most)[::-1]

    def frozen(self, audit: str) -> FrozenAnswers:
        return self.index.tables.read_once(self._frozen, audit)

    def _frozen(self, audit: str) -> FrozenAnswers:
        tables = self.index.tables
        in_audit = f"{_ANY} JOIN frozen ON frozen.request = requests.id WHERE frozen.audit = ?"
        gone_sql = f"SELECT {_ANSWER}, drawn {in_audit} AND turn IS NOT NULL ORDER BY turn"
        rest_sql = f"""SELECT requests.position, rows.id, outcome, score,
                rows.request IS requests.id AND {_WRONG} IS NULL
            {in_audit} AND turn IS NULL ORDER BY rows.position"""
        unseen = UnseenAnswers(self)
        chosen_at = []
        gone = [
            GoneAnswer(Answer(*columns), bool(drawn))
            for *columns, drawn in tables.select(gone_sql, audit)
        ]
        for position, row_id, outcome, score, is_unseen in tables.each(rest_sql, audit):
            if is_unseen:
                unseen.add(position, row_id, score_of(outcome, score))
            else:
                chosen_at.append(position)
        return FrozenAnswers(gone, list(self.of_requests_at(chosen_at)), unseen)

    def of_requests_at(self, positions: Sequence[int]) -> Iterator[Answer]:
        """In that order, whether or not they are still their rows' answers."""
        clauses = f"""FROM {_WANTED} CROSS JOIN requests ON requests.position = wanted.value
            JOIN rows ON rows.id = requests.row ORDER BY place"""
        return self._paged(clauses, positions)

    def audits(self) -> list[AuditEntry]:
        """Oldest first."""
        columns = """position, id, at, size, max_error, assurance, attempt, risk, state,
            certificate, certified_at, reason"""
        sql = f"SELECT {columns} FROM audits WHERE job = ? ORDER BY position"
        return [AuditEntry(*found) for found in self.index.tables.select(sql, self.job)]

    def open_audit(self) -> AuditEntry | None:
        return next((audit for audit in self.audits() if audit.state == "open"), None)

    def attempts_on(self, row_ids: Sequence[int]) -> int:
        """How many audits in a row have come to nothing, for any of these rows."""
        sql = """SELECT coalesce(max(attempt) + 1, 0) FROM audits
            WHERE job = ? AND state = 'withdrawn' AND EXISTS (
                SELECT 1 FROM frozen JOIN requests ON requests.id = frozen.request
                WHERE frozen.audit = audits.id AND row IN (SELECT value FROM json_each(?))
            )"""
        return int(self.index.tables.select(sql, self.job, as_json(row_ids))[0][0])

    def audits_judged_again(self) -> set[str]:
        """The certified audits on whose rows a person has given feedback since."""
        sql = """SELECT id FROM audits WHERE job = ? AND state = 'certified' AND EXISTS (
            SELECT 1 FROM feedback
            CROSS JOIN requests judged ON judged.id = feedback.request
            CROSS JOIN requests ON requests.row = judged.row
            CROSS JOIN frozen ON frozen.request = requests.id AND frozen.audit = audits.id
            WHERE feedback.position > certified_at
        )"""
        return {audit for (audit,) in self.index.tables.select(sql, self.job)}

    def last_drift(self) -> Drift | None:
        sql = "SELECT max(position), checked, wrong FROM drifts WHERE job = ? GROUP BY job"
        found = self.index.tables.select(sql, self.job)
        return Drift(*found[0]) if found else None

    def count_accepted_by_grounds(self) -> dict[r.Grounds | None, int]:
        sql = f"SELECT grounds, count(*) {_CURRENT} AND status = 'accepted' GROUP BY grounds"
        return dict(self.index.tables.select(sql, self.job))

    def count_pruned_and_waiting(self) -> int:
        """How many rows need a person, but cannot be shown until a batch has read them again."""
        sql = f"SELECT count(*) {_CURRENT} AND status = 'to review' AND pruned"
        return int(self.index.tables.select(sql, self.job)[0][0])

    def count_under_way(self) -> int:
        """How many rows are being drafted, or are queued for that."""
        sql = f"SELECT count(*) {_CURRENT} AND status = 'unfinished' AND state IN (?2, ?3)"
        return int(self.index.tables.select(sql, self.job, "queued", "running")[0][0])

    def _in_pages(self, row_ids: Sequence[int], condition: str) -> Iterator[Answer]:
        """In the order of `row_ids`."""
        clauses = f"""FROM {_WANTED}
            CROSS JOIN rows ON rows.id = wanted.value JOIN requests ON requests.id = rows.request
            WHERE rows.job = ?1 AND {condition} ORDER BY place"""
        return self._paged(clauses, row_ids)

    def _paged(self, clauses: str, wanted: Sequence[int]) -> Iterator[Answer]:
        for start in range(0, len(wanted), PAGE):
            yield from self._answers(clauses, as_json(list(wanted[start : start + PAGE])))

    def _answers(self, clauses: str, *parameters: object) -> list[Answer]:
        """In `clauses`, ?1 is the job."""
        found = self.index.tables.select(f"SELECT {_ANSWER} {clauses}", self.job, *parameters)
        return [Answer(*columns) for columns in found]
