"""A quantity in the unit that an argument wants, so that "2 hours" is not offered as 2 minutes."""

import itertools
import math
import re

_KINDS: list[dict[str, float]] = [
    {"second": 1, "sec": 1, "minute": 60, "min": 60, "hour": 3600, "day": 86400, "week": 604800},
    {"month": 1, "year": 12},
    {"byte": 1, "kb": 1e3, "kilobyte": 1e3, "mb": 1e6, "megabyte": 1e6, "gb": 1e9, "gigabyte": 1e9},
    {"mm": 1, "cm": 10, "metre": 1e3, "meter": 1e3, "km": 1e6, "kilometre": 1e6, "kilometer": 1e6},
    {"gram": 1, "kg": 1e3, "kilogram": 1e3, "tonne": 1e6},
    {"cent": 1, "dollar": 100, "euro": 100},
]
_QUANTITY = re.compile(r"(?<![\w.,])([0-9]+(?:\.[0-9]+)?|an?\b)[ -]?([a-z]+?)s?\b")


def converted(text: str, about: str) -> dict[float, float]:
    """Each quantity of the text that is in another unit than the one that `about` names.

    It maps the number as it is written to the number in that unit.
    """
    words = _singular_words(about)
    found = {}
    for sizes in _KINDS:
        wanted = {sizes[word] for word in words if word in sizes}
        if len(wanted) != 1:
            continue
        (size,) = wanted
        for amount, unit in _QUANTITY.findall(text.lower()):
            number = 1.0 if amount.startswith("a") else float(amount)
            if unit in sizes and sizes[unit] != size:
                found[number] = round(number * sizes[unit] / size, 9)
    return found


def has_mixed_units(text: str) -> bool:
    """Whether one quantity is given in two parts, as in "1 hour and 30 minutes"."""
    text = text.lower()
    for first, second in itertools.pairwise(_QUANTITY.finditer(text)):
        if text[first.end() : second.start()].strip(", ") not in ("", "and"):
            continue
        if any(sizes.get(first[2], 0) > sizes.get(second[2], math.inf) for sizes in _KINDS):
            return True
    return False


def factors_in(text: str) -> list[str]:
    """What a sum needs to get from one of the text's units to another: 60 for hours and minutes."""
    words = _singular_words(text)
    factors = []
    for sizes in _KINDS:
        named = sorted({sizes[word] for word in words if word in sizes})
        factors += [f"{large / small:.0f}" for small, large in itertools.pairwise(named)]
    return factors


def _singular_words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower())}
