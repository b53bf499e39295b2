"""A cohort's tiles, cut once and kept on disk for the length of a run."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from villus.core.cohort import Case, Cohort, SlideEntry
from villus.core.errors import InputError
from villus.core.progress import Progress
from villus.core.units import Geometry
from villus.tiling.slide import open_slide
from villus.tiling.survey import tile_slide
from villus.tiling.tiles import read_kept_tiles
from villus.v1.tiling_pb2 import Tiling

_FAILURES_SHOWN = 10


@dataclass(frozen=True)
class StoredSlide:
    case: Case
    entry: SlideEntry
    tiling: Tiling
    content_id: str
    places: range
    """Of its kept tiles in the store."""


@dataclass(frozen=True)
class TileStore:
    slides: Sequence[StoredSlide]
    tiles: NDArray[np.uint8]
    """Shaped (tiles, height, width, 3), and mapped from disk."""

    def digest(self) -> str:
        """Changes with any file, scale, label or grouping, and holds no id or name."""
        patients: dict[str, list[tuple[str, float, str]]] = {}
        for slide in self.slides:
            facts = slide.tiling.sha256, slide.tiling.mpp, slide.case.label
            patients.setdefault(slide.case.patient_id, []).append(facts)
        return hashlib.sha256(
            json.dumps(sorted(map(sorted, patients.values()))).encode()
        ).hexdigest()


@contextmanager
def store_tiles(
    cohort: Cohort, geometry: Geometry, scratch: Path, progress: Progress
) -> Iterator[TileStore]:
    """The file in `scratch` has no name, so no tile outlasts the run, however that ends."""
    with tempfile.TemporaryFile(dir=scratch) as file:
        try:
            slides = _cut_cohort(cohort, geometry, file, progress)
            file.flush()
        except OSError as error:
            raise InputError(
                f"the cohort's tiles cannot be kept there ({error.strerror}). "
                "Give --out a folder with more free space",
                scratch,
            ) from error
        _check_distinct(slides, cohort)
        check_every_class(slides, cohort, "cohort")
        shape = slides[-1].places.stop, geometry.tile.height, geometry.tile.width, 3
        yield TileStore(slides, np.memmap(file, np.uint8, "r", shape=shape))


def _cut_cohort(
    cohort: Cohort, geometry: Geometry, file: IO[bytes], progress: Progress
) -> list[StoredSlide]:
    """Goes on past a bad slide, so that one run names all that must be mended."""
    entries = [(case, entry) for case in cohort.cases for entry in case.slides]
    slides: list[StoredSlide] = []
    failures: list[str] = []
    for case, entry in progress(entries, "Tiling the cohort", len(entries)):
        try:
            with open_slide(entry.path, entry.mpp) as slide:
                tiled = tile_slide(slide, geometry)
                file.writelines(tile.data for tile in read_kept_tiles(slide, tiled))
                start = slides[-1].places.stop if slides else 0
                places = range(start, start + tiled.tiling.tile_count)
                slides.append(StoredSlide(case, entry, tiled.tiling, slide.content_id, places))
        except InputError as error:
            failures.append(f"row {entry.row}, {error}")
            if len(failures) == _FAILURES_SHOWN:
                failures.append("Later rows were not checked")
                break
    if failures:
        raise InputError("mend or remove these slides.\n  " + "\n  ".join(failures), cohort.path)
    return slides


def _check_distinct(slides: Sequence[StoredSlide], cohort: Cohort) -> None:
    rows: dict[str, int] = {}
    for slide in slides:
        if (first := rows.setdefault(slide.content_id, slide.entry.row)) != slide.entry.row:
            raise InputError(
                f"rows {first} and {slide.entry.row} are the same image under two names. Keep one",
                cohort.path,
            )


def check_every_class(slides: Sequence[StoredSlide], cohort: Cohort, part: str) -> None:
    with_tiles = {slide.case.label for slide in slides if slide.places}
    if missing := [name for name in cohort.classes if name not in with_tiles]:
        raise InputError(
            f"in the {part}, no slide of class {missing[0]!r} has a usable tile. "
            "Look at one with `villus tile`, and check its scale",
            cohort.path,
        )
