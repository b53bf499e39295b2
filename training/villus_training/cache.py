"""Keeps finished work between runs, under a digest of all that it depends on.

It holds plans, features and checkpoints, but no picture, id or file name.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from villus import __version__
from villus.core.errors import VillusError
from villus.core.folders import prepare_folder
from villus.core.model_files import PREPROCESSING

Arrays: TypeAlias = dict[str, NDArray[Any]]

_FORMAT = 1


class Cache:
    def __init__(self, folder: Path | None) -> None:
        usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "villus")
        self.folder = Path(folder or os.environ.get("VILLUS_CACHE") or usual) / f"v{_FORMAT}"
        prepare_folder(self.folder, option="--cache")

    def get(self, key: object) -> Arrays | None:
        """`key` must have a repr that says all about it."""
        try:
            checksum, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        is_whole = hashlib.sha256(content).hexdigest().encode() == checksum
        return safetensors.numpy.load(content) if is_whole else None

    def put(self, key: object, arrays: Arrays) -> None:
        content = safetensors.numpy.save({n: np.asarray(a, order="C") for n, a in arrays.items()})
        try:
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.folder) as draft:
                path = Path(draft, "entry")
                path.touch(0o600)
                path.write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
                path.replace(self._path(key))
        except OSError as error:
            raise VillusError(
                f"{self.folder}: cannot write there ({error.strerror}). Free some space or give "
                "--cache another folder, and run the same command again"
            ) from error

    def fetch(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.get(key)) is None:
            self.put(key, arrays := compute())
        return arrays

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(repr((__version__, PREPROCESSING, key)).encode()).hexdigest()
        return self.folder / name
