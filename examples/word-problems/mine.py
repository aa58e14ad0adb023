"""A check on what an answer can be at all."""

import re

import multidraft


def countable(answer, request):
    """Asked how many, with whole numbers given, the answer is whole too."""
    asks_how_many = re.search(r"(?i)how many", request.text)
    has_decimals = re.search(r"\d\.\d", request.text)
    if not asks_how_many or has_decimals:
        return None
    if answer != int(answer):
        return multidraft.Reject("a count is a whole number")
    return True
