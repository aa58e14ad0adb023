"""Short Term's tables: the answered turns of each named conversation."""

from collections.abc import Sequence
from typing import Any

from multidraft.log import Row
from multidraft.memory.episode import settled_answer
from multidraft.memory.projection import Projection
from multidraft.story import Story
from multidraft.values import as_text

BYTES_A_TOKEN = 3  # fewer than most text takes, so that the budget holds
MOST_TURNS = 200


class Turns(Projection):
    tables = {
        "turns": "CREATE TABLE turns (id INTEGER PRIMARY KEY, conversation, request, tokens);"
        "CREATE INDEX by_conversation ON turns (conversation, id)"
    }

    def take(self, rows: Sequence[Row[Any]]) -> None:
        for story in self.outlines(rows):
            if not (conversation := story.submitted.conversation):
                continue
            self.db.execute("DELETE FROM turns WHERE id = ?", [story.submission.offset])
            has_answer, answer = settled_answer(story)
            if has_answer and not story.forgotten:
                size = len(f"{story.source_text()}{as_text(answer)}".encode()) // BYTES_A_TOKEN + 8
                values = (story.submission.offset, conversation, story.id, size)
                self.db.execute("INSERT INTO turns VALUES (?, ?, ?, ?)", values)

    def before(self, story: Story, tokens: int) -> tuple[list[str], int]:
        """The latest earlier turns that fit, oldest first, and how many were left out."""
        sql = "SELECT request, tokens FROM turns WHERE conversation = ? AND id < ? ORDER BY id DESC"
        place = (story.submitted.conversation, story.submission.offset)
        earlier, kept = self.select(f"{sql} LIMIT {MOST_TURNS}", *place), list[str]()
        for request, size in earlier:
            if (tokens := tokens - size) < 0:
                break
            kept.insert(0, request)
        return kept, len(earlier) - len(kept)
