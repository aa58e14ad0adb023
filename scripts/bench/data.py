"""The benchmark sets: which rows tune, which are reported, and how an answer is scored.

Scoring is written apart from the product's own comparison, so that a fault there cannot flatter it.
"""

import json
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from dateutil import parser

Row = dict[str, Any]
NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?|-?\.\d+")


def read_lines(path: Path) -> list[Row]:
    if not path.exists():
        return []
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_lines(path: Path, rows: list[Row]) -> Path:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return path


def last_number(value: object) -> float | None:
    found = NUMBER.findall(str(value))
    return float(found[-1].replace(",", "")) if found else None


def same_number(answer: object, expected: object) -> bool:
    ours, theirs = last_number(answer), last_number(expected)
    return ours is not None and theirs is not None and abs(ours - theirs) < 1e-4


def _day(value: object) -> date | None:
    text = str(value).strip("() ")
    year_first = bool(re.match(r"20\d\d[-/.]?[01]\d", text))
    try:
        return parser.parse(text, dayfirst=not year_first, ignoretz=True).date()
    except (ValueError, OverflowError):
        return None


def letters(value: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(value).lower())


def same_day(answer: object, expected: object) -> bool:
    day = _day(expected)
    return _day(answer) == day if day else answer == expected


def same_receipt(answer: Any, expected: Any) -> bool:
    if not isinstance(answer, dict):
        return False
    return (
        letters(answer.get("company")) == letters(expected["company"])
        and same_number(answer.get("total"), expected["total"])
        and same_day(answer.get("date"), expected["date"])
    )


def same_span(answer: object, expected: object) -> bool:
    """SQuAD's exact match: case, punctuation and articles do not count."""

    def words(value: object) -> list[str]:
        bare = str(value).lower().translate(str.maketrans("", "", string.punctuation))
        return [word for word in bare.split() if word not in ("a", "an", "the")]

    return answer is not None and words(answer) == words(expected)


@dataclass(frozen=True)
class DataSet:
    name: str
    model: str | None
    tune: slice
    report: slice
    right: Callable[[Any, Any], bool]

    def rows(self, folder: Path, split: str) -> list[Row]:
        rows = read_lines(folder / f"{self.name}.jsonl")
        if not rows:
            raise SystemExit(f"{folder} has no {self.name}.jsonl. Name the folder with the data.")
        return rows[{"tune": self.tune, "report": self.report, "all": slice(None)}[split]]


SETS = {
    data.name: data
    for data in (
        DataSet("recorded-drafts", None, slice(330), slice(None), same_number),
        DataSet("word-problems", "smollm2-1.7b", slice(100), slice(-100, None), same_number),
        DataSet("receipts", "smollm2-360m", slice(200), slice(-100, None), same_receipt),
        DataSet("passages", "smollm2-360m", slice(40), slice(40, None), same_span),
    )
}
