"""A process's folder for copies of slides."""

import fcntl
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from villus.core.errors import InputError, UnavailableError

_PREFIX = "villus-scratch-"
# Another process may have made its folder and not yet locked it.
_YOUNG_S = 2


class Scratch:
    """Its folder is locked for as long as this process lives."""

    def __init__(self, parent: Path) -> None:
        self._parent, self._claiming = parent.absolute(), threading.Lock()
        try:
            self._folder = self._claim()
        except OSError as error:
            problem = f"cannot write there ({error.strerror}). Set VILLUS_SCRATCH"
            raise InputError(problem, parent) from error

    @contextmanager
    def new_folder(self) -> Iterator[Path]:
        with self.passing(), self._claiming:
            if not self._folder.exists():  # A cleaner of temporary files has been by.
                self._folder = self._claim()
            folder = tempfile.TemporaryDirectory(dir=self._folder)
        with folder as name:
            yield Path(name)

    @contextmanager
    def passing(self) -> Iterator[None]:
        """A full disk is no fault of the slide's."""
        try:
            yield
        except OSError as error:
            raise UnavailableError(f"the scratch disk fails ({error.strerror})") from error

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _claim(self) -> Path:
        self._parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=self._parent))
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
        return folder


def clear_abandoned(parent: Path) -> None:
    """Removes the slides that killed processes left behind."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, another user's, or already gone.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                if time.time() - os.fstat(descriptor).st_mtime > _YOUNG_S:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
            finally:
                os.close(descriptor)
