"""How long to wait before another try."""


def backoff(failures: int, first: float, longest: float) -> float:
    """`first`, doubled for each failure before this one. Any number of those fits a float."""
    return min(first * 2.0 ** min(failures, 64), longest)
