"""The object store's interface, and the store of a single server: a folder."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from villus.core.errors import InputError, UnavailableError

ROOT = "v1"
"""Starts every key: the version of the layout and of the records in it."""

# Longer than a write can take. After that, its writer is dead.
_CLAIM_LASTS_S = 300


class Entry(NamedTuple):
    key: str
    size: int
    modified: float


class ObjectStore(Protocol):
    """A write appears whole or not at all, and every later read and listing sees it.

    No key is also the folder of another. Any call may raise UnavailableError.
    """

    def put(self, key: str, content: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def list(self, prefix: str, after: str = "") -> Iterator[Entry]:
        """All under a prefix that ends with a slash, in the order of the keys."""

    def delete(self, keys: Iterable[str]) -> None:
        """Keys that do not exist are passed over."""


def write_once(store: ObjectStore, folder: str, content: bytes, meaning: bytes) -> bytes:
    """Writes `folder/record` unless it exists, and gives what it then holds.

    Plain S3 has no conditional write. Each writer stakes a claim and then looks for others', so
    of two with different `meaning` at most one goes on.
    """
    if (existing := store.get(f"{folder}/record")) is not None:
        return existing
    claim = f"{folder}/claims/{hashlib.sha256(meaning).hexdigest()[:32]}"
    store.put(claim, b"")
    rivals = (entry for entry in store.list(f"{folder}/claims/") if entry.key != claim)
    if any(time.time() - entry.modified < _CLAIM_LASTS_S for entry in rivals):
        store.delete([claim])
        raise UnavailableError("another request is writing the same record. Try again")
    if (existing := store.get(f"{folder}/record")) is not None:  # A twin got there meanwhile.
        return existing
    store.put(f"{folder}/record", content)
    return content


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._drafts = self._folder / "partial"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._drafts.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot keep data there ({error.strerror})", folder) from error

    def take_ownership(self) -> None:
        """Two servers with queues of their own would each decide how an operation ends."""
        self._lock = (self._folder / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another server uses this folder. Give --data", self._folder) from None
        shutil.rmtree(self._drafts)
        self._drafts.mkdir()

    def put(self, key: str, content: bytes) -> None:
        path = self._folder / key
        with _passing():
            descriptor, draft = tempfile.mkstemp(dir=self._drafts)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                self._move(Path(draft), path)
            finally:
                Path(draft).unlink(missing_ok=True)

    def get(self, key: str) -> bytes | None:
        with _passing(), suppress(FileNotFoundError):
            return (self._folder / key).read_bytes()
        return None

    def list(self, prefix: str, after: str = "") -> Iterator[Entry]:
        with _passing():
            yield from self._walk(prefix, after)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with _passing():
                (self._folder / key).unlink(missing_ok=True)
            with suppress(OSError):  # It stops at the first folder that is not empty.
                os.removedirs((self._folder / key).parent)

    def _move(self, draft: Path, path: Path) -> None:
        while True:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(path)
                break
            except (FileNotFoundError, FileExistsError):
                # A delete may have pruned the empty folder in between.
                if not draft.exists() or path.parent.is_file():
                    raise
        with suppress(FileNotFoundError):
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)

    def _walk(self, prefix: str, after: str) -> Iterator[Entry]:
        try:
            with os.scandir(self._folder / prefix) as found:
                keys = sorted(prefix + one.name + "/" * one.is_dir() for one in found)
        except FileNotFoundError:
            return
        for key in keys:
            if key.endswith("/"):
                if key > after or after.startswith(key):
                    yield from self._walk(key, after)
            elif key > after:
                try:
                    status = (self._folder / key).stat()
                except FileNotFoundError:
                    continue
                yield Entry(key, status.st_size, status.st_mtime)


@contextmanager
def _passing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"the data folder fails ({error.strerror}). Try again") from error
