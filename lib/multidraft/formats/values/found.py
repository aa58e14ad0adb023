"""A value that was found in a text."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

Kind = Literal["date", "money", "number", "identifier", "name", "text"]
Value = date | Decimal | str


@dataclass(frozen=True)
class Found:
    """`text` runs from `start`. For an amount it is the figure alone: in "-$5k", that is "5"."""

    kind: Kind
    start: int
    text: str
    readings: tuple[Value, ...]  # the likeliest first. Several mean that nothing settles it
    before: str = ""  # an amount's sign and currency
    after: str = ""  # and its scale, or whatever else belongs to it
    is_loose: bool = False  # a check lets it pass, but it is not offered: 20240315 as a date

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def printed(self) -> str:
        return self.before + self.text + self.after

    @property
    def value(self) -> Value:
        return self.readings[0]

    @property
    def is_ambiguous(self) -> bool:
        return len(self.readings) > 1
