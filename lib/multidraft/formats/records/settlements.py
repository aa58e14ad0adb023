"""What is written on `input` so that programs can follow the settled rows."""

from typing import Any, Literal

from multidraft.formats.records.base import Record

Event = Literal["settled", "corrected", "withdrawn"]


class Settlement(Record, frozen=True):
    """A row has become settled, has another answer than its last settlement, or is so no longer.

    It is no row of the request that it names, so `prune` leaves it, as it does a reply.
    """

    kind = "settlement"
    job: str
    event: Event
    key: str  # the same in all of a row's settlements, even if its input moves
    revision: int  # of the row, from 1
    row: str
    origin: str | None
    status: str
    answer: Any = None  # with dates as ISO 8601
    request: str | None = None
    content: str | None = None  # the hash of the input that the answer is for
    columns: str | None = None  # the hash of the other cells of its line. None if they are pruned

    @property
    def substance(self) -> tuple[Any, ...]:
        """Equal for two settlements of a row that give a receiver the same."""
        return self.answer, self.content, self.columns
