"""Evidence that owes nothing to the plan: the books, and arithmetic of its own."""

import csv
import re
from decimal import Decimal
from pathlib import Path

import multidraft


def matches_the_books(
    answer: object, request: multidraft.Request
) -> bool | multidraft.Reject | None:
    """Abstains unless the request asks for a percentage of just the invoices in the books."""
    with Path(__file__).with_name("invoices.csv").open(encoding="utf-8") as file:
        amounts = [Decimal(row["amount"]) for row in csv.DictReader(file)]
    asked = re.fullmatch(
        r"add invoices (.*) then take ([0-9.]+) percent of the total", request.text
    )
    if not asked or sorted(map(Decimal, re.findall(r"[0-9.]+", asked[1]))) != sorted(amounts):
        return None
    due = sum(amounts) * Decimal(asked[2]) / 100
    is_due = isinstance(answer, int | float) and abs(Decimal(answer) - due) < Decimal("0.005")
    return is_due or multidraft.Reject("the books give another figure")
