"""Short Term's tables: the answered turns of each named conversation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from multidraft.base.values import as_text
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.memory.episode import has_settled_answer, settled_answer
from multidraft.memory.tables import MemoryTables
from multidraft.story.story import Story

BYTES_PER_TOKEN = 3  # fewer than most text takes, so that the budget holds
TOKENS_AROUND_A_TURN = 8
MOST_TURNS = 200


class Turn(NamedTuple):
    request: str
    tokens: int


class Turns(MemoryTables):
    """A turn's `id` is the offset of its submission. Its `place` is that of its first try."""

    tables = {
        "turns": """
            CREATE TABLE turns (id INTEGER PRIMARY KEY, conversation, place, request, tokens);
            CREATE INDEX by_conversation ON turns (conversation, place)""",
    }

    def take(self, rows: Sequence[Row[Any]]) -> None:
        for story in self.stories_of(rows):
            conversation = story.submitted.conversation
            if not conversation:
                continue
            turn_id = story.submission.offset
            self.db.execute("DELETE FROM turns WHERE id = ?", [turn_id])
            if has_settled_answer(story) and not story.forgotten:
                turn = (turn_id, conversation, self._place(story), story.id, _tokens(story))
                self.db.execute("INSERT INTO turns VALUES (?, ?, ?, ?, ?)", turn)

    def before(self, story: Story) -> list[Turn]:
        """The earlier turns of a request's conversation, newest first, each as its last try."""
        # Beside max(), SQLite takes the other columns from the row that has the maximum.
        sql = """
            SELECT request, tokens, max(id) FROM turns WHERE conversation = ? AND place < ?
            GROUP BY place ORDER BY place DESC LIMIT ?
        """
        found = self.select(sql, story.submitted.conversation, self._place(story), MOST_TURNS)
        return [Turn(request, tokens) for request, tokens, _ in found]

    def _place(self, story: Story) -> int:
        submission = story.submission
        while submission.record.retry_of:
            [submission] = self.log.about([submission.record.retry_of], [r.Submitted])
        return submission.offset


def _tokens(story: Story) -> int:
    text = story.source_text() + as_text(settled_answer(story))
    return len(text.encode()) // BYTES_PER_TOKEN + TOKENS_AROUND_A_TURN
