"""A process's folder for copies of slides."""

import fcntl
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from villus.core.errors import InputError

_PREFIX = "villus-scratch-"
# Another process may have made its folder and not yet locked it.
_YOUNG_S = 2


def claim_scratch(parent: Path) -> Path:
    """A folder that is locked for as long as this process lives."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent.absolute()))
    except OSError as error:
        raise InputError(
            f"cannot write there ({error.strerror}). Set VILLUS_SCRATCH", parent
        ) from error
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
