"""Estimates how much tissue artefacts spoil or may hide."""

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.cover import Cover
from villus.core.units import Box, Flags
from villus.tiling.shapes import Ruler, pieces, touching

# Ink that touches no tissue is taken for a mark on glass, unless it is wider than a pen's line.
# Beside visible tissue it must be wider than a dot too, since dots are how that gets marked.
_WIDEST_LINE_UM = 1100
_WIDEST_DOT_UM = 2500


def lost_cells(cells: NDArray[np.uint8], under_ink: Flags, ruler: Ruler) -> Flags:
    """`under_ink` is the tissue that shows through translucent ink."""
    spoiled = (cells == Cover.FOLD) | (cells == Cover.BLUR)
    seen = spoiled | (cells == Cover.TISSUE)
    ink = (cells == Cover.PEN) | (cells == Cover.DUST)
    covers = ink | _without_frame(cells == Cover.UNSCANNED)
    widest_mark = _WIDEST_DOT_UM if ruler.area_mm2(seen) > 0.05 else _WIDEST_LINE_UM
    hidden = _continued(seen, covers, ruler) | ruler.wider_than(ink, widest_mark) | under_ink
    return np.asarray(spoiled | (cells == Cover.UNREADABLE) | (hidden & covers))


def _without_frame(black: Flags) -> Flags:
    """Black on all sides is an eyepiece's rim or padding, where the picture was meant to end."""
    rows, columns = black.shape
    if black.all() or not black[:: rows - 1, :: columns - 1].all():
        return black
    outlines, _ = cv2.findContours(
        (~black).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    field = np.zeros(black.shape, np.uint8)
    cv2.fillConvexPoly(field, cv2.convexHull(np.concatenate(outlines)), 1)
    return black & field.view(np.bool_)


def _continued(tissue: Flags, covers: Flags, ruler: Ruler) -> Flags:
    """Tissue that runs under a cover is taken to go on for half the length of the cut.

    So a round section that is more than half hidden loses more than it shows.
    """
    hidden = np.zeros_like(covers)
    if not covers.any():
        return hidden
    whole = Box(0, 0, *covers.shape[::-1])
    labels, stats = pieces(ruler.grown(tissue, 12) & covers)
    for label, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
        reach = max(width, height) // 2 + 1
        around = Box(x - reach, y - reach, width + 2 * reach, height + 2 * reach)
        near = around.intersection(whole).slices()
        cut = labels[near] == label
        distance = cv2.distanceTransform((~cut).view(np.uint8), cv2.DIST_L2, 3)
        hidden[near] |= touching(covers[near] & (distance <= reach), cut)
    return hidden
