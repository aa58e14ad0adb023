"""Finding identifiers in a text: invoice numbers, account numbers, codes."""

import re
from collections.abc import Iterator

from multidraft.formats.values.found import Found
from multidraft.formats.values.texts import bare_identifier

SHORTEST = 3
LONGEST = 64
_CODE = r"[0-9A-Za-z\u00c0-\u052f]+(?:[-/._][0-9A-Za-z\u00c0-\u052f]+)*"
_LABEL = r"(?i)(?:no|nr|nº|ref)\.(?=[0-9A-Z])"  # which is often printed with no space after it
_IBAN = r"\b[A-Z]{2}[0-9]{2}(?:[ \xa0][A-Z0-9]{1,4}\b){3,8}"


def find_identifiers(text: str, printed: str) -> list[Found]:
    """Words with a digit in them, and account numbers in groups. `text` has plain figures."""
    spans = list(_ibans(text))
    in_an_iban = {offset for start, end in spans for offset in range(start, end)}
    for code in re.finditer(_CODE, text):
        label = re.match(_LABEL, code[0])
        start = code.start() + (label.end() if label else 0)
        has_a_digit = re.search("[0-9]", code[0])
        if has_a_digit and SHORTEST <= code.end() - start <= LONGEST and start not in in_an_iban:
            spans.append((start, code.end()))
    return [
        Found("identifier", start, printed[start:end], (bare_identifier(text[start:end]),))
        for start, end in sorted(spans)
    ]


def _ibans(text: str) -> Iterator[tuple[int, int]]:
    """The check digits tell where one ends, since a word such as "BIC" may follow it."""
    for match in re.finditer(_IBAN, text):
        from stdnum import iban  # slow to import, and most texts have nothing of this shape

        groups = match[0].split()
        while groups and not iban.is_valid("".join(groups), check_country=False):
            groups.pop()
        if groups:
            yield match.start(), match.start() + len(" ".join(groups))
