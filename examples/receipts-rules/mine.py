"""A check that knows what a till prints."""

import re

import multidraft


def _printed(label, text):
    """The amount on the one line that starts with this label, if there is just one."""
    found = re.findall(rf"(?im)^(?:{label})\b[^\d\n]*(\d*\.\d\d)\s*$", text)
    return float(found[0]) if len(found) == 1 else None


def adds_up(answer, request):
    """What was handed over, less the change, is the total. Abstains where either is not printed."""
    cash = _printed("cash(?! change)", request.text)
    change = _printed("change", request.text)
    if not cash or change is None:
        return None
    paid = f"{cash - change:.2f}"
    if paid not in request.text:  # one of the two was misread
        return None
    if f"{answer['total']:.2f}" != paid:
        return multidraft.Reject(f"cash less change is {paid}")
    return True
