"""Checks that a TIFF's smaller pages show its main image, since a label can have the same shape."""

from itertools import product

import cv2
import numpy as np
import tifffile

from villus.core.errors import InputError
from villus.core.units import Box, Pixels, Size
from villus.tiling.sources.base import Description
from villus.tiling.sources.tiff import TiffSource, can_decode
from villus.tiling.sources.tiff_layout import StoredLevel, several_images

_SECTOR_PX = 256
_PROBE_PX = 32
_FINER_PROBE_PX = 512
# In grey levels, over blocks large enough to average out compression and a pixel's shift.
_MAX_DIFFERENCE = 16


def true_levels(
    tiff: tifffile.TiffFile, description: Description, levels: list[StoredLevel]
) -> list[StoredLevel]:
    """The main image, and the tiled levels that agree with it."""
    kept = levels[:1]
    for stored in levels[1:]:
        is_declared = stored.key.is_reduced or tiff.is_svs or tiff.is_ome
        if is_declared and not stored.key.is_tiled:
            continue
        if not (can_decode(kept[-1].key) and can_decode(stored.key)):
            continue
        try:
            finer, coarser = (TiffSource(tiff, description, [one]) for one in (kept[-1], stored))
        except InputError:
            continue  # If the fault is the main image's, its reader will say so.
        agrees = _agree(finer, coarser)
        if not (agrees or is_declared):
            raise several_images(2)
        if agrees and stored.key.is_tiled:
            kept.append(stored)
    return kept


def _agree(finer: TiffSource, coarser: TiffSource) -> bool:
    size, downsample = coarser.description.levels[0]
    levels = finer.description.levels
    index = max(i for i, level in enumerate(levels) if i == 0 or level.downsample <= downsample)
    ratio = downsample / levels[index].downsample
    side = min(max(int(_FINER_PROBE_PX / ratio), 8), _PROBE_PX, *size)
    for sector in _sectors(size):
        shown = coarser.read(0, sector)
        probe = _busiest(shown.pixels, side)
        box = Box(sector.x + probe.x, sector.y + probe.y, probe.width, probe.height)
        box = box.scaled(ratio, ratio).intersection(Box(0, 0, *levels[index].size))
        if shown.corrupt or not box.area:
            continue
        true = finer.read(index, box)
        if not true.corrupt and _differ(shown.pixels[probe.slices()], true.pixels):
            return False
    return True


def _sectors(size: Size) -> list[Box]:
    """Up to nine, spread over the level, and on the usual grid so that each is one stored tile."""
    lefts, tops = (
        {side * sixth // 6 // _SECTOR_PX * _SECTOR_PX for sixth in (1, 3, 5)} for side in size
    )
    whole = Box(0, 0, *size)
    return [Box(x, y, _SECTOR_PX, _SECTOR_PX).intersection(whole) for x, y in product(lefts, tops)]


def _busiest(pixels: Pixels, side: int) -> Box:
    """Any two pictures agree where both are bare glass."""
    side = min(side, *pixels.shape[:2])
    rows, columns = pixels.shape[0] // side, pixels.shape[1] // side
    blocks = pixels[: rows * side, : columns * side, 1].reshape(rows, side, columns, side)
    row, column = divmod(int(blocks.std(axis=(1, 3)).argmax()), columns)
    return Box(column * side, row * side, side, side)


def _differ(coarse: Pixels, fine: Pixels) -> bool:
    blocks = (max(len(coarse) // 16, 1),) * 2
    first, second = (
        cv2.resize(pixels, blocks, interpolation=cv2.INTER_AREA) for pixels in (coarse, fine)
    )
    return bool(np.mean(cv2.absdiff(first, second)) > _MAX_DIFFERENCE)
