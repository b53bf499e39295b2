"""The picture of a slide that outputs may show."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.cover import Cover, Mask
from villus.core.units import Box, Flags, Pixels, Size
from villus.tiling.shapes import Ruler
from villus.tiling.slide import Slide

_LONG_SIDE_PX = 1800
_MARGIN = 0.04


def choose_view(mask: Mask, tiles: list[Box]) -> Box:
    """The part of the slide that holds anything, which on a whole glass slide is little."""
    whole = Box(0, 0, *mask.slide_size)
    marked = (mask.cells != Cover.GLASS) & (mask.cells != Cover.UNSCANNED)
    if not tiles:
        return whole
    boxes = [mask.slide_box(Box(*cv2.boundingRect(marked.view(np.uint8)))), *tiles]
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    width, height = max(box.right for box in boxes) - x, max(box.bottom for box in boxes) - y
    margin = round(_MARGIN * max(width, height))
    return Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin).intersection(whole)


def draw_overview(
    slide: Slide, view: Box, coarse: Pixels, mask: Mask, ruler: Ruler, glass: list[int]
) -> Pixels:
    """`coarse` is the whole slide at the mask's scale."""
    width_um, height_um = view.width * slide.scale.mpp_x, view.height * slide.scale.mpp_y
    mpp = max(max(width_um, height_um) / _LONG_SIDE_PX, min(slide.scale))
    size = Size(max(round(width_um / mpp), 1), max(round(height_um / mpp), 1))
    cells = mask.clip(mask.cell_box(view)).slices()
    if mpp >= ruler.mpp:
        pixels = np.asarray(cv2.resize(coarse[cells], size, interpolation=cv2.INTER_AREA), np.uint8)
    else:
        pixels = slide.read(view, size)
    return only_tissue(pixels, mask.cells[cells], glass)


def only_tissue(pixels: Pixels, cover: NDArray[np.uint8], glass: Sequence[int]) -> Pixels:
    """Wipes all else off, since writing on the glass or burnt into it may name the patient."""
    tissue = (cover == Cover.TISSUE) | (cover == Cover.FOLD) | (cover == Cover.BLUR)
    fringe = cv2.dilate(tissue.view(np.uint8), np.ones((5, 5), np.uint8)).astype(np.bool_)
    return paint(pixels, ~(tissue | (fringe & (cover == Cover.GLASS))), glass)


def paint(pixels: Pixels, cells: Flags, colour: Sequence[int]) -> Pixels:
    """Paints the flagged cells of a coarser grid over the same area, in place."""
    if cells.any():
        size = pixels.shape[1], pixels.shape[0]
        where = cv2.resize(cells.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        flat = cv2.repeat(np.array([[list(colour)]], np.uint8), size[1], size[0])
        cv2.copyTo(flat, where, pixels)
    return pixels
