"""Finds tissue that is out of focus, which an overview is too coarse to show."""

import cv2
import numpy as np

from villus.core.cover import Cover, Mask
from villus.core.units import Box, Flags, Floats, Pixels
from villus.tiling.shapes import Ruler

FOCUS_MPP = 1.0
"""Where nuclei are a few pixels wide, so that blur shows and sensor noise hardly does."""

# Fine detail over coarser. Real tissue is above 0.31 in all but 1 place in 100, and is
# mostly below this once blurred with a sigma of 2.5 µm.
_SOFT = 0.24
# Coarser detail over darkness. Under heavy blur the only fine detail left is noise.
_FLAT = 0.022
_WINDOW_UM = 60
_SMALLEST_BLUR_UM = 60


def measure_detail(pixels: Pixels, shrink: float, cells: Box) -> Floats:
    """The fine detail, coarser detail and brightness in each mask cell of one tile.

    `shrink` is how much finer the tile is than the scale at which focus is judged.
    """
    green = cv2.extractChannel(pixels, 1)
    if shrink > 1.05:
        green = cv2.resize(green, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    values = green.astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(values, (0, 0), sigma) for sigma in (0.7, 1.4, 4))
    bands = cv2.absdiff(fine, middle), cv2.absdiff(middle, coarse), values
    size = cells.width, cells.height
    return np.stack([cv2.resize(band, size, interpolation=cv2.INTER_AREA) for band in bands])


class FocusMap:
    """Gathers the detail of a slide's tiles, to judge focus across their borders."""

    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._detail = np.zeros((3, *mask.cells.shape), np.float32)

    def add(self, cells: Box, detail: Floats) -> None:
        inside = self._mask.clip(cells)
        self._detail[:, *inside.slices()] = detail[:, *inside.slices(cells)]

    def blurred(self, ruler: Ruler, glass_green: int) -> Flags:
        fine, coarse, green = self._detail
        tissue = (self._mask.cells == Cover.TISSUE) & (green > 0)
        fine, coarse, darkness = (
            ruler.mean(band * tissue, _WINDOW_UM) for band in (fine, coarse, glass_green - green)
        )
        soft = (fine < _SOFT * coarse) | (coarse < _FLAT * darkness)
        blur = ruler.opened(ruler.closed(soft & tissue, _SMALLEST_BLUR_UM), _SMALLEST_BLUR_UM)
        return np.asarray(ruler.grown(blur, 16) & tissue)
