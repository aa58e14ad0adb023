"""Evidence that owes nothing to the plan: the books, and arithmetic of its own."""

import csv
import re
from decimal import Decimal
from pathlib import Path

import multidraft

QUESTION = re.compile(
    r"add invoices (?P<amounts>.*) then take (?P<percent>[0-9.]+) percent of the total"
)
HALF_A_CENT = Decimal("0.005")


def matches_the_books(
    answer: object, request: multidraft.Request
) -> bool | multidraft.Reject | None:
    """Abstains unless the request asks for a percentage of just the invoices in the books."""
    asked = QUESTION.fullmatch(request.text)
    if not asked:
        return None
    amounts = [Decimal(amount) for amount in re.findall(r"[0-9.]+", asked["amounts"])]
    if sorted(amounts) != sorted(_amounts_in_the_books()):
        return None
    due = sum(amounts) * Decimal(asked["percent"]) / 100
    if isinstance(answer, int | float) and abs(Decimal(answer) - due) < HALF_A_CENT:
        return True
    return multidraft.Reject("the books give another figure")


def _amounts_in_the_books() -> list[Decimal]:
    with Path(__file__).with_name("invoices.csv").open(encoding="utf-8") as file:
        return [Decimal(row["amount"]) for row in csv.DictReader(file)]
