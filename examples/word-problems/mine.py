"""A check on what an answer can be at all."""

import re

import multidraft


def countable(answer, request):
    """Asked how many, with whole numbers given, the answer is whole too."""
    if not re.search(r"(?i)how many", request.text) or re.search(r"\d\.\d", request.text):
        return None
    return answer == int(answer) or multidraft.Reject("a count is a whole number")
