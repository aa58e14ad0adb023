"""What speaks for a span being a document's total or its sender, before anything is learned.

These two fields are asked of most documents, and seldom stand beside just their own name.
"""

import functools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

from cleanco.termdata import terms_by_country

from multidraft.formats.values import Found, letters_and_digits

TOTAL_WORDS = (
    *("total", "totaal", "totale", "payable", "due", "gross", "ttc", "payer", "pagar", "razem"),
    *("summe", "gesamtbetrag", "bruttosumme", "rechnungsbetrag", "zahlbetrag", "итого", "合計"),
)
SENDER_WORDS = (
    *("supplier", "vendor", "seller", "merchant", "company", "shop", "store", "issuer", "sender"),
    *("lieferant", "verkäufer", "firma", "fournisseur", "vendeur", "proveedor", "leverancier"),
)
# Of the legal forms with two letters, those that are not also common words.
_SHORT_FORMS = ("ab", "ag", "bv", "co", "kg", "nv", "oy", "sa", "sb")
_NO_FORMS = ("vat", "private", "sem", "sep", "sal", "dat")
LONGEST_FORM = 4  # words
ROUNDED_BY = Decimal("0.5")


def as_the_total(amounts: Sequence[Found], labelled: Collection[Found]) -> list[float]:
    """A score for each of a document's amounts, which come in the order of the text."""
    values = [Decimal(str(amount.value)) for amount in amounts]
    named = {Decimal(str(amount.value)) for amount in labelled}
    repeats = Counter(values)
    scores = {
        value: 2 * (value in named) + 0.5 * min(2, count - 1) for value, count in repeats.items()
    }
    in_threes = list(zip(values, values[1:], values[2:], strict=False))
    named |= {
        third for first, second, third in in_threes if first in named and first + second == third
    }
    for value in {first for first, paid, change in in_threes if paid - abs(change) == first}:
        scores[value] += 1
    if largest := max(named or values, key=abs, default=None):
        scores[largest] = max(scores[largest], 2) + 1.5
    for first, second, third in in_threes:
        if 0 < abs(second) < ROUNDED_BY and abs(third - first) == abs(second):
            scores[third] = max(scores[third], scores[first] + 1)
    return [scores[value] if value else 0.0 for value in values]


def as_the_sender(name: Found, distance: int, line: str) -> float:
    """`distance` is the number of lines with names in them above its own `line`."""
    score = 0.5 * name.text.startswith(line) - 0.5 * distance
    last_line = name.text.rpartition("\n")[2]
    own_words = _words_before_a_legal_form(last_line)
    if "\n" in name.text:  # only the end of a name is left over for a second line
        score += 3 if own_words is not None and own_words <= 1 else -1
    elif own_words is not None:
        score += 2 if own_words else -2
    if re.search(r"@|www\.|\.com\b", name.text, re.IGNORECASE):
        score -= 2
    return score


def _words_before_a_legal_form(name: str) -> int | None:
    """None if it ends in no such thing as "Ltd" or "GmbH & Co. KG"."""
    outside_brackets = re.sub(r"\([^()]*\)", " ", name)
    words = [letters_and_digits(word) for word in re.split(r"[\s.]+", outside_brackets) if word]
    for start in range(max(0, len(words) - LONGEST_FORM), len(words)):
        if "".join(words[start:]) in _legal_forms():
            return start
    return None


@functools.cache
def _legal_forms() -> frozenset[str]:
    forms = {letters_and_digits(form) for own in terms_by_country.values() for form in own}
    return frozenset(form for form in forms if len(form) > 2 and form not in _NO_FORMS).union(
        _SHORT_FORMS
    )
