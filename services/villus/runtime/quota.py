"""Bounds how much of one kind of work goes on at once."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from villus.core.errors import UnavailableError


class Quota:
    def __init__(self, limit: int, what: str) -> None:
        self._limit, self._what = limit, what
        self._taken: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def take(self, holder: str = "") -> Iterator[None]:
        """Each holder has the limit to itself."""
        with self._lock:
            if self._taken[holder] >= self._limit:
                raise UnavailableError(
                    f"the limit is {self._limit} {self._what} at once. Try again"
                )
            self._taken[holder] += 1
        try:
            yield
        finally:
            with self._lock:
                self._taken -= Counter([holder])
