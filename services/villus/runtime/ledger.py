"""Numbered records that are only added to, so that of two writers the later sees the earlier."""

import itertools
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from villus.core.backoff import backoff_s
from villus.core.errors import UnavailableError
from villus.runtime.store import ObjectStore, write_once
from villus.v1.cases_service_pb2 import Review
from villus.v1.registry_pb2 import Change

Record = TypeVar("Record", Change, Review)

_TRIES = 6


class Ledger(Generic[Record]):
    def __init__(self, store: ObjectStore, folder: str, kind: type[Record]) -> None:
        self._store, self._folder = store, folder
        self._kind: type[Record] = kind

    def read(self, newest: int = 0) -> list[Record]:
        """Oldest first: all records, or only so many of the newest."""
        keys = [entry.key for entry in self._store.list(f"{self._folder}/")]
        stored = map(self._store.get, [key for key in keys if key.endswith("/record")][-newest:])
        return [self._kind.FromString(one) for one in stored if one is not None]

    def append(self, follow: Callable[[list[Record]], Record | None]) -> list[Record]:
        """Adds what `follow` makes of the records so far, if anything, and gives them all.

        If another writer gets in first, `follow` is asked again.
        """
        while True:
            records = self.read()
            if (record := follow(records)) is None:
                return records
            # Without the time, so that a repeat is not held up by its own abandoned claim.
            meaning = record.SerializeToString(deterministic=True)
            record.create_time.GetCurrentTime()
            content = record.SerializeToString()
            if self._write(len(records) + 1, content, meaning) == content:
                records.append(record)
                return records

    def _write(self, number: int, content: bytes, meaning: bytes) -> bytes:
        for failures in itertools.count(1):
            try:
                return write_once(self._store, f"{self._folder}/{number:08d}", content, meaning)
            except UnavailableError:  # Writers that claim at the same moment all step back.
                if failures == _TRIES:
                    raise
                time.sleep(backoff_s(failures))
        raise AssertionError
