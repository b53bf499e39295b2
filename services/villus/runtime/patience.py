"""Waits out passing faults."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from villus.core.backoff import backoff_s
from villus.core.errors import UnavailableError
from villus.runtime import metrics
from villus.runtime.logs import log
from villus.runtime.store import Entry, ObjectStore

Result = TypeVar("Result")


def patiently(cause: str, call: Callable[[], Result], seconds: float = math.inf) -> Result:
    """By default it tries for as long as it takes, since giving up would lose an accepted job."""
    deadline = time.monotonic() + seconds
    for failures in itertools.count(1):
        try:
            return call()
        except UnavailableError as error:
            if time.monotonic() > deadline:
                raise
            metrics.retries.labels(cause).inc()
            log.warning("%s", error)
            time.sleep(backoff_s(failures))
    raise AssertionError


class PatientStore:
    """For workers. A request uses the plain store, so that its caller hears of an outage."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store

    def put(self, key: str, content: bytes) -> None:
        patiently("store", lambda: self._store.put(key, content))

    def get(self, key: str) -> bytes | None:
        return patiently("store", lambda: self._store.get(key))

    def list(self, prefix: str, after: str = "") -> Iterator[Entry]:
        return iter(patiently("store", lambda: [*self._store.list(prefix, after)]))

    def delete(self, keys: Iterable[str]) -> None:
        listed = [*keys]
        patiently("store", lambda: self._store.delete(listed))
