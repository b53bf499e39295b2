"""Writes output folders so that nothing is half-written and nothing earlier is lost."""

import itertools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from villus.core.errors import InputError


def prepare_folder(folder: Path, stale: Sequence[str] = (), option: str = "--out") -> None:
    """Makes the folder and tries it, so that a bad one is refused before the long work.

    What matches `stale` is set aside now, lest it pass for the outcome of work that then fails.
    """
    with _explaining(folder, option):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    _set_aside(folder, stale)


def write_folder(folder: Path, files: Mapping[str, bytes], replaces: Sequence[str] = ()) -> None:
    """Writes `files` into `folder`. The last appears last, and so marks the set as whole.

    Files of the same names, and those named in `replaces`, move to `earlier/N`.
    """
    prepare_folder(folder)
    with _explaining(folder), tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as draft:
        for name, content in files.items():
            Path(draft, name).write_bytes(content)
        _set_aside(folder, [*reversed(list(files)), *replaces])
        for name in files:
            Path(draft, name).rename(folder / name)


def _set_aside(folder: Path, patterns: Sequence[str]) -> None:
    """Moves whatever matches into the first free `earlier/N`, in the order of the patterns."""
    earlier = dict.fromkeys(path for pattern in patterns for path in folder.glob(pattern))
    if not earlier:
        return
    places = (folder / "earlier" / str(number) for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    with _explaining(folder):
        place.mkdir(parents=True)
        for path in earlier:
            path.rename(place / path.name)


@contextmanager
def _explaining(folder: Path, option: str = "--out") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write there ({error.strerror}). "
            f"Give {option} a writable folder with free space",
            folder,
        ) from error
