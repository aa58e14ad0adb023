"""How much a count of right answers can show."""

from math import sqrt

Z = 1.645  # one-sided, at 95%


def least_share(right: float, count: float) -> float:
    """The lowest share of right answers that fits this record (Wilson's score interval).

    Ten right of ten show 0.79, and it takes 133 without an error to show 0.98.
    """
    if count <= 0:
        return 0.0
    share = right / count
    centre = share + Z**2 / (2 * count)
    margin = Z * sqrt(max(0.0, share * (1 - share)) / count + Z**2 / (4 * count**2))
    return max(0.0, (centre - margin) / (1 + Z**2 / count))
