"""A slide or photograph with a known scale, whatever its container."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from villus.core.companions import file_sha256
from villus.core.errors import InputError
from villus.core.parallel import map_ahead
from villus.core.progress import Progress, silent
from villus.core.units import Box, Pixels, Scale, Size, check_mpp
from villus.tiling.sources import base
from villus.tiling.sources.base import Description, RecordedScale, Region, Source
from villus.tiling.sources.detect import open_source
from villus.v1 import tiling_pb2

# A level this much coarser than wanted still serves, so 0.263 µm/px halved serves for 0.5.
_LEVEL_SLACK = 1.06
# The most that is read in one piece, a side, however coarse the output is.
_PIECE_PX = 3000
# Scales closer than this are one scale, rounded differently.
_SAME_SCALE = 0.05


class Slide:
    """Several threads may read at once."""

    def __init__(self, path: Path, source: Source, scale: RecordedScale) -> None:
        self.path = path
        self._source = source
        self.description: Description = source.description
        self.size: Size = source.description.levels[0].size
        self.scale, self.scale_source = scale
        self.corrupt_tiles: set[Box] = set()
        """The stored tiles that reads have had to skip so far, in slide pixels."""

    @cached_property
    def sha256(self) -> str:
        return file_sha256(self.path)

    @property
    def content_id(self) -> str:
        """Equal for two copies of a slide, and for two files of one DICOM series."""
        return self.description.series_id or self.sha256

    @property
    def overridden_mpp(self) -> float | None:
        """The file's own scale, if it is a possible one and the user's differs from it."""
        recorded = self.description.scale
        if not (recorded and recorded.is_possible):
            return None
        return recorded.scale.mpp_x if _differ(recorded.scale, self.scale) else None

    def read(self, box: Box, size: Size, progress: Progress = silent) -> Pixels:
        """Resamples a box of slide pixels to `size`. What lies outside the slide is white."""
        wanted = min(box.width / size.width, box.height / size.height) * _LEVEL_SLACK
        levels = self.description.levels
        index = max((i for i, level in enumerate(levels) if level.downsample <= wanted), default=0)
        stored = box.scaled(1 / levels[index].downsample, 1 / levels[index].downsample)
        if max(stored.width, stored.height) <= _PIECE_PX:
            return _resample(self._read_level(index, stored), size)

        step_x, step_y = stored.width / size.width, stored.height / size.height
        whole = Box(0, 0, *size)
        piece = Size(math.ceil(_PIECE_PX / 2 / step_x), math.ceil(_PIECE_PX / 2 / step_y))
        parts = [cell.intersection(whole) for cell in whole.grid_cells(piece)]

        def read_part(part: Box) -> Pixels:
            x, y, width, height = part.scaled(step_x, step_y)
            pixels = self._read_level(index, Box(stored.x + x, stored.y + y, width, height))
            return _resample(pixels, Size(part.width, part.height))

        pixels = base.white(*size)
        read_parts = progress(map_ahead(read_part, parts), "Reading the slide", len(parts))
        for part_pixels, part in zip(read_parts, parts, strict=True):
            pixels[part.slices()] = part_pixels
        return pixels

    def _read_level(self, index: int, box: Box) -> Pixels:
        size, downsample = self.description.levels[index]
        inside = box.intersection(Box(0, 0, *size))
        if not inside.area:
            return base.white(box.width, box.height)
        region: Region = self._source.read(index, inside)
        self.corrupt_tiles.update([tile.scaled(downsample, downsample) for tile in region.corrupt])
        if len(self.corrupt_tiles) > base.MAX_CORRUPT_TILES:
            raise base.many_corrupt(len(self.corrupt_tiles))
        if inside == box:
            return np.require(region.pixels, requirements=("C", "W"))
        pixels = base.white(box.width, box.height)
        pixels[inside.slices(box)] = region.pixels
        return pixels


@contextmanager
def open_slide(
    path: Path, mpp: float | None = None, fallback_mpp: float | None = None
) -> Iterator[Slide]:
    """Opens a slide. `mpp` replaces the file's scale, and `fallback_mpp` serves if it has none.

    An InputError that names no file, raised while the slide is open, gets this one's name.
    """
    try:
        with closing(open_source(path)) as source:
            yield Slide(path, source, _choose_scale(source.description.scale, mpp, fallback_mpp))
    except InputError as error:
        error.path = error.path or path
        raise


def _choose_scale(
    recorded: RecordedScale | None, mpp: float | None, fallback_mpp: float | None
) -> RecordedScale:
    if mpp is None and recorded and recorded.is_possible:
        if fallback_mpp is not None and _differ(recorded.scale, Scale(fallback_mpp, fallback_mpp)):
            raise InputError(
                f"the file records {recorded.scale.mpp_x:.4g} µm per pixel, but --mpp says "
                f"{fallback_mpp:g}. Give each file's true scale in the mpp column of a table"
            )
        return recorded
    mpp = fallback_mpp if mpp is None else mpp
    if mpp is not None:
        check_mpp(mpp, "--mpp")
        return RecordedScale(Scale(mpp, mpp), tiling_pb2.SCALE_SOURCE_USER)
    problem = "the file records no scale"
    if recorded:
        problem = f"its recorded scale, {recorded.scale.mpp_x:.4g} µm per pixel, is no microscope's"
    raise InputError(
        f"{problem}. Give the microns per pixel with --mpp, or in the table's mpp column"
    )


def _differ(first: Scale, second: Scale) -> bool:
    return any(abs(a - b) > _SAME_SCALE * b for a, b in zip(first, second, strict=True))


def _resample(pixels: Pixels, size: Size) -> Pixels:
    height, width = pixels.shape[:2]
    if (width, height) == size:
        return pixels
    # Area averaging prevents aliasing, but near 1:1 it would blur.
    shrinks = max(width / size.width, height / size.height) > 1.3
    method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=method))
