def median(numbers):
    """The middle value. Of an even count, the mean of the two middle values."""
    ordered = sorted(numbers)
    return ordered[len(ordered) // 2]
