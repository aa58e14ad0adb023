"""Short Term's tables: the answered turns of each named conversation."""

from collections.abc import Sequence
from typing import Any

from multidraft.base.values import as_text
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.memory.episode import settled_answer
from multidraft.story.projection import Projection
from multidraft.story.story import Story

BYTES_A_TOKEN = 3  # fewer than most text takes, so that the budget holds
MOST_TURNS = 200


class Turns(Projection):
    tables = {
        "turns": "CREATE TABLE turns (id INTEGER PRIMARY KEY, conversation, place, request,"
        " tokens); CREATE INDEX by_conversation ON turns (conversation, place)"
    }

    def take(self, rows: Sequence[Row[Any]]) -> None:
        for story in self.outlines(rows):
            if not (conversation := story.submitted.conversation):
                continue
            self.db.execute("DELETE FROM turns WHERE id = ?", [story.submission.offset])
            has_answer, answer = settled_answer(story)
            if has_answer and not story.forgotten:
                size = len(f"{story.source_text()}{as_text(answer)}".encode()) // BYTES_A_TOKEN + 8
                values = (story.submission.offset, conversation, self._place(story), story.id, size)
                self.db.execute("INSERT INTO turns VALUES (?, ?, ?, ?, ?)", values)

    def _place(self, story: Story) -> int:
        """A retry takes the place of the turn that it drafts again."""
        row = story.submission
        while row.record.retry_of:
            (row,) = self._log.about([row.record.retry_of], [r.Submitted])
        return row.offset

    def before(self, story: Story, tokens: int) -> tuple[list[str], int]:
        """The latest earlier turns that fit, oldest first, and how many were left out."""
        earlier = self.select(
            "SELECT request, tokens, max(id) FROM turns WHERE conversation = ? AND place < ?"
            " GROUP BY place ORDER BY place DESC LIMIT ?",
            *(story.submitted.conversation, self._place(story), MOST_TURNS),
        )
        kept: list[str] = []
        for request, size, _ in earlier:
            if (tokens := tokens - size) < 0:
                break
            kept.insert(0, request)
        return kept, len(earlier) - len(kept)
