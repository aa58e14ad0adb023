"""Answers as CSV or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from multidraft.app.intake.answers import Standing
from multidraft.base.values import as_text

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")  # noqa: RUF001
_FIRST = ("id", "status")
_LAST = ("outcome", "confidence", "state", "error", "duplicate_of", "origin", "request", "text")


def as_json_lines(answers: Sequence[Standing]) -> str:
    return "".join(f"{json.dumps(msgspec.to_builtins(each))}\n" for each in answers)


def _cell(value: Any) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""
    if value is None or type(value) in (int, float):
        return value
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _answer_cells(answer: Any) -> dict[str, Any]:
    if not isinstance(answer, dict):
        return {} if answer is None else {"answer": answer}
    taken = (*_FIRST, *_LAST)
    return {f"answer.{k}" if k.lower() in taken else k: value for k, value in answer.items()}


def as_csv(answers: Sequence[Standing], delimiter: str = ",") -> str:
    """An object's fields each get a column."""
    cells = [_answer_cells(each.answer) for each in answers]
    names = [*_FIRST, *(dict.fromkeys(name for row in cells for name in row) or ["answer"]), *_LAST]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, names))
    for each, own in zip(answers, cells, strict=True):
        row = {name: getattr(each, name) for name in (*_FIRST, *_LAST)} | own
        writer.writerow(_cell(row.get(name)) for name in names)
    return text.getvalue()


def csv_bytes(text: str) -> bytes:
    """Without the mark, Excel takes UTF-8 for Windows-1252. Plain ASCII is spared it."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
