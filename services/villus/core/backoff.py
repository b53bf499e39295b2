"""How long to wait before trying again."""

import random


def backoff_s(failures: int, longest_s: float = 5.0) -> float:
    """Doubles from 0.2 s, with jitter so that those who failed together do not retry together."""
    return min(0.1 * 2.0 ** min(failures, 20), longest_s) * random.uniform(0.7, 1.0)
