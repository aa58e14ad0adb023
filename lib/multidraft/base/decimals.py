"""A figure such as 1.200, whose point may group thousands unless a program wrote it."""

import re

_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")


class WithDecimals(str):
    """Such a figure, whose point is known to begin its decimals."""

    __slots__ = ()


def may_group_thousands(text: str) -> bool:
    if isinstance(text, WithDecimals):
        return False
    return bool(_THOUSANDS_OR_DECIMALS.fullmatch(text.strip()))
